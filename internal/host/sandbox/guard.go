package sandbox

import (
	"bytes"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"errand/internal/host/sandbox/helper"
)

// Some files in a working folder make a program outside the sandbox run commands: git's hooks and config,
// an agent's project settings, and Errand's config. Namespaces lock those that exist. A mount cannot stop
// a new file, and Landlock cannot lock any, so a guard also checks them after each turn and step, and
// renames what has appeared.

const (
	// blockedSuffix is added to the name of a planted file. Nothing is deleted, since the owner may have made it.
	blockedSuffix = ".blocked"
	// maxGuardedSize is how much of a guarded file is compared, in bytes. A larger file counts as planted if it changes.
	maxGuardedSize = 1 << 20
	// maxNotes is how many notes wait for one folder's next turn.
	maxNotes = 20
)

// guardedFiles are patterns, relative to the folder. The presets add their own.
var guardedFiles = []string{".git/hooks/*", ".git/config", ".git/config.worktree", ".git/commondir", "errand.yaml", "errand.yml", ".envrc"}

// harmlessGitConfig matches the lines that git init, clone, branch and push write, none of which runs a command.
var harmlessGitConfig = regexp.MustCompile(`(?im)^[ \t]*(\[(core|user|init|pull|push|(branch|remote) "[^"\\\n]*")\]|` +
	`(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|` +
	`name|email|defaultbranch|rebase|remote|merge|fetch|url|tagopt)[ \t]*=[^\\\n]*)?[ \t\r]*$\n?`)

// localRemote matches a remote on this machine. A push to it runs that repository's hooks.
var localRemote = regexp.MustCompile(`(?im)^[ \t]*url[ \t]*=[ \t"]*(file:.*|[^:\n]*(/.*)?)$`)

// runsCommands matches the keys with which agents' settings run something, and escapes that could spell them.
var runsCommands = regexp.MustCompile(`(?i)hook|command|mcp|plugin|helper|refresh|export|env|notify|provider|formatter|lsp|\\u`)

func (m *Manager) guardedPatterns() []string {
	patterns := slices.Clone(guardedFiles)
	for _, preset := range m.presets {
		patterns = append(patterns, preset.State.ProjectSettings...)
	}
	return patterns
}

// lockedPaths lists the guarded files that exist in dir, and Errand's own program.
func (p *Policy) lockedPaths(dir string) (paths []string) {
	if program, err := os.Executable(); err == nil {
		paths = append(paths, program)
	}
	if dir == "" {
		return paths
	}
	if info, err := os.Lstat(filepath.Join(dir, ".git")); err == nil && !info.IsDir() {
		paths = append(paths, filepath.Join(dir, ".git"))
	}
	for _, pattern := range p.manager.guardedPatterns() {
		paths = append(paths, filepath.Join(dir, strings.TrimSuffix(pattern, "/*")))
	}
	return paths
}

// guards holds a guard for each folder that has a running child, by the folder's real path.
type guards struct {
	mu       sync.Mutex
	byFolder map[string]*guard
	notes    map[string][]string
}

// HasChildren reports whether a confined child is running in a folder.
func (m *Manager) HasChildren(dir string) bool {
	m.guards.mu.Lock()
	defer m.guards.mu.Unlock()
	return m.guards.byFolder[realPath(dir)] != nil
}

// A guard is shared by the children of one folder, so that none of them takes another's planted file for the original.
type guard struct {
	log      *slog.Logger
	children int

	mu   sync.Mutex
	root *os.Root
	guardState
}

// A guardState is all that a guard knows.
type guardState struct {
	Patterns []string `json:"patterns"`
	// Rules are the child's rules that are in effect.
	Rules []helper.Rule `json:"rules"`
	// Before holds the files as they were before any child ran. It is nil until a guard has read them.
	Before map[string]guardedFile `json:"before"`
}

type guardedFile struct {
	Mode    fs.FileMode `json:"mode"`
	Content []byte      `json:"content"` // for a link, its target
}

func (p *Policy) newGuardState(v *view) *guardState {
	s := &guardState{Patterns: p.manager.guardedPatterns()}
	if v.dir == realPath(p.state.config.Workspace) {
		// Errand loads .env once there is a config, and it follows a link among its drafts.
		s.Patterns = append(s.Patterns, ".env", "flows/*")
	}
	// A rule for a missing file has nothing to cover, so it cannot stop the child from creating that file.
	s.Rules = slices.DeleteFunc(slices.Clone(v.rules), func(rule helper.Rule) bool {
		if !contains(v.dir, rule.Path) && !contains(rule.Path, v.dir) {
			return true
		}
		_, err := os.Lstat(rule.Path)
		return err != nil && !rule.Reserved
	})
	return s
}

// locked reports whether the child cannot change a file, so that any change is the owner's.
func (g *guard) locked(name string) bool {
	return (&view{rules: g.Rules}).accessTo(filepath.Join(g.root.Name(), name)) != helper.Write
}

// add starts to guard a child's folder, and returns the function that ends that. It replaces state with
// a copy of the guard's own, which may be older.
func (all *guards) add(dir string, state *guardState, log *slog.Logger) (remove func(), err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	g := all.byFolder[dir]
	if g == nil {
		g = &guard{log: log, guardState: *state}
		if g.root, err = os.OpenRoot(dir); err != nil {
			return nil, err
		}
		if g.Before == nil {
			g.Before = g.snapshot()
		}
		if all.byFolder == nil {
			all.byFolder = map[string]*guard{}
		}
		all.byFolder[dir] = g
	}
	g.children++
	g.mu.Lock()
	*state = guardState{g.Patterns, g.Rules, maps.Clone(g.Before)}
	g.mu.Unlock()
	return func() {
		all.note(dir, g.inspect()...)
		all.mu.Lock()
		defer all.mu.Unlock()
		g.children--
		if g.children == 0 {
			delete(all.byFolder, dir)
			g.root.Close()
		}
	}, nil
}

// note keeps text for the next trace of a run in the folder.
func (all *guards) note(dir string, notes ...string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, note := range notes {
		if all.notes == nil {
			all.notes = map[string][]string{}
		}
		if len(all.notes[dir]) < maxNotes && !slices.Contains(all.notes[dir], note) {
			all.notes[dir] = append(all.notes[dir], note)
		}
	}
}

// inspect checks a folder if a child is still running there, and takes its notes.
func (all *guards) inspect(dir string) []string {
	dir = realPath(dir)
	all.mu.Lock()
	g := all.byFolder[dir]
	all.mu.Unlock()
	if g != nil {
		all.note(dir, g.inspect()...)
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	defer delete(all.notes, dir)
	return all.notes[dir]
}

// snapshot reads the guarded files. It includes whatever stands in the place of one of their folders,
// because a link there, or a .git file, would lead to files that the guard cannot see.
func (g *guard) snapshot() map[string]guardedFile {
	files, isDir := map[string]guardedFile{}, map[string]bool{".": true}
	var visit func(name string) bool
	visit = func(name string) bool {
		if known, visited := isDir[name]; visited || !visit(path.Dir(name)) {
			return known
		}
		info, err := g.root.Lstat(name)
		isDir[name] = err == nil && info.IsDir()
		switch {
		case err != nil || g.locked(name):
		case info.IsDir():
			// A child could close a folder to the guard, and leave its files usable.
			if info.Mode().Perm()&0o700 != 0o700 {
				_ = g.root.Chmod(name, info.Mode().Perm()|0o700)
			}
		case info.Mode()&fs.ModeSymlink != 0:
			target, _ := g.root.Readlink(name)
			files[name] = guardedFile{fs.ModeSymlink, []byte(target)}
		default:
			content, _ := readRegular(g.root, name, maxGuardedSize+1) // an unreadable file changes when it can be read
			files[name] = guardedFile{info.Mode(), content}
		}
		return isDir[name]
	}
	for _, pattern := range g.Patterns {
		if dir, all := strings.CutSuffix(pattern, "/*"); visit(dir) && all && !g.locked(dir) {
			entries, _ := fs.ReadDir(g.root.FS(), dir)
			for _, entry := range entries {
				if name := entry.Name(); !strings.HasSuffix(name, ".sample") && !strings.HasSuffix(name, blockedSuffix) {
					visit(dir + "/" + name)
				}
			}
		}
	}
	return files
}

// inspect renames each planted file, puts back what it replaced, and describes what it did.
func (g *guard) inspect() (notes []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, now := range g.snapshot() {
		before, existed := g.Before[name]
		if existed && before.Mode == now.Mode && bytes.Equal(before.Content, now.Content) {
			continue
		}
		if isHarmless(name, before, now) {
			g.Before[name] = now
			continue
		}
		blocked := g.blockedName(name)
		err := g.root.Rename(name, blocked)
		if err == nil && existed && before.Mode == fs.ModeSymlink {
			err = g.root.Symlink(string(before.Content), name)
		} else if err == nil && existed && len(before.Content) <= maxGuardedSize {
			err = g.root.WriteFile(name, before.Content, before.Mode.Perm())
		}
		note := fmt.Sprintf("%s was written while a sandbox could write there, and could run commands outside it; it is now %s, so review it and rename it back if it is yours", name, blocked)
		if err != nil {
			note = fmt.Sprintf("%s was written while a sandbox could write there, and could run commands outside it; review it now, because it could not be renamed: %v", name, err)
		}
		g.log.Warn(note, "folder", g.root.Name())
		notes = append(notes, note)
	}
	return notes
}

// blockedName returns an unused name for a planted file. An earlier blocked file may hold the owner's work.
func (g *guard) blockedName(name string) string {
	blocked := name + blockedSuffix
	for n := 2; ; n++ {
		if _, err := g.root.Lstat(blocked); err != nil {
			return blocked
		}
		blocked = fmt.Sprintf("%s.%d%s", name, n, blockedSuffix)
	}
}

// isHarmless reports whether a changed file runs no command that it did not run before.
func isHarmless(name string, before, now guardedFile) bool {
	oldText, newText := string(before.Content), string(now.Content)
	switch {
	case strings.HasPrefix(name, "flows/"): // Errand saves drafts there itself
		return now.Mode.IsRegular()
	case !now.Mode.IsRegular() || now.Mode.Perm()&0o400 == 0 || len(newText) > maxGuardedSize:
		return false
	case name == ".git/config" && oldText != "" && !slices.Equal(localRemote.FindAllString(newText, -1), localRemote.FindAllString(oldText, -1)):
		return false
	case name == ".git/config":
		return harmlessGitConfig.ReplaceAllString(newText, "") == harmlessGitConfig.ReplaceAllString(oldText, "")
	}
	return slices.Contains([]string{".json", ".jsonc", ".toml"}, path.Ext(name)) && !strings.HasPrefix(name, ".git/") && !runsCommands.MatchString(newText)
}
