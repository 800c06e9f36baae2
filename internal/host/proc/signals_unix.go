//go:build unix

package proc

import (
	"os"
	"os/exec"
	"os/signal"
)

// discardedSignals is never read, so a signal that is sent to it has no effect.
var discardedSignals = make(chan os.Signal, 1)

// StartCommand starts cmd with the default action for every signal and, on Linux, with no signal blocked.
// A Supervisor starts its processes in this way.
func StartCommand(cmd *exec.Cmd) error {
	// A child inherits an ignored signal, but a caught signal is reset to its default action.
	// So this process catches and discards each signal that it was ignoring.
	for _, sig := range ignoredSignals() {
		signal.Notify(discardedSignals, sig)
	}
	defer unblockSignals()()
	return cmd.Start()
}
