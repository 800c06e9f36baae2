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

// guestPrefix starts the name of a guest's folder of records. The guest holds a lock beside that
// folder from before it is made, so a folder whose lock is free has been abandoned.
const guestPrefix = "guest-"

// OpenGuest returns a Supervisor with no cap, for a command that does not own dir. Any number may
// live beside its owner. What one leaves running is ended by the next Open or OpenGuest.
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
			_ = endLeftovers(guest) // It fails if the guest has just left.
			removeGuest(guest, lock)
		}
	}
}

func removeGuest(dir string, lock *flock.Flock) {
	_ = os.Remove(dir)
	_ = lock.Close()
	_ = os.Remove(lock.Path())
}
