package sandbox

import "errand/internal/config"

// AddCheckout notes that agents write a folder, so that every step which runs there is confined.
func (m *Manager) AddCheckout(dir string) error {
	if m == nil {
		return nil
	}
	return m.record(realPath(dir))
}

// AddRunFolder confines the steps in a run's own folder if they would be confined in the workspace, whose place it takes.
func (m *Manager) AddRunFolder(dir string) error {
	if m == nil || m.agentFolder(m.state.Load().config.Workspace) == "" && m.agentFolder(dir) == "" {
		return nil
	}
	return m.record(realPath(dir))
}

// ForSetup returns the policy of a project's setup in a new checkout, or nil.
func (m *Manager) ForSetup(project, dir string, own *config.Sandbox) (*Policy, error) {
	if m == nil {
		return nil, nil
	}
	s := m.state.Load()
	// It shares the home of steps, so that they find what it has cached.
	p := Policy{title: "the setup of " + project, key: "projects." + project + ".sandbox", owner: "steps", dir: dir}
	return m.complete(p, s, s.config.Sandbox.Merge(own))
}

// ForGit returns the policy of Errand's own git commands in a checkout, or nil. An agent can make git run a program,
// so they get nothing that the config grants, and no network where the tier can take it away.
func (m *Manager) ForGit(dir, indexDir string) *Policy {
	if m == nil || m.state.Load().config.Sandbox.Merge(nil).Off {
		return nil
	}
	p := &Policy{manager: m, state: m.state.Load(), title: "git", key: "sandbox", owner: "git", dir: dir, write: []string{indexDir}}
	if m.support().tier != Landlock {
		p.settings.Network, p.hasNoProxy = []string{config.NetworkNone}, true
	}
	return p
}
