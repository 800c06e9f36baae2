package sandbox

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"errand/internal/host/keeper"
	"errand/internal/host/sandbox/helper"
)

// A Child is the sandbox of one process. A nil Child is that of an unconfined process.
type Child struct {
	manager *Manager
	state   childState
	// cleanups run in reverse order.
	cleanups []func()
}

// A childState is what must be watched while a child runs, and tidied after it. The next release reads it too.
type childState struct {
	// Dir is the real path of the writable folder, or "". Guard is set if Dir is.
	Dir   string      `json:"dir"`
	Guard *guardState `json:"guard"`
	Home  string      `json:"home"`
	// Logins holds the user's login files, by their paths in Home.
	Logins map[string]string `json:"logins"`
	// Reserved holds the rules that need a placeholder.
	Reserved []helper.Rule `json:"reserved"`
}

// Wrap changes cmd so that it starts inside the sandbox. temp is the process's private temporary folder.
// Call Close when no process is left.
func (p *Policy) Wrap(cmd *keeper.Command, temp string) (_ *Child, err error) {
	if p == nil {
		return nil, nil
	}
	child := &Child{manager: p.manager}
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
	child.state = childState{Dir: view.dir, Home: view.home, Logins: view.logins}
	child.state.Reserved = slices.DeleteFunc(slices.Clone(view.rules), func(rule helper.Rule) bool { return !rule.Reserved })
	if view.dir != "" {
		child.state.Guard = p.newGuardState(view)
	}
	if err := child.watch(); err != nil {
		return nil, err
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
	err = child.wrap(cmd, p, view, env)
	if p.hasNoProxy {
		cmd.Proxy = nil
	}
	return child, err
}

// watch guards the child's folder, and prepares what Close must do.
func (c *Child) watch() error {
	c.onClose(c.manager.useHome(c.state.Home))
	c.onClose(func() { saveLogins(c.state.Home, c.state.Logins) })
	if c.state.Guard != nil {
		unguard, err := c.manager.guards.add(c.state.Dir, c.state.Guard, c.manager.log)
		if err != nil {
			return fmt.Errorf("check its folder: %w", err)
		}
		c.onClose(unguard)
	}
	if err := c.reserve(c.state.Reserved); err != nil {
		return fmt.Errorf("keep it from creating Errand's config: %w", err)
	}
	return nil
}

// State returns what Manager.Restore needs.
func (c *Child) State() json.RawMessage {
	if c == nil {
		return nil
	}
	state, _ := json.Marshal(c.state) // a childState always encodes
	return state
}

// Restore takes over the sandbox of a child that an earlier Errand started. Call it before any new child starts,
// so that a file which was planted meanwhile is not taken for the owner's.
func (m *Manager) Restore(state json.RawMessage) *Child {
	child := &Child{manager: m}
	if state == nil {
		return nil
	}
	if err := cmp.Or(json.Unmarshal(state, &child.state), child.watch()); err != nil {
		m.log.Warn("cannot watch the folder of a process that went on during the restart", "folder", child.state.Dir, "error", err)
	}
	return child
}

// Note keeps a text from the child's proxy for the next trace of a run in its folder.
func (c *Child) Note(text string) {
	if c != nil {
		c.manager.guards.note(c.state.Dir, text)
	}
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
