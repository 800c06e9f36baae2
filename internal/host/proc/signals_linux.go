package proc

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// ignoredSignals asks the kernel, because signal.Ignored does not report inherited job-control signals.
func ignoredSignals() (ignored []os.Signal) {
	status, _ := os.ReadFile("/proc/self/status")
	_, field, _ := strings.Cut(string(status), "SigIgn:")
	var bits uint64
	_, _ = fmt.Sscanf(field, "%x", &bits) // Without /proc, no signal counts as ignored.
	for i := range 64 {
		if bits&(1<<i) != 0 {
			ignored = append(ignored, syscall.Signal(i+1))
		}
	}
	return ignored
}

// unblockSignals clears the signal mask of the calling thread until restore is called. A child inherits
// the mask of the thread that starts it.
func unblockSignals() (restore func()) {
	runtime.LockOSThread()
	var none, previous unix.Sigset_t
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &none, &previous) // It fails only with invalid arguments.
	return func() {
		_ = unix.PthreadSigmask(unix.SIG_SETMASK, &previous, nil)
		runtime.UnlockOSThread()
	}
}
