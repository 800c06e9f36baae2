package sandbox

import (
	"os"

	"github.com/gofrs/flock"
)

// An agent that ends at the wrong moment leaves its own lock in its private home, and then cannot start again.
// The agent's lock is stale if no child uses that home. To detect this, Errand holds a shared flock on the home
// folder for each running child. Errors in this file are ignored, so that they never keep a child from starting.

// useHome marks a private home as in use, until release is called.
func (m *Manager) useHome(home string) (release func()) {
	if !contains(realPath(m.dir), home) { // a temporary home serves only one child
		return func() {}
	}
	lock := flock.New(home, flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryRLock()
	return func() { _ = lock.Close() }
}

// removeStaleLocks removes the presets' locks from a private home, unless a child uses that home.
// It does so for any child, because an agent that is started through npx or a script is not recognized.
func (m *Manager) removeStaleLocks(home *os.Root) {
	lock := flock.New(home.Name(), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if isUnused, _ := lock.TryLock(); !isUnused {
		return
	}
	for _, preset := range m.presets {
		for _, name := range preset.State.Locks {
			_ = home.Remove(name)
		}
	}
}
