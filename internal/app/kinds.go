package app

import (
	"log/slog"
	"net/http"

	"errand/internal/host/httpproxy"
	"errand/internal/host/relay"
	"errand/internal/source/trigger"

	"errand/internal/agent"
	"errand/internal/agent/a2a"
	"errand/internal/agent/acp"
	"errand/internal/agent/command"
	"errand/internal/agent/echo"
	"errand/internal/agent/hermes"
	"errand/internal/agent/openai"
	"errand/internal/agent/preset"
	"errand/internal/channel"
	"errand/internal/channel/dingtalk"
	"errand/internal/channel/discord"
	"errand/internal/channel/feishu"
	"errand/internal/channel/forge"
	"errand/internal/channel/slack"
	"errand/internal/channel/telegram"
	"errand/internal/channel/webhook"
	"errand/internal/channel/wecom"
	"errand/internal/config"
	"errand/internal/engine/runner"
	"errand/internal/host/proc"
)

// adapterDeps are the dependencies that adapters are built with.
type adapterDeps struct {
	http  *http.Client
	procs *proc.Supervisor
	relay *relay.Client
	log   *slog.Logger
}

// A kind describes one value of the config's "kind" key: its default settings, and how to build its adapter.
type kind[Adapter any] struct {
	defaults func() any
	build    func(settings any, deps adapterDeps) Adapter
}

func kindOf[Adapter, Settings any](defaults func() *Settings, build func(Settings, adapterDeps) Adapter) kind[Adapter] {
	return kind[Adapter]{
		func() any { return defaults() },
		func(settings any, deps adapterDeps) Adapter { return build(*settings.(*Settings), deps) },
	}
}

// channelKind returns the kind of a chat adapter. All chat adapters have the same constructor signature.
func channelKind[Settings any, Adapter channel.Channel](defaults func() *Settings, build func(Settings, *http.Client, *slog.Logger) Adapter) kind[channel.Channel] {
	return kindOf(defaults, func(s Settings, deps adapterDeps) channel.Channel { return build(s, deps.http, deps.log) })
}

var agentKinds = map[string]kind[agent.Agent]{
	"a2a":     kindOf(a2a.Defaults, func(s a2a.Settings, deps adapterDeps) agent.Agent { return a2a.New(s, deps.http) }),
	"acp":     kindOf(acp.Defaults, func(s acp.Settings, deps adapterDeps) agent.Agent { return acp.New(s, deps.procs) }),
	"command": kindOf(command.Defaults, func(s command.Settings, deps adapterDeps) agent.Agent { return command.New(s, deps.procs) }),
	"echo":    kindOf(func() *echo.Settings { return &echo.Settings{} }, func(echo.Settings, adapterDeps) agent.Agent { return echo.Agent{} }),
	"hermes": kindOf(hermes.Defaults, func(s hermes.Settings, deps adapterDeps) agent.Agent {
		return hermes.New(s, deps.http, deps.procs, deps.log)
	}),
	"openai": kindOf(openai.Defaults, newModelAgent),
}

var channelKinds = map[string]kind[channel.Channel]{
	"dingtalk": channelKind(dingtalk.Defaults, dingtalk.New),
	"discord":  channelKind(discord.Defaults, discord.New),
	"feishu":   channelKind(feishu.Defaults, feishu.New),
	"gitea":    channelKind(forge.GiteaDefaults, forge.NewGitea),
	"github":   channelKind(forge.GitHubDefaults, forge.NewGitHub),
	"gitlab":   channelKind(forge.GitLabDefaults, forge.NewGitLab),
	"slack":    channelKind(slack.Defaults, slack.New),
	"telegram": channelKind(telegram.Defaults, telegram.New),
	"webhook":  channelKind(webhook.Defaults, webhook.New),
	"wecom":    channelKind(wecom.Defaults, wecom.New),
}

// LoadConfig calls config.Load with all of Errand's agent and channel kinds.
func LoadConfig(file string) (*config.Config, error) { return config.Load(file, configKinds()) }

// ReloadConfig calls config.Reload with all of Errand's agent and channel kinds.
func ReloadConfig(old *config.Config) (*config.Config, error) {
	return config.Reload(old, configKinds())
}

func configKinds() config.Kinds {
	return config.Kinds{Agents: defaultsOf(agentKinds), Channels: defaultsOf(channelKinds), Presets: preset.All(), Discover: preset.Discover, CheckTrigger: trigger.Check}
}

func defaultsOf[Adapter any](kinds map[string]kind[Adapter]) map[string]func() any {
	defaults := make(map[string]func() any, len(kinds))
	for name, k := range kinds {
		defaults[name] = k.defaults
	}
	return defaults
}

// newAgents builds the enabled agents of a config that is not in force. An adapter starts nothing until it is used.
func newAgents(c *config.Config, deps adapterDeps) map[string]runner.Agent {
	agents := map[string]runner.Agent{}
	for name, entry := range c.Agents {
		if entry.Enabled {
			agents[name] = runner.Agent{Agent: agentKinds[entry.Kind].build(entry.Settings, deps), Config: entry}
		}
	}
	return agents
}

func closeAgents(agents map[string]runner.Agent) {
	for _, a := range agents {
		a.Close()
	}
}

// newHTTPClient returns the client for all outbound traffic. It has no timeout, because streams are long and each
// caller sets its own.
func newHTTPClient() *http.Client { return &http.Client{Transport: httpproxy.NewTransport()} }

// newModelAgent uses a relay, unless nothing would outlive this Errand.
func newModelAgent(s openai.Settings, deps adapterDeps) agent.Agent {
	if deps.procs == nil || deps.procs.Handover == 0 {
		return openai.New(s, deps.http)
	}
	return openai.NewRelayed(s, deps.http, deps.relay)
}
