// Package blob stores the files that come from chats and go to them, in the data directory.
//
// Each file has a folder of its own, so that it keeps its name. The path is GROUP/ID/NAME, where the
// group is a hash of the chat for a download, a hash of the name for a person's upload, and "kept" for any
// other file.
package blob

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/host/durable"
)

// DirName is the name of a Store's folder in the data directory.
const DirName = "files"

const (
	// MaxSize is the largest file in either direction, in bytes.
	MaxSize = channel.MaxAttachment
	// MaxCount is how many files one message may have.
	MaxCount = 20
	// Retention is how long a file is kept.
	Retention = 7 * 24 * time.Hour

	uploadGroup = "kept"
)

// These patterns match the folder names that a Store makes. The data directory may also hold the
// owner's files, which the Store must never count, copy or remove.
var (
	groupPattern   = regexp.MustCompile(`^(kept|[0-9a-f]{24})$`)
	idPattern      = regexp.MustCompile(`^([a-z2-7]{26}|[0-9a-f]{24})$`)
	partialPattern = regexp.MustCompile(`^partial-[0-9]+$`)
)

// A Store holds files up to a total size. It is safe for concurrent use.
type Store struct {
	dir string
	// fetcher returns the adapter of a bot, or nil.
	fetcher func(account string) channel.Fetcher
	// remote is nil unless there are other nodes.
	remote Remote
	quota  quota
	// mu keeps Prune from removing a folder that Put is about to reuse.
	mu sync.Mutex

	downloads singleflight.Group
	slots     chan struct{}
	ctx       context.Context
	cancel    context.CancelFunc
	wg        sync.WaitGroup
}

// New returns a Store in dir, which is created when it is first needed. remote may be nil.
func New(dir string, remote Remote, fetcher func(account string) channel.Fetcher) *Store {
	s := &Store{dir: dir, remote: remote, fetcher: fetcher, slots: make(chan struct{}, maxDownloads)}
	s.quota = quota{limit: math.MaxInt64, measure: s.measure}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s
}

// Dir returns the folder that holds the files.
func (s *Store) Dir() string { return s.dir }

// Close stops the downloads.
func (s *Store) Close() {
	s.cancel()
	s.wg.Wait()
}

// uploadFolder returns the folder with a person's files.
func (s *Store) uploadFolder(of identity.Person) string {
	if of.Owner {
		return filepath.Join(s.dir, uploadGroup)
	}
	return filepath.Join(s.dir, digest("uploads of "+of.String()))
}

// Put stores a copy of content for a person, and returns its id, which works only for them. The same name and
// content are stored once, under one id.
func (s *Store) Put(of identity.Person, name string, content io.Reader) (id string, file channel.File, err error) {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q", name)
	partial, err := s.writePartial(s.uploadFolder(of), &s.quota, func(w io.Writer) (string, error) {
		_, err := io.Copy(io.MultiWriter(w, hash), content)
		return name, err
	})
	if err != nil {
		return "", file, err
	}
	id = strings.ToLower(base32.StdEncoding.EncodeToString(hash.Sum(nil)))[:26]
	file, err = s.commitAndShare(partial, filepath.Join(s.uploadFolder(of), id))
	return id, file, err
}

// Get returns a person's file by the id that Put gave it.
func (s *Store) Get(of identity.Person, id string) (channel.File, error) {
	if idPattern.MatchString(id) {
		if file, err := s.find(filepath.Join(s.uploadFolder(of), id)); !errors.Is(err, fs.ErrNotExist) {
			return file, err
		}
	}
	return channel.File{}, errs.Refuse(errs.ErrNotFound, "there is no file %.100q; an upload is kept for %d days", id, Retention/(24*time.Hour))
}

// writePartial writes one file into a new temporary folder under group, and returns that folder.
// With a nil quota, the file is not counted.
func (s *Store) writePartial(group string, quota *quota, write func(io.Writer) (name string, err error)) (partial string, err error) {
	if err := os.MkdirAll(group, 0o700); err != nil {
		return "", err
	}
	if partial, err = os.MkdirTemp(group, "partial-"); err != nil {
		return "", err
	}
	file, err := os.CreateTemp(partial, "")
	if err != nil {
		return "", errors.Join(err, os.Remove(partial))
	}
	limited := &limitedWriter{to: file, quota: quota}
	name, err := write(limited)
	if err == nil && limited.written == 0 {
		err = errs.Refuse(errs.ErrInvalid, "it is empty")
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = durable.Rename(file.Name(), filepath.Join(partial, safeName(name, sniff(file.Name()))))
	}
	if err != nil {
		s.remove(partial)
	}
	return partial, err
}

// commit gives a partial folder its final name. If that folder exists, it has the same file, and is renewed.
func (s *Store) commit(partial, folder string) (channel.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.remove(partial)
	if _, err := describe(folder); err == nil {
		if err := os.Chtimes(folder, time.Time{}, time.Now()); err != nil {
			return channel.File{}, err
		}
		return describe(folder)
	}
	_ = os.Remove(folder) // somebody may have deleted the file in it

	// The group's folder and the store's folder may be new, so their parents are synced too.
	if err := errors.Join(durable.Rename(partial, folder), durable.Sync(s.dir), durable.Sync(filepath.Dir(s.dir))); err != nil {
		return channel.File{}, err
	}
	return describe(folder)
}

// remove deletes a folder, and gives its file's size back to the quota.
func (s *Store) remove(folder string) {
	if file, err := stat(folder); os.RemoveAll(folder) == nil && err == nil {
		s.quota.release(file.Size())
	}
}

// stat returns the one file in a folder.
func stat(folder string) (fs.FileInfo, error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, fmt.Errorf("%s: %w", folder, fs.ErrNotExist)
	}
	return entries[0].Info()
}

// describe is like stat, and also detects the media type.
func describe(folder string) (channel.File, error) {
	info, err := stat(folder)
	if err != nil {
		return channel.File{}, err
	}
	path := filepath.Join(folder, info.Name())
	return channel.File{Name: info.Name(), MediaType: mediaType(info.Name(), sniff(path)), Path: path, Size: info.Size()}, nil
}
