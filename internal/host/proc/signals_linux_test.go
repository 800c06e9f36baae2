package proc

import (
	"os/signal"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestChildHasDefaultSignals(t *testing.T) {
	signal.Ignore(syscall.SIGPIPE, syscall.SIGTSTP)
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var blocked, previous unix.Sigset_t
	blocked.Val[0] = 1 << (syscall.SIGUSR1 - 1)
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, &previous); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = unix.PthreadSigmask(unix.SIG_SETMASK, &previous, nil) }()

	p := start(t, openSupervisor(t, 0), Spec{Argv: []string{"grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"}})
	if got, want := readAll(t, p), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
