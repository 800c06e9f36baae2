package config

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"unicode"

	"errand/internal/config/yamlfile"
)

// resolvePath makes the path in field absolute. An empty path stays empty.
func (d *decoder) resolvePath(name string, field *string) {
	if n := d.fieldNodes[field]; n != nil && n.Kind == yamlfile.Null && n.Text == "~" {
		d.failValue(n, `to YAML a bare ~ means no value; write "~" for the home directory, or leave %s out`, name)
	}
	if strings.ContainsFunc(*field, unicode.IsControl) {
		d.failField(field, `%s has a control character, as \t or \n makes in double quotes; put the path in single quotes`, name)
	}
	if *field == "" {
		return
	}
	var err error
	if *field, err = absolutePath(d.workspace, *field); err != nil {
		d.failField(field, "%s: %v", name, err)
	}
}

// absolutePath expands a leading ~, and resolves a relative path against the workspace.
func absolutePath(workspace, path string) (string, error) {
	rest, hasTilde := strings.CutPrefix(path, "~")
	switch {
	case hasTilde && rest != "" && !os.IsPathSeparator(rest[0]):
		return "", errors.New("~ stands only for your own home directory, as in ~/work; write the full path")
	case hasTilde:
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("expand ~: %w", err)
		}
		return filepath.Join(home, rest), nil
	case filepath.IsAbs(path):
		return filepath.Clean(path), nil
	}
	return filepath.Join(workspace, path), nil
}

// defaultDataDir returns a data directory that is unique to the workspace. It resolves symlinks, so every path to
// the workspace gives the same directory.
func defaultDataDir(workspace string) (string, error) {
	state, err := stateHome()
	if err != nil {
		return "", err
	}
	if workspace, err = filepath.EvalSymlinks(workspace); err != nil {
		return "", err
	}
	name := filepath.Base(workspace)
	if os.IsPathSeparator(name[0]) {
		name = "root"
	}
	sum := sha256.Sum256([]byte(workspace))
	return filepath.Join(state, "errand", fmt.Sprintf("%s-%x", name, sum[:4])), nil
}

func stateHome() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	if runtime.GOOS == "windows" {
		return os.UserCacheDir() // %LocalAppData%
	}
	return absolutePath("", "~/.local/state")
}

// resolveResources makes folder paths absolute, and records all other values as secrets. The config does not state
// a resource's kind. So a value counts as a folder if that folder exists, or if it is written like a path.
func (d *decoder) resolveResources(resources map[string]string) {
	for name, value := range resources {
		raw := d.root.Get("resources").Get(name).Text
		isPath := filepath.IsAbs(raw) || strings.HasPrefix(raw, "~/") || strings.HasPrefix(raw, "./") || strings.HasPrefix(raw, "../")
		path, err := absolutePath(d.workspace, value)
		if info, statErr := os.Stat(path); value != "" && err == nil && (isPath || statErr == nil && info.IsDir()) {
			resources[name] = path
		} else {
			d.secrets.add(value)
		}
	}
}
