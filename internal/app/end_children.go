package app

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/storage/store"
)

// EndChildren ends the processes that wait with their keepers for the next start, and returns their number.
// Finished results stay. It returns ErrLocked while an Errand uses the data directory.
func EndChildren(cfg *config.Config) (ended int, err error) {
	if _, err := os.Stat(cfg.Data); errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	lock, err := store.LockDir(cfg.Data)
	if err != nil {
		return 0, err
	}
	defer lock.Close()
	return proc.EndInherited(filepath.Join(cfg.Data, proc.DirName))
}
