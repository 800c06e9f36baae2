// Package blob keeps the files that come from chats and go to them, in the data directory.
package blob

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"errand/internal/channel"
	"errand/internal/core/run"
)

// DirName is a Shelf's folder in the data directory.
const DirName = "files"

const (
	// MaxSize is the largest file in either direction, in bytes.
	MaxSize = channel.MaxAttachment
	// MaxCount is how many files one message may have.
	MaxCount = 20
	// Life is how long a file is kept.
	Life = 7 * 24 * time.Hour
)

var errTooLarge = run.Refuse(run.ErrTooLarge, "it is over the limit of %d MiB", MaxSize>>20)

// A Shelf has each file in a folder of its own, so that it keeps its name. It is safe for concurrent use.
type Shelf struct {
	dir string
	// fetcher returns a bot's adapter, or nil.
	fetcher func(account string) channel.Fetcher
	// vault is nil unless there are other nodes.
	vault Vault

	downloads singleflight.Group
	slots     chan struct{}
	life      context.Context
	end       context.CancelFunc
	working   sync.WaitGroup
}

// New returns a Shelf in dir, which it makes when it is first needed.
func New(dir string, fetcher func(account string) channel.Fetcher) *Shelf {
	s := &Shelf{dir: dir, fetcher: fetcher, slots: make(chan struct{}, maxDownloads)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Close stops the downloads.
func (s *Shelf) Close() {
	s.end()
	s.working.Wait()
}

// Keep stores a copy of content, and returns its id.
func (s *Shelf) Keep(name string, content io.Reader) (id string, file channel.File, err error) {
	id = strings.ToLower(rand.Text())
	file, err = s.put(filepath.Join(s.dir, "kept", id), func(w io.Writer) (string, error) {
		_, err := io.Copy(w, content)
		return name, err
	})
	return id, file, err
}

// Kept returns a file by the id that Keep gave it.
func (s *Shelf) Kept(id string) (channel.File, error) {
	if id != "" && len(id) < maxName && strings.Trim(id, "abcdefghijklmnopqrstuvwxyz234567") == "" {
		if file, err := s.find(filepath.Join(s.dir, "kept", id)); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return channel.File{}, run.Refuse(run.ErrNotFound, "there is no file %q; an upload is kept for %d days", id, Life/(24*time.Hour))
}

// put makes a folder that holds one file. The folder appears only once the file is whole and on disk.
func put(folder string, write func(io.Writer) (name string, err error)) (channel.File, error) {
	if err := os.MkdirAll(filepath.Dir(folder), 0o700); err != nil {
		return channel.File{}, err
	}
	partial, err := os.MkdirTemp(filepath.Dir(folder), "partial-")
	if err != nil {
		return channel.File{}, err
	}
	defer os.RemoveAll(partial)
	file, err := os.CreateTemp(partial, "")
	if err != nil {
		return channel.File{}, err
	}
	bounded := &boundedWriter{to: file}
	name, err := write(bounded)
	if err == nil && bounded.written == 0 {
		err = run.Refuse(run.ErrInvalid, "it is empty")
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return channel.File{}, err
	}
	if err = os.Rename(file.Name(), filepath.Join(partial, safeName(name, sniff(file.Name())))); err == nil {
		err = os.Rename(partial, folder)
	}
	if err != nil {
		return channel.File{}, err
	}
	return look(folder)
}

// look describes the one file in a folder.
func look(folder string) (channel.File, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return channel.File{}, err
	}
	if len(entries) == 0 {
		return channel.File{}, fmt.Errorf("%s: %w", folder, fs.ErrNotExist)
	}
	info, err := entries[0].Info()
	if err != nil {
		return channel.File{}, err
	}
	path := filepath.Join(folder, info.Name())
	return channel.File{Name: info.Name(), MediaType: mediaType(info.Name(), sniff(path)), Path: path, Size: info.Size()}, nil
}

type boundedWriter struct {
	to      io.Writer
	written int
}

func (w *boundedWriter) Write(p []byte) (int, error) {
	if w.written += len(p); w.written > MaxSize {
		return 0, errTooLarge
	}
	return w.to.Write(p)
}

// Tidy removes the files that are older than Life, but for those of some runs and messages.
func (s *Shelf) Tidy(origins []run.Origin, messages []run.Extras) error {
	inUse := map[string]bool{}
	for _, origin := range origins {
		for _, attachment := range origin.Attachments {
			inUse[s.folderOf(origin, attachment)] = true
		}
	}
	for _, message := range messages {
		if message.File != nil {
			inUse[s.folderHere(*message.File)] = true
		}
	}
	if err := s.tidyVault(inUse); err != nil {
		return err
	}
	groups, err := os.ReadDir(s.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, group := range groups {
		dir := filepath.Join(s.dir, group.Name())
		folders, failed := os.ReadDir(dir)
		err = errors.Join(err, failed)
		for _, folder := range folders {
			if info, gone := folder.Info(); gone == nil && time.Since(info.ModTime()) > Life && !inUse[filepath.Join(dir, folder.Name())] {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, folder.Name())))
			}
		}
		if info, gone := group.Info(); gone == nil && len(folders) == 0 && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(dir) // unless a file has just come
		}
	}
	return err
}
