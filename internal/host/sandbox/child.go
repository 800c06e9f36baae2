package sandbox

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"errand/internal/host/sandbox/helper"
)

// A Child is the sandbox of one process. A nil Child is that of an unconfined process.
type Child struct {
	policy *Policy
	// cleanups run in reverse order.
	cleanups []func()
	platformChild
}

// Wrap changes cmd so that it starts inside the sandbox. temp is the process's private temporary folder.
// After cmd has started, call Started. In any case, call Close when no process is left.
func (p *Policy) Wrap(cmd *exec.Cmd, temp string) (_ *Child, err error) {
	if p == nil {
		return nil, nil
	}
	child := &Child{policy: p}
	defer func() {
		if err != nil {
			child.Close()
		}
	}()
	env := parseEnv(cmd.Env)
	view, err := p.view(cmd.Path, temp, env)
	if err != nil {
		return nil, err
	}
	if err := p.checkSupport(view.rules); err != nil {
		return nil, err
	}
	if err := p.prepareHome(view); err != nil {
		return nil, fmt.Errorf("prepare its private home: %w", err)
	}
	child.onClose(func() { saveLogins(view) })
	if view.dir != "" {
		unguard, err := p.manager.guards.add(p, view)
		if err != nil {
			return nil, fmt.Errorf("check its folder: %w", err)
		}
		child.onClose(unguard)
	}

	env["HOME"] = view.home
	for variable := range p.preset.Folders {
		delete(env, variable) // the private home links to these folders
	}
	if p.manager.support().tier == Landlock {
		// Landlock could allow a new pseudo-terminal only together with all of the user's terminals.
		maps.Copy(env, p.preset.NoTerminalEnv)
	}
	if view.accessTo(realPath(env["SSH_AUTH_SOCK"])) != helper.Write {
		delete(env, "SSH_AUTH_SOCK")
	}
	cmd.Dir = realPath(cmp.Or(cmd.Dir, temp))
	if view.accessTo(cmd.Dir) == helper.Hide && !slices.Contains(p.read, cmd.Dir) {
		cmd.Dir = view.home
	}
	return child, child.wrap(cmd, view, env)
}

func (c *Child) onClose(cleanup func()) { c.cleanups = append(c.cleanups, cleanup) }

// Close frees what the sandbox holds, and checks the folder for planted files.
func (c *Child) Close() {
	if c == nil {
		return
	}
	for _, cleanup := range slices.Backward(c.cleanups) {
		cleanup()
	}
}

// An environment holds a child's variables by name.
type environment map[string]string

func parseEnv(entries []string) environment {
	env := environment{}
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

func (env environment) list() (entries []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		entries = append(entries, name+"="+env[name])
	}
	return entries
}

// userHome returns the home folder that a child would have outside the sandbox.
func userHome(env environment) string {
	home, _ := os.UserHomeDir() // without one, nothing is linked into the private home
	return cmp.Or(env["HOME"], home)
}
