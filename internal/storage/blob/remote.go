package blob

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"errand/internal/channel"
)

// A Vault has the files of all nodes, by their folders' paths within a Shelf.
type Vault interface {
	PutFile(folder, name string, content []byte) error
	// File returns fs.ErrNotExist for a folder that has none.
	File(folder string) (name string, content []byte, err error)
	PruneFiles(before time.Time, spared []string) error
}

// Share makes the shelf this node's copy of a vault. It comes before any other call.
func (s *Shelf) Share(vault Vault) { s.vault = vault }

// Bring returns a file that any node has kept, as it is on this one.
func (s *Shelf) Bring(file channel.File) (channel.File, error) { return s.find(s.folderHere(file)) }

// folderHere returns the folder of a file whose path may be another machine's.
func (s *Shelf) folderHere(file channel.File) string {
	parts := strings.FieldsFunc(file.Path, func(r rune) bool { return r == '/' || r == '\\' })
	return filepath.Join(s.dir, filepath.Join(parts[max(0, len(parts)-3):max(0, len(parts)-1)]...))
}

func vaultKey(folder string) string {
	return filepath.Base(filepath.Dir(folder)) + "/" + filepath.Base(folder)
}

// put is the function of that name, and also puts the file into the vault.
func (s *Shelf) put(folder string, write func(io.Writer) (name string, err error)) (channel.File, error) {
	file, err := put(folder, write)
	if err != nil || s.vault == nil {
		return file, err
	}
	content, err := os.ReadFile(file.Path)
	if err == nil {
		err = s.vault.PutFile(vaultKey(folder), file.Name, content)
	}
	if err != nil {
		_ = os.RemoveAll(folder) // or it would pass for one that all nodes have
	}
	return file, err
}

// find is look, for a folder that may have to come from the vault first.
func (s *Shelf) find(folder string) (channel.File, error) {
	file, err := look(folder)
	if s.vault == nil || !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	name, content, err := s.vault.File(vaultKey(folder))
	if err != nil {
		return file, err
	}
	file, err = put(folder, func(w io.Writer) (string, error) {
		_, err := w.Write(content)
		return name, err
	})
	if errors.Is(err, fs.ErrExist) { // another has brought it meanwhile
		return look(folder)
	}
	return file, err
}

func (s *Shelf) tidyVault(inUse map[string]bool) error {
	if s.vault == nil {
		return nil
	}
	var spared []string
	for folder := range inUse {
		spared = append(spared, vaultKey(folder))
	}
	return s.vault.PruneFiles(time.Now().Add(-Life), spared)
}

// All returns the paths of the files in a shelf's directory, by the folders that a Vault knows them by.
func All(dir string) (map[string]string, error) {
	paths := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == dir && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && strings.HasPrefix(entry.Name(), "partial-"):
			return fs.SkipDir
		case entry.Type().IsRegular():
			paths[vaultKey(filepath.Dir(path))] = path
		}
		return nil
	})
	return paths, err
}
