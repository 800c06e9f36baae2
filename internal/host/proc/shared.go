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
const sharedPrefix = "guest-"

// OpenShared returns a Supervisor with no process limit, for a command that does not own dir. Any number of
// these can run beside the owner of dir. The next Open or OpenShared ends the processes that such a
// Supervisor leaves behind.
func OpenShared(dir string) (*Supervisor, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	cleanAbandonedShared(dir)
	ownDir := filepath.Join(dir, sharedPrefix+rand.Text())
	lock := flock.New(ownDir + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, fmt.Errorf("keep process records: %w", err)
	}
	s, err := Open(ownDir, 0)
	if err != nil {
		removeShared(ownDir, lock)
		return nil, err
	}
	s.onClose = sync.OnceFunc(func() { removeShared(ownDir, lock) })
	return s, nil
}

func cleanAbandonedShared(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() || !strings.HasPrefix(entry.Name(), sharedPrefix) {
			continue
		}
		sharedDir := filepath.Join(dir, entry.Name())
		lock := flock.New(sharedDir + ".lock")
		if abandoned, _ := lock.TryLock(); abandoned {
			if s, err := Open(sharedDir, 0); err == nil {
				for _, job := range s.InheritedJobs() {
					s.Release(job) // nobody can attach to it
				}
				s.Close()
			}
			removeShared(sharedDir, lock)
		}
	}
}

func removeShared(dir string, lock *flock.Flock) {
	_ = os.Remove(dir)
	_ = lock.Close()
	_ = os.Remove(lock.Path())
}
