package sandbox

import (
	"os"

	"github.com/gofrs/flock"
)

// An agent that ends at the wrong moment leaves its own lock in its private home, and then cannot start again.
// Such a lock is stale if no child uses the home. So for each child, Errand holds a shared lock on the home folder.
// Errors are ignored here, because a child must be able to start in any case.

// useHome marks a private home as in use, until release is called.
func (m *Manager) useHome(home string) (release func()) {
	if !contains(realPath(m.dir), home) { // a temporary home serves only one child
		return func() {}
	}
	lock := flock.New(home, flock.SetFlag(os.O_RDONLY))
	_, _ = lock.TryRLock()
	return func() { _ = lock.Close() }
}

// removeStaleLocks removes the presets' locks from a private home, unless it is in use.
// It does so for any child, because an agent that is started through npx or a script is not recognized.
func (m *Manager) removeStaleLocks(home string) {
	lock := flock.New(home, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if isUnused, _ := lock.TryLock(); !isUnused {
		return
	}
	root, err := os.OpenRoot(home)
	if err != nil {
		return
	}
	defer root.Close()
	for _, preset := range m.presets {
		for _, name := range preset.State.Locks {
			_ = root.Remove(name)
		}
	}
}
