package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"errand/internal/host/durable"
)

// minFileSize is the size of SQLite's smallest page. SQLite would treat a shorter file as a new database.
const minFileSize = 512

// fileSuffixes name the files that hold the data: the database and its write-ahead log.
var fileSuffixes = [2]string{"", "-wal"}

// createIfNew creates an empty database if there is none. The file appears with its first page
// already written, so a shorter file always means that data was lost.
func createIfNew(file string) error {
	info, err := os.Stat(file)
	if err == nil && info.Size() < minFileSize {
		return fmt.Errorf("the file is damaged: it has only %d bytes; restore it from a backup, or move it away to start afresh", info.Size())
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if log, err := os.Stat(file + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("the file is missing, but its log %s is there; put the file back, or move the log away to start afresh", log.Name())
	}

	// SQLite gives its other files the mode of the database file.
	partial := file + "-new"
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	db, err := connectSQLite(partial, "synchronous(OFF)", "journal_mode(WAL)") // Rename syncs it
	if err == nil {
		err = errors.Join(db.Ping(), db.Close())
	}
	if err != nil {
		return err
	}
	return durable.Rename(partial, file)
}

// checkFiles fails if the open files are no longer at their paths. SQLite would go on writing to
// them without an error, and the next start would not find those commits.
func (db *sqliteDB) checkFiles() error {
	for i, suffix := range fileSuffixes {
		info, err := os.Stat(db.file + suffix)
		if err != nil || !os.SameFile(info, db.opened[i]) || suffix == "" && info.Size() < minFileSize {
			return fmt.Errorf("%s was removed, replaced or emptied while Errand was running; put it back, or restart Errand", db.file+suffix)
		}
	}
	return nil
}

func (db *sqliteDB) fault() error { return cmp.Or(db.checkFiles(), db.lastFault.fault()) }
