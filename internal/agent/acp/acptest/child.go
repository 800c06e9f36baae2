package acptest

import (
	"fmt"
	"os/exec"
	"os/signal"
	"syscall"
	"testing"
	"time"
)

// leftoverLifetime is when helper processes exit by themselves, so that a failed test does not leave them
// running. It is longer than the timeout of AwaitExit, which would otherwise mistake this exit for a
// successful stop.
const leftoverLifetime = 3 * waitTimeout

// startChild starts a child process, and returns when the child ignores SIGTERM.
func startChild(detached bool) (pid int) {
	cmd := exec.Command(executable(), childFlag)
	if detached {
		detach(cmd)
	}
	ready, err := cmd.StdoutPipe()
	check(err)
	check(cmd.Start())
	_, err = ready.Read(make([]byte, 1))
	check(err)
	go func() { _ = cmd.Wait() }()
	return cmd.Process.Pid
}

func runChild() {
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP)
	fmt.Println()
	time.Sleep(leftoverLifetime)
}

// AwaitExit waits for a process to exit, and fails the test after a timeout. It polls, because only the
// parent of a process is notified of its exit.
func AwaitExit(t testing.TB, pid int) {
	t.Helper()
	for start := time.Now(); Alive(pid); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > waitTimeout {
			t.Fatalf("process %d is still alive", pid)
		}
	}
}
