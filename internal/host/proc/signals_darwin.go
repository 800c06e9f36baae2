package proc

import (
	"os"
	"os/signal"
	"syscall"
)

func ignoredSignals() (ignored []os.Signal) {
	for sig := syscall.SIGHUP; sig <= syscall.SIGUSR2; sig++ {
		if signal.Ignored(sig) {
			ignored = append(ignored, sig)
		}
	}
	return ignored
}

// unblockSignals does nothing, because Go has no pthread_sigmask on macOS without cgo.
func unblockSignals() (restore func()) { return func() {} }
