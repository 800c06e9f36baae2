//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// shell runs a script in the workspace, and returns what it printed.
func (f *fixture) shell(script string) string {
	f.t.Helper()
	p := f.startCommand(exec.Command("sh", "-ec", script))
	if p.wait() != 0 {
		f.t.Fatalf("%s: %s", script, p.stderr)
	}
	return p.stdout.String()
}

// newBlockingPipe creates a named pipe in the workspace. A script blocks on the pipe with `read _ < NAME`. The returned
// function waits until a script has opened the pipe, and keeps that script blocked until the test ends.
func (f *fixture) newBlockingPipe(name string) (reached func()) {
	wait := f.newPipeGate(name)
	return func() {
		f.t.Helper()
		wait()
	}
}

// newPipeGate is like newBlockingPipe, but its function returns another, which lets the script go on.
func (f *fixture) newPipeGate(name string) (wait func() (pass func())) {
	pipe := filepath.Join(f.dir, name)
	check(f.t, syscall.Mkfifo(pipe, 0o600))
	return func() (pass func()) {
		f.t.Helper()
		opened := make(chan *os.File, 1)
		go func() {
			file, _ := os.OpenFile(pipe, os.O_WRONLY, 0)
			opened <- file
		}()
		select {
		case file := <-opened:
			f.t.Cleanup(func() { file.Close() })
			pass = func() { file.Close() }
		case <-time.After(waitTimeout):
			f.t.Fatalf("no script came to %s", name)
		}
		return pass
	}
}

// readPID returns the process id that a script has written to a file.
func (f *fixture) readPID(file string) int {
	f.t.Helper()
	pid, err := strconv.Atoi(strings.TrimSpace(f.read(file)))
	check(f.t, err)
	return pid
}
