package sandbox

import (
	"iter"
	"os"
	"path/filepath"
	"strings"
)

// contains reports whether path is dir or is below it. Both must be clean and absolute.
func contains(dir, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(dir, string(filepath.Separator)))
	return dir != "" && found && (rest == "" || os.IsPathSeparator(rest[0]))
}

// realPath follows the links in a path whose last elements may not exist.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil && path != "" {
		return resolved
	}
	if parent := filepath.Dir(path); filepath.IsAbs(path) && parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// ancestors yields a path, and then each folder above it.
func ancestors(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && filepath.Dir(path) != path {
			path = filepath.Dir(path)
		}
	}
}
