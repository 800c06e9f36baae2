//go:build !linux

package sandbox

import "os"

type platformChild struct{}

// Started does nothing here, because no helper is involved.
func (*Child) Started() error { return nil }

// Exit returns how the program ended. The code is -1 if a signal ended it.
func (*Child) Exit(state *os.ProcessState) (code int, status string) {
	return state.ExitCode(), state.String()
}
