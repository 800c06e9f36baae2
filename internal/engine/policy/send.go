package policy

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"errand/internal/agent"
	"errand/internal/storage/backup"
	"errand/internal/storage/store"
)

var (
	errNotReadable = errors.New("it is not among the files that the agent may read")
	errHidden      = errors.New("it is hidden, or is in a hidden folder; copy it to a visible place first")
	errOwnData     = errors.New("it is a backup or a copy of Errand's data")
	errNoFile      = errors.New("there is no such file")
)

// OpenToSend opens a file that the agent wants to send to its chat. Anybody in the chat can make an
// agent name a path, so the rules are stricter than those for reading: hidden files and backups are
// refused. The errors are written for the chat, and hold no path.
func (p Policy) OpenToSend(path string) (*os.File, error) {
	if p.Decide(agent.Permission{Effect: agent.Read, Paths: []string{path}}) != Allow {
		return nil, errNotReadable
	}
	// Resolve the path once, and check that result again: a link may change at any moment.
	path, ok := p.resolve(path)
	if !ok || p.Decide(agent.Permission{Effect: agent.Read, Paths: []string{path}}) != Allow {
		return nil, errNotReadable
	}
	dir, _ := realPath(p.Dir)
	if root, found := p.attachmentRoot(path); found {
		dir = filepath.Dir(root)
	}
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return nil, errNotReadable
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, errNoFile
	}
	return openVisible(root, strings.Split(relative, string(filepath.Separator)))
}

// openVisible opens one path element at a time, and follows no link. It closes root.
func openVisible(root *os.Root, names []string) (*os.File, error) {
	defer root.Close()
	name := names[0]
	if strings.HasPrefix(name, ".") {
		return nil, errHidden
	}
	if _, err := root.Lstat(store.FileName); err == nil {
		return nil, errOwnData
	}
	listed, err := root.Lstat(name)
	if err != nil {
		return nil, errNoFile
	}

	if len(names) > 1 {
		child, err := root.OpenRoot(name)
		if err != nil {
			return nil, errNoFile
		}
		if opened, err := child.Stat("."); err != nil || !os.SameFile(listed, opened) {
			child.Close()
			return nil, errNoFile
		}
		return openVisible(child, names[1:])
	}

	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a named pipe must not block
	if err != nil {
		return nil, errors.New("it cannot be read")
	}
	switch opened, statErr := file.Stat(); {
	case statErr != nil || !opened.Mode().IsRegular() || !os.SameFile(listed, opened):
		err = errNoFile
	case backup.IsArchive(file, opened.Size()):
		err = errOwnData
	default:
		return file, nil
	}
	file.Close()
	return nil, err
}
