package cli

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"errand/internal/host/durable"
)

// createFile creates a file that only its owner can read. The file appears complete or not at all.
// If path exists, the error is fs.ErrExist.
func createFile(path string, write func(io.Writer) error) error {
	if exists(path) {
		return fs.ErrExist
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".errand-partial-")
	if err != nil {
		return usagef("cannot write to the folder of %s: %v", path, errors.Unwrap(err))
	}
	defer os.Remove(temp.Name())
	if err := errors.Join(write(temp), temp.Close()); err != nil {
		return err
	}
	if exists(path) { // Another program created it during a long write.
		return fs.ErrExist
	}
	return durable.Rename(temp.Name(), path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// isInside reports whether path is the folder dir or is below it, after following symbolic links.
// The path does not have to exist.
func isInside(path, dir string) bool {
	for !exists(path) && path != filepath.Dir(path) {
		path = filepath.Dir(path)
	}
	path, pathErr := filepath.EvalSymlinks(path)
	dir, dirErr := filepath.EvalSymlinks(dir)
	relative, err := filepath.Rel(dir, path)
	return errors.Join(pathErr, dirErr, err) == nil && filepath.IsLocal(relative)
}
