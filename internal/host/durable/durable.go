// Package durable changes files so that a change that has returned survives a power failure.
//
// A file's name is stored in its folder, so the folder must be synced as well as the file.
package durable

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// syncFile is a variable so that tests can see what is synced.
var syncFile = (*os.File).Sync

// WriteFile replaces the file at path atomically: after a crash, the file has its old content or
// the new content. The file gets exactly perm, whatever the umask. A symbolic link is replaced, not followed.
func WriteFile(path string, data []byte, perm fs.FileMode) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".saving-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err = errors.Join(err, temp.Chmod(perm), syncFile(temp), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	return Sync(filepath.Dir(path))
}

// Rename syncs the file or folder at oldPath, renames it, and syncs the folders that changed.
// It does not sync the files inside a folder.
func Rename(oldPath, newPath string) error {
	if err := Sync(oldPath); err != nil {
		return err
	}
	if err := os.Rename(oldPath, newPath); err != nil {
		return err
	}
	from, to := filepath.Dir(oldPath), filepath.Dir(newPath)
	if from == to {
		return Sync(to)
	}
	return errors.Join(Sync(to), Sync(from))
}

// Sync writes a file's content, or a folder's list of names, to the disk. Call it on a folder
// after you create or remove something in that folder.
func Sync(path string) error {
	flag := os.O_RDONLY
	if runtime.GOOS == "windows" {
		// Windows syncs only what is open for writing, and Go cannot open a folder for writing.
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			return err
		}
		flag = os.O_WRONLY
	}
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	err = syncFile(file)
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil // Some network and FUSE file systems cannot sync a folder.
	}
	return err
}
