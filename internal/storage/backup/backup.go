// Package backup copies a data directory that is in use into a zip archive, and back.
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
	"strings"
	"time"

	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// scratchPattern names the folders, in the data directory, in which copies are made.
const scratchPattern = ".errand-scratch-*"

// ErrUnusable means that a file is missing, or is no whole archive of this kind.
var ErrUnusable = errors.New("cannot be read as a whole backup of Errand's")

// A Backup is a copy of the database that waits to be written out.
type Backup struct{ data, scratch string }

// Take copies the database of the data directory.
func Take(ctx context.Context, ledger *store.Store, data string) (*Backup, error) {
	scratch, err := os.MkdirTemp(data, scratchPattern)
	if err == nil {
		err = ledger.Copy(ctx, filepath.Join(scratch, store.FileName))
	}
	if err != nil {
		os.RemoveAll(scratch)
		return nil, fmt.Errorf("copy the database: %w", err)
	}
	return &Backup{data, scratch}, nil
}

// Close removes the copy.
func (b *Backup) Close() { os.RemoveAll(b.scratch) }

// ClearScratch removes the copies that a crash has left in a data directory, which the caller owns.
func ClearScratch(data string) {
	left, _ := fs.Glob(os.DirFS(data), scratchPattern) // the pattern is well formed
	for _, name := range left {
		os.RemoveAll(filepath.Join(data, name))
	}
}

// Write writes the archive: the database, and the files of chats.
func (b *Backup) Write(w io.Writer) error {
	archive := zip.NewWriter(w)
	if err := add(archive, os.DirFS(b.scratch), store.FileName); err != nil {
		return err
	}
	data := os.DirFS(b.data)
	err := fs.WalkDir(data, blob.DirName, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			err = add(archive, data, name)
		}
		if errors.Is(err, fs.ErrNotExist) { // it has been cleared away meanwhile
			return nil
		}
		return err
	})
	if err != nil {
		return err
	}
	return archive.Close()
}

func add(archive *zip.Writer, from fs.FS, name string) error {
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	entry, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
	if err == nil {
		_, err = io.Copy(entry, file)
	}
	return err
}

// Restore unpacks an archive into a data directory that has no database. It checks the one that it
// brings first, so that after an error the directory still has none.
func Restore(file, data string) error {
	database := filepath.Join(data, store.FileName)
	for _, path := range []string{database, filepath.Join(data, blob.DirName)} {
		if _, err := os.Lstat(path); err == nil {
			return fmt.Errorf("%s already has a database or its files, which most commands make if there are none; stop Errand, move that folder away, and restore next", data)
		}
	}
	archive, err := zip.OpenReader(file)
	if err == nil {
		defer archive.Close()
		_, err = fs.Stat(archive, store.FileName)
	}
	if err != nil {
		return fmt.Errorf("%s %w: %w", file, ErrUnusable, err)
	}
	if err := os.MkdirAll(data, 0o700); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(data, scratchPattern)
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, entry := range archive.File {
		if err := unpack(entry, scratch); err != nil {
			return fmt.Errorf("unpack %s from %s: %w", entry.Name, file, err)
		}
	}

	ledger, err := store.Open(scratch)
	if err != nil {
		return err
	}
	if err := errors.Join(ledger.Check(), ledger.Close()); err != nil {
		return err
	}
	if err := os.Rename(filepath.Join(scratch, blob.DirName), filepath.Join(data, blob.DirName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	os.Remove(database + "-wal") // that of an earlier database would be applied to this one
	return os.Rename(filepath.Join(scratch, store.FileName), database)
}

func unpack(entry *zip.File, into string) error {
	if !fs.ValidPath(entry.Name) || !filepath.IsLocal(entry.Name) || entry.Name != store.FileName && !strings.HasPrefix(entry.Name, blob.DirName+"/") {
		return errors.New("no backup has such a file")
	}
	path := filepath.Join(into, filepath.FromSlash(entry.Name))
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
	return errors.Join(err, file.Sync(), file.Close())
}
