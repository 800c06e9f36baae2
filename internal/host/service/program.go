package service

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
)

// ProgramPath returns the absolute path of the running program. If the program was started through a symbolic
// link, it returns the link, because package managers keep links stable across upgrades.
func ProgramPath() (string, error) {
	actual, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("find this program's file: %w", err)
	}
	return stablePath(actual, os.Args[0])
}

func stablePath(actual, calledAs string) (string, error) {
	// `go run` starts a binary from a temporary folder the first time, and from the build cache after that.
	if regexp.MustCompile(`/go-build\d+/b\d+/exe/[^/]+$|/[0-9a-f]{64}-d/[^/]+$`).MatchString(filepath.ToSlash(actual)) {
		return "", errors.New("this binary was made by `go run`, and will be deleted; run `go install .` in the checkout, then `errand service install` with the binary that it installs")
	}
	if called, err := exec.LookPath(calledAs); err == nil && sameFile(called, actual) {
		return filepath.Abs(called)
	}
	return actual, nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
