package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/host/durable"
)

// The Manager's directory has an entry for each folder that a confined child has been able to write.
// The entry holds recordFile, which names the folder, and the private homes of those children.
const recordFile = "folder"

func (m *Manager) entry(folder string) string {
	return filepath.Join(m.dir, fmt.Sprintf("%.8x", sha256.Sum256([]byte(folder))))
}

// record notes for good that a confined child can write a folder, which must be a real path.
func (m *Manager) record(folder string) error {
	if m.isRecorded(folder) {
		return nil
	}
	file := filepath.Join(m.entry(folder), recordFile)
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	return errors.Join(durable.WriteFile(file, []byte(folder), 0o600), durable.Sync(m.dir))
}

// isAgentFolder reports whether an agent can write the folder with this real path, or could earlier.
func (m *Manager) isAgentFolder(folder string) bool {
	return m.isRecorded(folder) && folder != "" || slices.Contains(m.state.Load().writable, folder)
}

func (m *Manager) isRecorded(folder string) bool {
	_, err := os.Stat(filepath.Join(m.entry(folder), recordFile))
	return err == nil
}

// agentFolder returns the innermost folder that holds a path and that an agent can write, or "". For a
// link, the folder that holds the link counts too.
func (m *Manager) agentFolder(path string) string {
	for dir := range ancestors(realPath(path)) {
		if m.isAgentFolder(dir) {
			return dir
		}
	}
	if path == realPath(path) {
		return ""
	}
	for dir := range ancestors(filepath.Dir(path)) {
		if dir = realPath(dir); m.isAgentFolder(dir) {
			return dir
		}
	}
	return ""
}

// resolve returns the real path of an existing path. It fails if a link inside an agent's folder leads
// out of that folder, because the agent may have made the link.
func (m *Manager) resolve(path string) (string, error) {
	target, err := filepath.EvalSymlinks(path)
	if err != nil || target == path {
		return target, err
	}
	for dir := range ancestors(filepath.Dir(path)) {
		if dir = realPath(dir); !contains(dir, target) && m.isAgentFolder(dir) {
			return "", &RefusedError{fmt.Sprintf("%s is a link that leads out of %s, where an agent could have made it; if you mean %s, name that path", path, dir, target)}
		}
	}
	return target, nil
}

// Prune removes the private homes whose folder is gone, or that have not been used for the retention
// time. A retention of zero keeps the latter. It returns how many homes it removed.
func (m *Manager) Prune(retention time.Duration) (removed int, err error) {
	records, _ := filepath.Glob(filepath.Join(m.dir, "*", recordFile)) // the pattern is valid
	for _, record := range records {
		folder, readErr := os.ReadFile(record)
		_, statErr := os.Lstat(string(folder))
		gone := readErr == nil && len(folder) > 0 && errors.Is(statErr, fs.ErrNotExist)
		entries, _ := os.ReadDir(filepath.Dir(record))
		for _, entry := range entries {
			info, infoErr := entry.Info()
			if infoErr == nil && entry.IsDir() && (gone || retention > 0 && time.Since(info.ModTime()) > retention) {
				err = errors.Join(err, RemoveAll(filepath.Join(filepath.Dir(record), entry.Name())))
				removed++
			}
		}
		if gone {
			err = errors.Join(err, os.RemoveAll(filepath.Dir(record)))
		}
	}
	return removed, err
}

// RemoveAll removes a folder that a child has written, with any read-only folders in it, such as Go's module cache.
func RemoveAll(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	_ = fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = root.Chmod(path, 0o700) // RemoveAll reports what this misses
		}
		return nil
	})
	return errors.Join(root.Close(), os.RemoveAll(dir))
}
