package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"errand/internal/host/durable"
	"errand/internal/host/proc"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// ErrInvalidArchive means that a file is missing, is incomplete, or is not a backup.
var ErrInvalidArchive = errors.New("cannot be read as a whole backup of Errand's")

// Restore unpacks an archive into a data directory that has no database. It replaces no file, and
// after an error it removes the files that it has added.
func Restore(ctx context.Context, file, data string) error {
	archive, err := zip.OpenReader(file)
	if err != nil {
		return fmt.Errorf("%s %w: %w", file, ErrInvalidArchive, err)
	}
	defer archive.Close()
	if info, err := fs.Stat(archive, store.FileName); err != nil || info.Size() == 0 {
		return fmt.Errorf("%s %w: it has no database", file, ErrInvalidArchive)
	}

	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	// The store takes the same lock, so no other command can create a database meanwhile.
	lock := flock.New(filepath.Join(data, "lock"))
	defer lock.Close()
	locked, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock the data directory: %w", err)
	}
	if _, err := os.Lstat(filepath.Join(data, store.FileName)); err == nil {
		return fmt.Errorf("%s already has a database, which most commands create if there is none; stop Errand, move %s* out of that folder, and restore next", data, store.FileName)
	}
	if !locked {
		return fmt.Errorf("%w %s; stop it, and restore next", store.ErrLocked, data)
	}

	proc.NewGeneration(filepath.Join(data, proc.DirName)) // steps that the backup shows as running may have ended since
	ClearScratch(data)
	scratch, err := os.MkdirTemp(data, scratchPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, entry := range archive.File {
		if ctx.Err() != nil {
			return fmt.Errorf("nothing was restored: %w", context.Cause(ctx))
		}
		if err := unpack(entry, scratch); err != nil {
			return fmt.Errorf("unpack %s from %s: %w", entry.Name, file, err)
		}
	}
	db, err := store.Open(scratch)
	if err != nil {
		return err
	}
	if err := errors.Join(db.Check(), db.Close()); err != nil {
		return err
	}
	return install(scratch, data)
}

func unpack(entry *zip.File, dir string) error {
	if !fs.ValidPath(entry.Name) || !filepath.IsLocal(entry.Name) || entry.Name != store.FileName && !strings.HasPrefix(entry.Name, blob.DirName+"/") {
		return errors.New("no backup has such a file")
	}
	path := filepath.Join(dir, filepath.FromSlash(entry.Name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// install moves the unpacked files from scratch into the data directory, except those that are
// already there. The database moves last, so that it never refers to a missing file.
func install(scratch, data string) error {
	var added []string
	move := func(name string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) { // The archive has no stored files.
			return nil
		}
		target := filepath.Join(data, name)
		if _, statErr := os.Lstat(target); err != nil || statErr == nil {
			return err
		}
		added = append(added, target)
		if entry.IsDir() {
			return errors.Join(os.Mkdir(target, 0o700), durable.Sync(filepath.Dir(target)))
		}
		return durable.Rename(filepath.Join(scratch, name), target)
	}
	// SQLite would apply the write-ahead log of an earlier database to the restored one.
	os.Remove(filepath.Join(data, store.FileName+"-wal"))
	err := fs.WalkDir(os.DirFS(scratch), blob.DirName, move)
	if err == nil {
		err = fs.WalkDir(os.DirFS(scratch), store.FileName, move)
	}
	if err != nil {
		for _, path := range slices.Backward(added) {
			os.Remove(path)
		}
	}
	return err
}
