// Package backup writes a data directory to a zip archive while it is in use, and restores it.
//
// The data directory may also hold the owner's own files. This package never archives, replaces
// or removes them.
package backup

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

const (
	// scratchPrefix and a random number name each temporary folder in the data directory.
	scratchPrefix = ".errand-scratch-"
	// archiveComment marks a backup. A zip archive's comment is its last bytes.
	archiveComment = "Errand backup"
)

// A Backup is a temporary copy of the database that is ready to be archived.
type Backup struct{ data, scratch string }

// Take copies the database of the data directory. The caller must close the Backup.
func Take(ctx context.Context, db *store.DB, data string) (*Backup, error) {
	scratch, err := os.MkdirTemp(data, scratchPrefix)
	if err == nil {
		err = db.Copy(ctx, filepath.Join(scratch, store.FileName))
	}
	if err != nil {
		os.RemoveAll(scratch)
		return nil, fmt.Errorf("copy the database: %w", err)
	}
	return &Backup{data, scratch}, nil
}

// Close removes the temporary copy.
func (b *Backup) Close() { os.RemoveAll(b.scratch) }

// ClearScratch removes the temporary folders of unfinished backups and restores. The caller must
// hold the data directory's lock.
func ClearScratch(data string) {
	entries, _ := os.ReadDir(data) // The next start tries again.
	for _, entry := range entries {
		number, found := strings.CutPrefix(entry.Name(), scratchPrefix)
		if found && entry.IsDir() && number != "" && strings.Trim(number, "0123456789") == "" {
			os.RemoveAll(filepath.Join(data, entry.Name()))
		}
	}
}

// Write writes the archive: first the database, which IsArchive relies on, then the stored files.
func (b *Backup) Write(w io.Writer) error {
	archive := zip.NewWriter(w)
	if err := addFile(archive, os.DirFS(b.scratch), store.FileName); err != nil {
		return err
	}
	paths, err := blob.List(filepath.Join(b.data, blob.DirName))
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(paths)) {
		err := addFile(archive, os.DirFS(b.data), path.Join(blob.DirName, key, filepath.Base(paths[key])))
		if err != nil && !errors.Is(err, fs.ErrNotExist) { // Retention may have just removed the file.
			return err
		}
	}
	return errors.Join(archive.SetComment(archiveComment), archive.Close())
}

func addFile(archive *zip.Writer, from fs.FS, name string) error {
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

// IsArchive reports whether a file is a backup, whatever its name. It reads only a few bytes.
//
// A backup ends with archiveComment. An incomplete backup, or one from the first release, has no
// comment, so any zip archive whose first entry is the database counts too.
func IsArchive(r io.ReaderAt, size int64) bool {
	hasAt := func(offset int64, want string) bool {
		got := make([]byte, len(want))
		n, _ := r.ReadAt(got, offset)
		return string(got[:n]) == want
	}
	// In a zip archive, a 16-bit little-endian length comes before the comment. An entry's header
	// has the length of its name at offset 26, and the name at offset 30.
	lengthOf := func(text string) string { return string([]byte{byte(len(text)), 0}) }
	end := lengthOf(archiveComment) + archiveComment
	return hasAt(max(0, size-int64(len(end))), end) ||
		hasAt(0, "PK\x03\x04") && hasAt(26, lengthOf(store.FileName)) && hasAt(30, store.FileName)
}

// UserDir returns the user's folder for backups. It is a relative path if the user has no home.
func UserDir() string {
	base := os.Getenv("XDG_DATA_HOME")
	if !filepath.IsAbs(base) {
		home, _ := os.UserHomeDir()
		base = filepath.Join(home, ".local", "share")
	}
	return filepath.Join(base, "errand", "backups")
}
