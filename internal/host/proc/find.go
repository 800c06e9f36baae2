package proc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
)

// Find returns the full path of the program that a child would run with this working folder and this
// Spec.Env. It skips relative folders in PATH, so that a file written by an agent cannot replace a command.
// If a bare name is not in PATH, the error is exec.ErrNotFound.
func Find(name, dir string, env map[string]string) (string, error) {
	return findProgram(name, dir, buildEnv(env)["PATH"])
}

func findProgram(name, dir, path string) (string, error) {
	if dir != "" {
		// Without this check, the system's error would say that the program is missing.
		if _, err := os.Stat(dir); err != nil {
			return "", fmt.Errorf("use its working folder: %w", err)
		}
	}
	if filepath.Base(name) != name {
		return checkProgram(name, dir)
	}
	for _, folder := range filepath.SplitList(path) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return program, nil
		}
	}
	return "", fmt.Errorf("%w (%s); install it, or give its full path", exec.ErrNotFound, path)
}

func checkProgram(name, dir string) (string, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(dir, name)
	}
	name, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	program, err := exec.LookPath(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%w; install the program, or correct its path", fs.ErrNotExist)
	case errors.Is(err, fs.ErrPermission):
		return "", fmt.Errorf("%w; make the file executable", fs.ErrPermission)
	}
	return program, err
}
