package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"testing"
)

// replaceSync runs the test in an empty folder, and calls fake instead of syncing.
func replaceSync(t *testing.T, fake func(name string) error) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not sync folders")
	}
	t.Chdir(t.TempDir())
	original := syncFile
	t.Cleanup(func() { syncFile = original })
	syncFile = func(file *os.File) error { return fake(filepath.Clean(file.Name())) }
}

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestWriteFileSyncsTheFileBeforeTheRenameAndTheFolderAfter(t *testing.T) {
	var synced []string
	replaceSync(t, func(name string) error {
		if name != "." {
			name = "file with " + content(name)
		}
		synced = append(synced, name+", target has "+content("a"))
		return nil
	})
	if err := errors.Join(os.WriteFile("a", []byte("old"), 0o600), WriteFile("a", []byte("new"), 0o664)); err != nil {
		t.Fatal(err)
	}
	if want := []string{"file with new, target has old", "., target has new"}; !slices.Equal(synced, want) {
		t.Errorf("synced %q, want %q", synced, want)
	}
	if info, err := os.Stat("a"); err != nil || info.Mode().Perm() != 0o664 {
		t.Errorf("got %v, %v, want mode 0664", info, err)
	}
}

func TestFailedWriteFileKeepsTheOldFileAndLeavesNoOther(t *testing.T) {
	replaceSync(t, func(string) error { return syscall.EIO })
	if err := os.WriteFile("a", []byte("old"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := WriteFile("a", []byte("new"), 0o600)
	if entries, _ := os.ReadDir("."); !errors.Is(err, syscall.EIO) || content("a") != "old" || len(entries) != 1 {
		t.Errorf("got %v, content %q and files %v", err, content("a"), entries)
	}
}

func TestRenameSyncsTheFileAndBothFolders(t *testing.T) {
	var synced []string
	replaceSync(t, func(name string) error {
		synced = append(synced, name+":"+content("to/b"))
		return nil
	})
	if err := errors.Join(os.Mkdir("to", 0o700), os.WriteFile("a", []byte("x"), 0o600), Rename("a", "to/b")); err != nil {
		t.Fatal(err)
	}
	if want := []string{"a:", "to:x", ".:x"}; !slices.Equal(synced, want) {
		t.Errorf("synced %q, want %q", synced, want)
	}
	if err := Rename("missing", "b"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v for a missing file, want fs.ErrNotExist", err)
	}
}

func TestSyncAcceptsAFileSystemThatCannotSync(t *testing.T) {
	replaceSync(t, func(string) error { return syscall.EINVAL })
	if err := Sync("."); err != nil {
		t.Error(err)
	}
}
