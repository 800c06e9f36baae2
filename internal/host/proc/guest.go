package proc

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
)

// sharedPrefix starts the name of a folder that OpenShared creates for its records. OpenShared locks a file
// beside the folder before creating the folder, so an unlocked folder is abandoned.
const guestPrefix = "guest-"

// OpenShared returns a Supervisor with no process limit, for a command that does not own dir. Any number of
// these can run beside the owner of dir. The next Open or OpenShared ends the processes that such a
// Supervisor leaves behind.
func OpenGuest(dir string) (*Supervisor, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	endGuests(dir)
	own := filepath.Join(dir, guestPrefix+rand.Text())
	lock := flock.New(own + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	s, err := Open(own, 0)
	if err != nil {
		removeGuest(own, lock)
		return nil, err
	}
	s.leave = sync.OnceFunc(func() { removeGuest(own, lock) })
	return s, nil
}

func endGuests(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), guestPrefix) {
			continue
		}
		guest := filepath.Join(dir, entry.Name())
		lock := flock.New(guest + ".lock")
		if abandoned, _ := lock.TryLock(); abandoned {
			_ = endLeftovers(guest) // It fails only if the folder's Supervisor has just closed.
			removeGuest(guest, lock)
		}
	}
}

func removeGuest(dir string, lock *flock.Flock) {
	_ = os.Remove(dir)
	_ = lock.Close()
	_ = os.Remove(lock.Path())
}
