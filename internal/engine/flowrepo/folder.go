package flowrepo

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/host/durable"
	"errand/internal/text/decode"
)

// A Folder reads and writes a workspace's drafts: the files flows/NAME.yaml. It is safe for concurrent use.
type Folder struct {
	dir string
	mu  sync.Mutex
}

// NewFolder returns the Folder of a workspace.
func NewFolder(workspace string) *Folder { return &Folder{dir: filepath.Join(workspace, "flows")} }

// A Draft is a file in a Folder.
type Draft struct {
	Name, Path string
	// Source is the file's text, with LF line endings. Revision is a hash of the file's bytes.
	Source, Revision string
	Modified         time.Time
	// Flow is the name under which the draft is published. Problem says why a file cannot be a draft.
	Flow, Problem string
}

// List returns the drafts, without their Source and Revision.
func (f *Folder) List() (drafts []Draft, err error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, isYAML := strings.CutSuffix(entry.Name(), ".yaml")
		if info, err := os.Stat(f.path(name)); isYAML && config.ValidName(name) && err == nil && info.Mode().IsRegular() {
			drafts = append(drafts, Draft{Name: name, Path: f.path(name), Modified: info.ModTime()})
		}
	}
	return drafts, err
}

// ListIgnored returns the YAML files that List leaves out because of their names, each with its Problem.
func (f *Folder) ListIgnored() (files []Draft, err error) {
	entries, err := os.ReadDir(f.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		name, ext := entry.Name(), filepath.Ext(entry.Name())
		file := Draft{Name: name, Path: filepath.Join(f.dir, name)}
		switch {
		case entry.IsDir() || strings.HasPrefix(name, ".") || !strings.EqualFold(ext, ".yaml") && !strings.EqualFold(ext, ".yml"):
			continue
		case !config.ValidName(strings.TrimSuffix(name, ext)):
			file.Problem = fmt.Sprintf("its name must be 1 to %d letters, digits, - and _, and end in .yaml", config.MaxNameLength)
		case ext != ".yaml":
			file.Problem = "its name must end in .yaml"
		default:
			continue
		}
		files = append(files, file)
	}
	return files, err
}

// FlowName returns the name under which a draft is published: its name key, or else the name of its file.
func (f *Folder) FlowName(draft string) string {
	data, _ := yamlfile.ReadFile(f.path(draft)) // A file that cannot be read or parsed has no name key.
	root, _ := yamlfile.Parse(draft, data)
	return cmp.Or(root.TextOf("name"), draft)
}

func (f *Folder) path(name string) string { return filepath.Join(f.dir, name+".yaml") }

// Read returns the named draft, or errs.ErrNotFound.
func (f *Folder) Read(name string) (Draft, error) {
	draft, data, err := f.read(name)
	if err != nil {
		return draft, err
	}
	if draft.Source, err = yamlfile.DecodeText(data); err != nil {
		_, faults := yamlfile.Parse(draft.Path, data)
		return draft, faults.Err()
	}
	return draft, nil
}

func (f *Folder) read(name string) (draft Draft, data []byte, err error) {
	if !config.ValidName(name) {
		return draft, nil, errs.Refuse(errs.ErrInvalid, "a draft's name must be 1 to %d letters, digits, - and _", config.MaxNameLength)
	}
	draft = Draft{Name: name, Path: f.path(name)}
	info, err := os.Stat(draft.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return draft, nil, errs.Refuse(errs.ErrNotFound, "there is no draft %s", draft.Path)
	}
	if err == nil {
		data, err = yamlfile.ReadFile(draft.Path)
		draft.Modified, draft.Revision = info.ModTime(), fmt.Sprintf("%.12x", sha256.Sum256(data))
	}
	return draft, data, err
}

// Save replaces a draft if the file still has the given revision, or creates one if revision is empty. It
// keeps the file's mode, CRLF line endings and UTF-8 byte order mark. A flow with faults can be saved.
func (f *Folder) Save(name, source, revision string) (Draft, error) {
	if _, err := yamlfile.DecodeText([]byte(source)); err != nil {
		return Draft{}, errs.Refuse(errs.ErrInvalid, "the text cannot be saved as a flow: %v", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	path, old, err := f.checkRevision(name, revision)
	if err != nil {
		return Draft{}, err
	}
	if err := replaceFile(path, decode.Like(old, source)); err != nil {
		return Draft{}, fmt.Errorf("save the draft: %w", err)
	}
	return f.Read(name)
}

// Remove deletes a draft if the file still has the given revision.
func (f *Folder) Remove(name, revision string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, _, err := f.read(name); err != nil {
		return err
	}
	path, _, err := f.checkRevision(name, revision)
	if err != nil {
		return err
	}
	if err := os.Remove(path); err != nil {
		return err
	}
	return durable.Sync(f.dir)
}

// checkRevision reads a draft, and returns errs.ErrConflict if it does not have the given revision.
func (f *Folder) checkRevision(name, revision string) (path string, data []byte, err error) {
	current, data, err := f.read(name)
	switch {
	case err != nil && !errors.Is(err, errs.ErrNotFound):
		return "", nil, err
	case current.Revision == revision:
		return current.Path, data, nil
	case revision == "":
		return "", nil, errs.Refuse(errs.ErrConflict, "%s is already there; choose another name", current.Path)
	}
	return "", nil, errs.Refuse(errs.ErrConflict, "%s has changed since it was read; read it again, and make the change anew", current.Path)
}

// replaceFile writes a file durably. It keeps the mode of an existing file, and writes through a symbolic link.
func replaceFile(path string, content []byte) error {
	mode := fs.FileMode(0o644)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		if info, err := os.Stat(target); err == nil {
			path, mode = target, info.Mode().Perm()
		}
	}
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if err := durable.Sync(filepath.Dir(dir)); err != nil { // The folder may be new.
		return err
	}
	return durable.WriteFile(path, content, mode)
}
