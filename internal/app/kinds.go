package app

import (
	"log/slog"
	"net/http"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/acp"
	"errand/internal/agent/command"
	"errand/internal/agent/echo"
	"errand/internal/agent/hermes"
	"errand/internal/agent/openai"
	"errand/internal/agent/preset"
	"errand/internal/channel"
	"errand/internal/channel/discord"
	"errand/internal/channel/feishu"
	"errand/internal/channel/slack"
	"errand/internal/channel/telegram"
	"errand/internal/channel/webhook"
	"errand/internal/channel/wecom"
	"errand/internal/config"
	"errand/internal/host/proc"
)

// supplies are what adapters are made with.
type supplies struct {
	http  *http.Client
	procs *proc.Supervisor
	log   *slog.Logger
}

// A kind is one value of a "kind" key: its settings with their defaults, and its adapter.
type kind[Adapter any] struct {
	defaults func() any
	build    func(settings any, with supplies) Adapter
}

func kindOf[Adapter, Settings any](defaults func() *Settings, build func(Settings, supplies) Adapter) kind[Adapter] {
	return kind[Adapter]{
		func() any { return defaults() },
		func(settings any, with supplies) Adapter { return build(*settings.(*Settings), with) },
	}
}

// channelKind suits every chat adapter, since they are all made alike.
func channelKind[Settings any, Adapter channel.Channel](defaults func() *Settings, build func(Settings, *http.Client, *slog.Logger) Adapter) kind[channel.Channel] {
	return kindOf(defaults, func(s Settings, with supplies) channel.Channel { return build(s, with.http, with.log) })
}

var agentKinds = map[string]kind[agent.Agent]{
	"acp":     kindOf(acp.Defaults, func(s acp.Settings, with supplies) agent.Agent { return acp.New(s, with.procs) }),
	"command": kindOf(command.Defaults, func(s command.Settings, with supplies) agent.Agent { return command.New(s, with.procs) }),
	"echo":    kindOf(func() *echo.Settings { return &echo.Settings{} }, func(echo.Settings, supplies) agent.Agent { return echo.Agent{} }),
	"hermes": kindOf(hermes.Defaults, func(s hermes.Settings, with supplies) agent.Agent {
		return hermes.New(s, with.http, with.procs, with.log)
	}),
	"openai": kindOf(openai.Defaults, func(s openai.Settings, with supplies) agent.Agent { return openai.New(s, with.http) }),
}

var channelKinds = map[string]kind[channel.Channel]{
	"discord":  channelKind(discord.Defaults, discord.New),
	"feishu":   channelKind(feishu.Defaults, feishu.New),
	"slack":    channelKind(slack.Defaults, slack.New),
	"telegram": channelKind(telegram.Defaults, telegram.New),
	"webhook":  channelKind(webhook.Defaults, webhook.New),
	"wecom":    channelKind(wecom.Defaults, wecom.New),
}

// LoadConfig reads a config as config.Load does, with every kind that Errand has.
func LoadConfig(file string) (*config.Config, error) { return config.Load(file, configKinds()) }

// ReloadConfig reads a running server's config again, as config.Reload does.
func ReloadConfig(old *config.Config) (*config.Config, error) {
	return config.Reload(old, configKinds())
}

func configKinds() config.Kinds {
	return config.Kinds{Agents: defaultsOf(agentKinds), Channels: defaultsOf(channelKinds), Presets: preset.All(), Discover: preset.Discover}
}

func defaultsOf[Adapter any](kinds map[string]kind[Adapter]) map[string]func() any {
	defaults := make(map[string]func() any, len(kinds))
	for name, k := range kinds {
		defaults[name] = k.defaults
	}
	return defaults
}

// newHTTPClient returns the client of all outbound traffic. As Go's own does, it honours HTTPS_PROXY,
// NO_PROXY and SSL_CERT_FILE. It has no timeout, since streams are long and each caller has its own.
func newHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = 1024, 512
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{Transport: transport}
}
