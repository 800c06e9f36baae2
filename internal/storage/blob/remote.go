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

// A Remote holds the files of all nodes, by GROUP/ID. A Store with a Remote is this node's cache of it.
type Remote interface {
	// Put stores a file. If it is already there, its retention starts again.
	Put(key, name string, content []byte) error
	// Get returns fs.ErrNotExist for an unknown key.
	Get(key string) (name string, content []byte, err error)
	Size() (int64, error)
	Prune(before time.Time, keep []string) error
}

// Fetch returns the local copy of a file that any node has stored.
func (s *Store) Fetch(file channel.File) (channel.File, error) { return s.find(s.localFolder(file)) }

// localFolder returns this node's folder for a file whose path may be from another machine.
func (s *Store) localFolder(file channel.File) string {
	parts := strings.FieldsFunc(file.Path, func(r rune) bool { return r == '/' || r == '\\' })
	return filepath.Join(s.dir, filepath.Join(parts[max(0, len(parts)-3):max(0, len(parts)-1)]...))
}

func remoteKey(folder string) string {
	return filepath.Base(filepath.Dir(folder)) + "/" + filepath.Base(folder)
}

// commitAndShare stores a partial folder's file in the Remote, if there is one, and then commits it.
func (s *Store) commitAndShare(partial, folder string) (channel.File, error) {
	if s.remote != nil {
		file, err := describe(partial)
		var content []byte
		if err == nil {
			content, err = os.ReadFile(file.Path)
		}
		if err == nil {
			err = s.remote.Put(remoteKey(folder), file.Name, content)
		}
		if err != nil {
			s.remove(partial)
			return channel.File{}, err
		}
	}
	return s.commit(partial, folder)
}

// find returns the file in a folder, and first copies it from the Remote if it is not here.
func (s *Store) find(folder string) (channel.File, error) {
	file, err := describe(folder)
	if s.remote == nil || !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	name, content, err := s.remote.Get(remoteKey(folder))
	if err != nil {
		return file, err
	}
	// The quota already counts this file, as one of the Remote's.
	partial, err := s.writePartial(filepath.Dir(folder), nil, func(w io.Writer) (string, error) {
		_, err := w.Write(content)
		return name, err
	})
	if err != nil {
		return file, err
	}
	return s.commit(partial, folder)
}

func (s *Store) pruneRemote(inUse map[string]bool) error {
	if s.remote == nil {
		return nil
	}
	var keep []string
	for folder := range inUse {
		keep = append(keep, remoteKey(folder))
	}
	return s.remote.Prune(time.Now().Add(-Retention), keep)
}
