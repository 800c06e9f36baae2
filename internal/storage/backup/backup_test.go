package backup

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"errand/internal/storage/store"
)

const (
	upload     = "files/kept/abcdefghijklmnopqrstuvwxyz/notes.txt"
	attachment = "files/0123456789abcdef01234567/76543210fedcba9876543210/photo.png"
)

// ownerFiles are files that Errand did not make, in a folder that is also its data directory.
var ownerFiles = []string{
	"notes.txt", "files/tax.pdf", "files/photos/2026/a.jpg", "files/kept/letters/a.txt", "files/kept/a.txt",
	".errand-scratch-notes/a.txt", ".errand-scratch-1",
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFiles creates files whose content is their name.
func writeFiles(t *testing.T, dir string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o700))
		check(t, os.WriteFile(path, []byte(name), 0o600))
	}
}

// wantFiles checks the names of all files, except the data directory's lock.
func wantFiles(t *testing.T, files fs.FS, want ...string) {
	t.Helper()
	var got []string
	check(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && name != "lock" {
			got = append(got, name)
		}
		return err
	}))
	slices.Sort(got)
	if !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got the files %q, want %q", got, want)
	}
}

// newArchive backs up a data directory that has a new database and the named files.
func newArchive(t *testing.T, names ...string) []byte {
	t.Helper()
	data := t.TempDir()
	db, err := store.Open(data)
	check(t, err)
	defer db.Close()
	writeFiles(t, data, names...)
	b, err := Take(t.Context(), db, data)
	check(t, err)
	defer b.Close()
	var archive bytes.Buffer
	check(t, b.Write(&archive))
	return archive.Bytes()
}

func zipOf(t *testing.T, files map[string]string) []byte {
	t.Helper()
	var content bytes.Buffer
	archive := zip.NewWriter(&content)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		entry, err := archive.Create(name)
		check(t, err)
		_, err = entry.Write([]byte(files[name]))
		check(t, err)
	}
	check(t, archive.Close())
	return content.Bytes()
}

func restore(t *testing.T, archive []byte, data string) error {
	t.Helper()
	file := filepath.Join(t.TempDir(), "backup.zip")
	check(t, os.WriteFile(file, archive, 0o600))
	return Restore(t.Context(), file, data)
}

func TestArchiveHasOnlyErrandsFiles(t *testing.T) {
	content := newArchive(t, append([]string{upload, attachment, "files/kept/partial-123/456"}, ownerFiles...)...)
	archive, err := zip.NewReader(bytes.NewReader(content), int64(len(content)))
	check(t, err)
	wantFiles(t, archive, store.FileName, upload, attachment)
}

func TestClearScratchKeepsTheOwnersFiles(t *testing.T) {
	data := t.TempDir()
	writeFiles(t, data, ownerFiles...)
	scratch, err := os.MkdirTemp(data, scratchPrefix)
	check(t, err)
	writeFiles(t, scratch, store.FileName)
	ClearScratch(data)
	wantFiles(t, os.DirFS(data), ownerFiles...)
}

func TestRestoreKeepsTheOwnersFiles(t *testing.T) {
	data := t.TempDir()
	writeFiles(t, data, append([]string{upload}, ownerFiles...)...)
	check(t, os.WriteFile(filepath.Join(data, upload), []byte("edited"), 0o600))
	check(t, restore(t, newArchive(t, upload, attachment), data))
	wantFiles(t, os.DirFS(data), append([]string{store.FileName, upload, attachment}, ownerFiles...)...)
	if content, _ := os.ReadFile(filepath.Join(data, upload)); string(content) != "edited" {
		t.Errorf("an existing file was replaced with %q", content)
	}
}

func TestFailedRestoreLeavesNothing(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a damaged database": {store.FileName: strings.Repeat("damaged", 1000), upload: "a"},
		"an empty database":  {store.FileName: "", upload: "a"},
		"a foreign file":     {store.FileName: "a", "token": "a"},
		"no database":        {upload: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			data := t.TempDir()
			if restore(t, zipOf(t, files), data) == nil {
				t.Error("the archive was accepted")
			}
			wantFiles(t, os.DirFS(data))
		})
	}
}

func TestRestoreRefusesADirectoryInUse(t *testing.T) {
	data := t.TempDir()
	db, err := store.Open(data)
	check(t, err)
	defer db.Close()
	check(t, os.Remove(filepath.Join(data, store.FileName)))
	if err := restore(t, newArchive(t), data); !errors.Is(err, store.ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
}

func TestFailedInstallRemovesWhatItAdded(t *testing.T) {
	data := t.TempDir()
	writeFiles(t, data, "files/kept") // This file is in the way of the upload's folder.
	if restore(t, newArchive(t, attachment, upload), data) == nil {
		t.Error("the restore succeeded")
	}
	wantFiles(t, os.DirFS(data), "files/kept")
}

func TestIsArchive(t *testing.T) {
	current := newArchive(t, upload)
	released, err := filepath.Glob("../../test/e2e/testdata/released/*/backup.zip")
	check(t, err)
	old, err := os.ReadFile(released[0])
	check(t, err)
	for name, c := range map[string]struct {
		content []byte
		want    bool
	}{
		"a backup":                     {current, true},
		"a backup of a release":        {old, true},
		"the first half of a backup":   {current[:len(current)/2], true},
		"a backup after other content": {append([]byte("GIF89a"), current...), true},
		"another zip":                  {zipOf(t, map[string]string{"errand.db.md": "a"}), false},
		"a text about backups":         {[]byte("How to make an " + archiveComment), false},
		"a short file":                 {[]byte("PK\x03\x04"), false},
		"an empty file":                {nil, false},
	} {
		if got := IsArchive(bytes.NewReader(c.content), int64(len(c.content))); got != c.want {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
