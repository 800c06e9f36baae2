package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// toolchainFiles are under the home folder. Toolchains need them, and PATH does not lead to them. Files
// that often hold tokens, such as .npmrc, are not among them.
var toolchainFiles = []string{
	".rustup/toolchains", ".rustup/settings.toml", // rustup creates its other folders in the private home
	".cargo/config.toml", ".config/go/env", ".volta/tools", ".tool-versions", ".config/mise", ".local/lib", ".local/share/uv/python",
}

// toolchainLifetime is how long the result of a search of PATH is used.
const toolchainLifetime = time.Minute

// A toolchainCache remembers the installations that each PATH leads to.
type toolchainCache struct {
	mu      sync.Mutex
	paths   map[[2]string][]string
	created time.Time
}

// find returns the folders on a PATH that are outside the system, and the installations of their programs.
func (c *toolchainCache) find(m *Manager, pathList, home string) []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.created) > toolchainLifetime {
		c.paths, c.created = map[[2]string][]string{}, time.Now()
	}
	key := [2]string{pathList, home}
	if found, known := c.paths[key]; known {
		return found
	}

	var found []string
	workspace := m.state.Load().config.Workspace
	for _, name := range toolchainFiles {
		found = append(found, filepath.Join(home, name))
	}
	for _, dir := range filepath.SplitList(pathList) {
		dir = filepath.Clean(dir)
		if !filepath.IsAbs(dir) || isSystem(dir) || isTooWide(dir, home, workspace) || m.agentFolder(dir) != "" {
			continue
		}
		found = append(found, installation(filepath.Join(dir, "program"), home, workspace))
		entries, _ := os.ReadDir(dir) // PATH often names missing folders
		for _, entry := range entries {
			if entry.Type()&fs.ModeSymlink != 0 {
				found = append(found, installation(realPath(filepath.Join(dir, entry.Name())), home, workspace))
			}
		}
	}
	found = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(found))), func(path string) bool {
		_, err := os.Stat(path)
		return err != nil || isSystem(path)
	})
	c.paths[key] = found
	return found
}

// installation returns the path that a program needs: its whole package tree or prefix if it has one,
// and otherwise its folder. It never returns a folder that holds much else, such as the home folder.
func installation(program, home, workspace string) string {
	dir := filepath.Dir(program)
	root := dir
	if before, _, found := strings.Cut(program, "/node_modules/"); found {
		root = before + "/node_modules"
	} else if name := filepath.Base(dir); name == "shims" || (name == "bin" || name == "sbin") && isPrefix(filepath.Dir(dir)) {
		root = filepath.Dir(dir)
	}
	for _, candidate := range []string{root, dir} {
		if !isTooWide(candidate, home, workspace) {
			return candidate
		}
	}
	return program
}

// isPrefix reports whether the parent of a bin folder is an installation. ~/.cargo and ~/go are not:
// they hold credentials and sources.
func isPrefix(dir string) bool {
	return slices.ContainsFunc([]string{"lib", "libexec", "pkg/tool"}, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

// isTooWide reports whether a folder holds the user's other files, or is the workspace.
func isTooWide(dir, home, workspace string) bool {
	return slices.ContainsFunc([]string{
		filepath.Join(home, ".local", "share"), filepath.Join(home, ".config"), filepath.Join(home, ".cache"),
		filepath.Join(home, "Downloads"), filepath.Join(home, "Desktop"), filepath.Join(home, "Documents"), workspace, os.TempDir(), "/tmp", "/var", "/srv",
	}, func(wide string) bool { return contains(dir, wide) || contains(dir, realPath(wide)) })
}

func isSystem(path string) bool {
	return slices.ContainsFunc(systemPaths, func(system string) bool { return contains(system, path) })
}
