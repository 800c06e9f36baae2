package app

import (
	"fmt"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"

	"errand/internal/agent/preset"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/engine/checkout"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/storage/backup"
)

func sandboxOptions(protected []string, agents map[string]runner.Agent, toolsURL string) sandbox.Options {
	options := sandbox.Options{Secrets: protected, ToolsURL: toolsURL}
	if dir := backup.UserDir(); filepath.IsAbs(dir) {
		options.Secrets = append(slices.Clip(protected), dir)
	}
	for name, a := range agents {
		if a.Traits().StartsProcesses {
			options.Agents = append(options.Agents, name)
		}
	}
	return options
}

// OpenSandbox returns the sandboxes of a config, for a command that runs without a server.
func OpenSandbox(c *config.Config, handler slog.Handler) *sandbox.Manager {
	log := slog.New(handler)
	agents := newAgents(c, adapterDeps{http: newHTTPClient(), log: log})
	defer closeAgents(agents)
	manager := sandbox.New(c.Data, preset.All(), log)
	manager.Configure(c, sandboxOptions(protectedPaths(c), agents, ""))
	return manager
}

// AgentSandbox returns the folder and the sandbox that an agent's turns get. In a checkout, if one is named, it adds
// the agent's variables. It fails if the agent is not confined, so that nobody mistakes an unconfined command for a
// confined one.
func AgentSandbox(c *config.Config, name, checkoutID string, handler slog.Handler) (spec proc.Spec, err error) {
	if c.Agents[name] == nil || !c.Agents[name].Enabled {
		return spec, fmt.Errorf("there is no enabled agent %q; %s", name, yamlfile.Suggest(name, slices.Collect(maps.Keys(c.Agents))))
	}
	entry := *c.Agents[name]
	var readable []string
	if checkoutID != "" {
		if entry.Dir, err = checkout.FindDir(c, checkoutID); err != nil {
			return spec, err
		}
		readable, spec.Env = checkout.Readable(entry.Dir), map[string]string{}
		if settings, ok := entry.Settings.(config.ProgramNamer); ok {
			maps.Copy(spec.Env, settings.ProgramEnv())
		}
	}
	options, err := agentChecker{sandbox: OpenSandbox(c, handler)}.options(name, &entry)
	if err == nil && options.Sandbox == nil {
		err = fmt.Errorf("agent %s has no sandbox: it starts no process on this machine, or its sandbox is off", name)
	}
	spec.Dir, spec.Sandbox = options.Dir, options.Sandbox.WithRead(readable...)
	return spec, err
}
