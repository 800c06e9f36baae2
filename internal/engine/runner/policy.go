package runner

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
)

// A policy decides which of an agent's requests need no person.
type policy struct {
	effects   []agent.Effect
	commands  config.CommandRules
	dir       string
	protected []string
	// attached holds what people have sent for the agent to read.
	attached []string
}

type decision int

const (
	ask decision = iota
	grant
	refuse
)

// shellOperators can make one command line do more than its first words say.
const shellOperators = ";&|<>`$(){}\n\r"

func (p policy) decide(request agent.Permission) decision {
	if request.Command != "" && touches(p.commands.Deny, request.Command) {
		return refuse
	}
	if request.Effect == agent.Read && p.allAttached(request.Paths) {
		return grant
	}
	granted := slices.Contains(p.effects, request.Effect)
	switch request.Effect {
	case agent.Read, agent.Write:
		granted = granted && p.holdsAll(request.Paths)
	case agent.Command:
		granted = granted && p.allows(request.Command)
	}
	if granted {
		return grant
	}
	return ask
}

// allows applies the command patterns. With any pattern set, a line that they cannot be sure to see
// through is left to a person.
func (p policy) allows(command string) bool {
	rules := p.commands
	if len(rules.Allow)+len(rules.Ask)+len(rules.Deny) == 0 {
		return true
	}
	if command == "" || strings.ContainsAny(command, shellOperators) || touches(rules.Ask, command) {
		return false
	}
	return len(rules.Allow) == 0 || matchesAny(rules.Allow, command)
}

// touches reports whether the line, or any command in it, matches a pattern once its quotes are gone.
func touches(patterns []string, line string) bool {
	bare := strings.NewReplacer(`"`, "", `'`, "", `\`, "").Replace(line)
	commands := strings.FieldsFunc(bare, func(r rune) bool { return strings.ContainsRune(shellOperators, r) })
	return slices.ContainsFunc(append(commands, line), func(command string) bool { return matchesAny(patterns, command) })
}

// matchesAny compares word spacing aside. A star stands for any text, and a last " *" also for none.
func matchesAny(patterns []string, command string) bool {
	command = strings.Join(strings.Fields(command), " ")
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		pattern = strings.Join(strings.Fields(pattern), " ")
		return matches(pattern, command) || matches(strings.TrimSuffix(pattern, " *"), command)
	})
}

func matches(pattern, text string) bool {
	pieces := strings.Split(pattern, "*")
	if len(pieces) == 1 {
		return pattern == text
	}
	text, found := strings.CutPrefix(text, pieces[0])
	for _, piece := range pieces[1 : len(pieces)-1] {
		if found {
			_, text, found = strings.Cut(text, piece)
		}
	}
	return found && strings.HasSuffix(text, pieces[len(pieces)-1])
}

// holdsAll reports whether a request names files, and all are inside the agent's folder and none is
// Errand's own, wherever links may lead.
func (p policy) holdsAll(paths []string) bool {
	dir, ok := realPath(p.dir)
	for _, path := range paths {
		if !ok || strings.HasPrefix(path, "~") {
			return false
		}
		if !filepath.IsAbs(path) {
			path = p.dir + string(filepath.Separator) + path // Join would settle ".." before links
		}
		path, ok = realPath(path)
		ok = ok && inside(dir, path) && !slices.ContainsFunc(p.protected, func(own string) bool {
			own, _ = realPath(own)
			return inside(strings.ToLower(own), strings.ToLower(path)) // some file systems ignore case
		})
	}
	return ok && len(paths) > 0
}

func (p policy) allAttached(paths []string) bool {
	return len(paths) > 0 && !slices.ContainsFunc(paths, func(path string) bool {
		path, ok := realPath(path)
		return !ok || !slices.ContainsFunc(p.attached, func(attached string) bool {
			attached, ok := realPath(attached)
			return ok && inside(attached, path)
		})
	})
}

// realPath resolves the links in a path whose last elements may not exist yet.
func realPath(path string) (resolved string, ok bool) {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved, true
	}
	parent, name := filepath.Split(strings.TrimRight(filepath.FromSlash(path), string(filepath.Separator)))
	if _, err := os.Lstat(path); err == nil || name == ".." || parent == "" {
		return path, false // a link to nowhere, or a way back out of a folder that is not there
	}
	parent, ok = realPath(parent)
	return filepath.Join(parent, name), ok
}

func inside(dir, path string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// likeness names what "allow for the run" extends to: the same effect anywhere in the agent's
// folder, and otherwise only this very request.
func (p policy) likeness(request agent.Permission) string {
	effect := string(request.Effect)
	switch {
	case request.Command != "":
		return effect + " " + p.dir + ": " + request.Command
	case request.Effect != agent.Read && request.Effect != agent.Write || len(request.Paths) == 0:
		return effect + " " + request.Title + " " + request.Input
	case p.holdsAll(request.Paths):
		return effect + " in " + p.dir
	}
	return effect + " " + p.dir + ": " + strings.Join(request.Paths, "\n")
}
