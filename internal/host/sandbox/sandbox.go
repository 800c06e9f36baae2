// Package sandbox limits what a child process can reach.
//
// A Manager turns the config into a Policy for each agent, step and MCP server. Package proc asks the
// Policy to wrap a command. The Policy lists the paths that the child may use, gives it a private home,
// and enforces that with the strongest Tier that works on this machine.
package sandbox

import (
	"cmp"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"errand/internal/config"
)

// dirName is the folder, in the data directory, that holds the private homes.
const dirName = "sandboxes"

// A Manager makes policies. A nil Manager confines no agent and no step. It is safe for concurrent use after the first Configure.
type Manager struct {
	dir     string
	log     *slog.Logger
	presets map[string]config.Preset
	// support tries the tiers when the first child needs one.
	support func() support
	state   atomic.Pointer[state]

	toolchains  toolchainCache
	guards      guards
	gitIdentity func() string
}

// Options are the facts, besides the config, that policies depend on.
type Options struct {
	// Secrets are Errand's own files and folders, which no child may reach. They need not exist.
	Secrets []string
	// Agents names the agents that start processes on this machine.
	Agents []string
	// ToolsURL is the address of Errand's tools, which stay reachable from a private network.
	ToolsURL string
}

// state is the part of a Manager that changes with the config.
type state struct {
	Options
	config *config.Config
	// writable holds the real paths that the config lets an agent write.
	writable []string
	// templates are the agents' dir settings that have a folder for each conversation.
	templates []string
	// fingerprint is equal for two states that hide the same paths.
	fingerprint string
}

// New returns a Manager that keeps its files in the data directory.
func New(data string, presets map[string]config.Preset, log *slog.Logger) *Manager {
	m := &Manager{dir: filepath.Join(data, dirName), log: log, presets: presets, gitIdentity: sync.OnceValue(readGitIdentity)}
	m.support = sync.OnceValue(detectSupport)
	return m
}

// Configure applies a config to the children that start from now on.
func (m *Manager) Configure(c *config.Config, options Options) {
	s := &state{Options: options, config: c}
	for _, name := range slices.Sorted(slices.Values(options.Agents)) {
		a := c.Agents[name]
		folders := c.Sandbox.Merge(a.Sandbox).Write
		if strings.Contains(a.Dir, config.ConversationPlaceholder) {
			s.templates = append(s.templates, a.Dir)
		} else if c.File != "" { // without a file, the agents were only found on PATH, and may never be used
			folders = append(slices.Clip(folders), s.agentDir(name))
		}
		for _, folder := range folders {
			s.writable = append(s.writable, realPath(folder))
		}
	}
	s.fingerprint = fmt.Sprintf("%q", [][]string{s.Secrets, s.templates})
	m.state.Store(s)
}

// homeWorkDir is the default folder, in the user's home, of a confined agent whose workspace holds that home.
const homeWorkDir = "errand-work"

func (s *state) agentDir(name string) string {
	a, home := s.config.Agents[name], userHome(nil)
	if a.HasDir || s.config.Sandbox.Merge(a.Sandbox).Off || home == "" || !contains(realPath(a.Dir), realPath(home)) {
		return a.Dir
	}
	return filepath.Join(home, homeWorkDir)
}

// AgentDir returns the folder of an agent whose config gives dir. That is dir itself, unless the agent would get the
// user's whole home by default. Then AgentDir creates a folder for it.
func (m *Manager) AgentDir(name, dir string) string {
	if m == nil {
		return dir
	}
	s := m.state.Load()
	if !slices.Contains(s.Agents, name) || s.config.Agents[name].Dir != dir {
		return dir
	}
	own := s.agentDir(name)
	if own != dir {
		_ = os.MkdirAll(own, 0o700) // the caller reports a missing folder
	}
	return own
}

// HasAgent reports whether the config has an agent of that name which starts processes.
func (m *Manager) HasAgent(name string) bool {
	return m != nil && slices.Contains(m.state.Load().Agents, name)
}

// ForAgent returns the policy of an agent that starts processes in dir, or nil if its sandbox is off.
// step holds the settings of a flow's step, if any.
func (m *Manager) ForAgent(name, dir string, step *config.Sandbox) (*Policy, error) {
	if m == nil {
		return nil, nil
	}
	s := m.state.Load()
	a := s.config.Agents[name]
	if a == nil || !slices.Contains(s.Agents, name) { // A reload has removed it, and with it its sandbox.
		return nil, fmt.Errorf("errand.yaml no longer has the agent %s; choose another, or put it back", name)
	}
	p := Policy{title: "agent " + name, key: "agents." + name + ".sandbox", owner: "agent-" + name, dir: dir, preset: m.presetState(a)}
	return m.complete(p, s, new(s.config.Sandbox.Merge(a.Sandbox)).Merge(step))
}

// presetState returns the state of an agent's preset. An agent with no preset may still run the program
// of one, which then needs the same settings and login.
func (m *Manager) presetState(a *config.Agent) config.PresetState {
	if settings, ok := a.Settings.(config.ProgramNamer); ok && a.Preset == "" {
		for _, preset := range m.presets {
			if slices.Contains(preset.State.Programs, settings.ProgramName()) {
				return preset.State
			}
		}
	}
	return m.presets[a.Preset].State
}

// AgentSettings returns the files and folders, in the user's home, from which an agent reads its own settings.
func (m *Manager) AgentSettings(a *config.Agent) (paths []string) {
	program, runsProgram := a.Settings.(config.ProgramNamer)
	if m == nil || !runsProgram {
		return nil
	}
	preset := m.presetState(a)
	for _, relative := range preset.Settings {
		paths = append(paths, presetPath(preset, environment(program.ProgramEnv()), relative))
	}
	return paths
}

// ForStep returns the policy of a command that runs program in dir. It returns nil if no agent can have
// touched either of them, unless the step has settings of its own.
func (m *Manager) ForStep(dir, program string, own *config.Sandbox) (*Policy, error) {
	if m == nil {
		return nil, nil
	}
	s := m.state.Load()
	settings := s.config.Sandbox.Merge(own)
	if settings.Off {
		return nil, nil
	}
	dir = filepath.Clean(dir)
	realDir, err := m.resolve(dir)
	if err != nil {
		return nil, err
	}
	if filepath.Base(program) != program && !filepath.IsAbs(program) {
		program = filepath.Join(dir, program)
	}
	p := Policy{title: "the step", key: "the step's sandbox", owner: "steps"}
	folder := m.agentFolder(dir)
	if folder == "" && filepath.IsAbs(program) {
		folder = m.agentFolder(program)
		// An agent may have written the program, so it only reads the owner's folder.
		if folder != "" && !contains(realDir, realPath(userHome(nil))) {
			p.read = []string{realDir}
		} else if folder != "" {
			folder = dir // view refuses a folder that holds the home
		}
	}
	if folder == "" && own == nil {
		return nil, nil
	}
	p.dir, p.isTrusted = cmp.Or(folder, dir), folder == ""
	if own == nil && folder == realPath(s.config.Workspace) && !slices.Contains(s.writable, folder) && m.isRecorded(folder) {
		p.hint = fmt.Sprintf("\n(Steps in %s are confined because an earlier sandbox could write there. Review that folder and delete %s to end this.)", folder, m.entry(folder))
	}
	return m.complete(p, s, settings)
}

// ForMCP returns the policy of an MCP server, or nil. The server can read the workspace, and writes only
// where its settings say.
func (m *Manager) ForMCP(name string) (*Policy, error) {
	s := m.state.Load()
	server := s.config.MCP[name]
	if server == nil {
		return nil, fmt.Errorf("errand.yaml no longer has the MCP server %s", name)
	}
	p := Policy{title: "the MCP server " + name, key: "mcp." + name + ".sandbox", owner: "mcp-" + name}
	if !contains(realPath(s.config.Workspace), realPath(userHome(nil))) {
		p.read = []string{s.config.Workspace}
	}
	if server.Dir != "" && !contains(realPath(server.Dir), realPath(userHome(nil))) {
		p.read = append(p.read, server.Dir)
	}
	policy, err := m.complete(p, s, s.config.Sandbox.Merge(server.Sandbox))
	return policy.WithProgram(server.Command), err
}

// ForBrowser returns the policy of the browser, or nil. Chromium's own sandbox can start only inside
// namespaces, and a snap not even there. Elsewhere Chromium keeps its own sandbox in place of this one.
func (m *Manager) ForBrowser(command []string) *Policy {
	s := m.state.Load()
	settings := s.config.Sandbox.Merge(nil)
	if _, err := os.Stat("/snap/bin/chromium"); err == nil || settings.Off || m.support().tier != Namespaces {
		return nil
	}
	// The browser's traffic goes through a guard of its own, on this machine's loopback.
	p := &Policy{manager: m, state: s, title: "the browser", key: "sandbox", settings: config.Sandbox{Read: settings.Read}}
	p.read = []string{"/var/cache/fontconfig"}
	return p.WithProgram(command)
}

func (m *Manager) complete(p Policy, s *state, settings config.Sandbox) (_ *Policy, err error) {
	if settings.Off {
		return nil, nil
	}
	p.manager, p.state = m, s
	if p.settings, err = settings.Resolve(s.config.Workspace); err != nil {
		return nil, fmt.Errorf("%s: %w", p.key, err)
	}
	return &p, nil
}
