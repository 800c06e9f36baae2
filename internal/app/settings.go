package app

import (
	"context"
	"slices"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/preset"
	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/engine/settings"
	"errand/internal/host/sandbox"
)

const (
	// probeTimeout limits the test of an entry.
	probeTimeout = 2 * time.Minute
	// firstSaveTimeout is how long the first save waits for agents. The page's own checkup starts them.
	firstSaveTimeout = 30 * time.Second
)

func (c *components) settingsEditor(d doctor) *settings.Editor {
	return &settings.Editor{
		Kinds: configKinds(), Lock: &c.reloading, AgentDir: InitialDir, Presets: agentPresets, Refusal: c.refuseEdits, Prepare: c.prepareEdit,
		PrepareDotEnv: hideFromGit,
		Current:       func() *config.Config { return c.current().config },
		Apply:         func() error { return c.applyReloaded(ReloadConfig(c.current().config)) },
		InitialText: func() string {
			text, _ := InitialConfig(FindProject(c.started.Workspace))
			return text
		},
		Probe: func(ctx context.Context, cfg *config.Config, section, name string) client.Checkup {
			return c.probeEntry(ctx, d, cfg, section, name)
		},
	}
}

func agentPresets() (all []client.AgentPreset) {
	for _, p := range preset.List() {
		all = append(all, client.AgentPreset{
			Name: p.Name, Title: p.Title, Installed: p.Program != "", Kind: p.Kind, Install: p.Install, Variables: p.Variables, Advice: p.Advice,
		})
	}
	return all
}

func (c *components) refuseEdits() error {
	if len(c.deployment.nodes()) > 1 {
		return errs.Refuse(errs.ErrConflict, "several nodes are serving, and each has its own errand.yaml; change that file on all of them")
	}
	return nil
}

// prepareEdit refuses a config that could not be applied, or not be hidden from the agents.
func (c *components) prepareEdit(cfg *config.Config) error {
	current := c.current()
	if _, err := c.buildBots(cfg, current); err != nil {
		return errs.Refuse(errs.ErrInvalid, "%v", err)
	}
	// Without a file, agents work in the folder that is about to get one.
	for deadline := time.Now().Add(firstSaveTimeout); current.config.File == "" && c.sandbox.HasChildren(cfg.Workspace); {
		if c.procs.StopIdle(); time.Now().After(deadline) || !channel.Sleep(c.ctx, 100*time.Millisecond) {
			return errs.Refuse(errs.ErrConflict, "an agent is at work in %s, and could read the new config; save again when it has finished", cfg.Workspace)
		}
	}
	return nil
}

// probeEntry makes the doctor's checks for one entry of a config that is not in force. It adds the warnings that are new.
func (c *components) probeEntry(ctx context.Context, d doctor, cfg *config.Config, section, name string) client.Checkup {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c.redactor.Add(cfg.Secrets...)
	current := c.current()
	next := &snapshot{config: cfg, agents: newAgents(cfg, c.adapterDeps)}
	defer closeAgents(next.agents)
	var err error
	next.bots, err = c.buildBots(cfg, current)

	results := checkResult("settings", "they are valid", err)
	switch {
	case err != nil:
	case section == "agents" && cfg.Agents[name].Enabled:
		d.agents.sandbox = sandbox.New(cfg.Data, preset.All(), c.log)
		d.agents.sandbox.Configure(cfg, sandboxOptions(c.protected, next.agents, ""))
		results = d.checkAgent(ctx, name, next.agents[name], false)
	case section == "channels" && next.bots[name] == current.bots[name]:
		results = d.checkBot(ctx, next.bots[name].link)
	case section == "channels":
		results = d.probeChannel(ctx, next.bots[name].link.Channel)
	case section == "projects":
		detail, err := c.checkouts.ProbeRemote(ctx, name, cfg.Projects[name])
		results = checkResult("repository", detail, err)
	}
	known := configWarnings(current, c.flows, c.access.People())
	for _, warning := range configWarnings(next, c.flows, c.access.People()) {
		if !slices.Contains(known, warning) {
			results = append(results, agent.CheckResult{Name: "warning", OK: true, Detail: warning})
		}
	}
	checkup := client.Checkup{OK: true}
	d.addFindings(&checkup, name, results)
	return checkup
}
