package app

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/agent/transcribe"
	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/checkout"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/source/chat"
	"errand/internal/text/i18n"
)

// A snapshot is a config and the adapters built from it. It does not change after it is applied.
type snapshot struct {
	config *config.Config
	agents map[string]runner.Agent
	bots   map[string]*bot
}

// A bot is one configured channel: its connection, and the receiver of its messages.
type bot struct {
	chat *chat.Bot
	link *channel.Link
}

func (c *components) current() *snapshot {
	if current := c.applied.Load(); current != nil {
		return current
	}
	return &snapshot{config: &config.Config{}}
}

// configure applies a config. Calls must not overlap. An adapter whose settings are unchanged is reused, so
// it keeps its sessions or its connection. After an error, the previous config still applies.
func (c *components) configure(cfg *config.Config) error {
	c.redactor.Add(cfg.Secrets...)
	old := c.current()
	bots, err := c.buildBots(cfg, old)
	if err != nil {
		return err
	}
	next := &snapshot{cfg, c.buildAgents(cfg, old), bots}

	phrases := i18n.For(cfg.Language)
	env := run.Env{Phrases: phrases, People: c.access, Resources: cfg.Resources, FilesDir: c.files.Dir(), Admins: map[string][]string{}}
	var routes []delivery.Route
	receivers, accounts := map[string]*chat.Bot{}, map[string]string{}
	for name, entry := range cfg.Channels {
		env.Admins[name], receivers[name] = identity.Admins(entry), bots[name].chat
		accounts[name] = bots[name].link.Account()
		if bots[name].link.Limits().Public {
			env.PublicChannels = append(env.PublicChannels, name)
		}
		if entry.Kind == "webhook" {
			env.Webhooks = append(env.Webhooks, name)
		}
		routes = append(routes, delivery.Route{
			Name: name, Link: bots[name].link, Phrases: phrases, Placeholder: entry.Placeholder, PrivateFolders: privateFolders(cfg),
			NoDrafts: !entry.Stream, DraftInterval: entry.StreamEvery,
			NoRateLimit: entry.SendRate == "unlimited", HoldUnconfirmed: entry.OnUnknown == "hold",
		})
	}
	c.access.Configure(cfg, accounts) // This comes before the runner, which checks its runs against the new rights.
	c.sandbox.Configure(cfg, sandboxOptions(c.protected, next.agents, c.toolsServer.url()))
	c.browser.Configure(cfg.Browser, c.port)
	c.files.SetLimit(cfg.Limits.Files)
	c.checkouts.Configure(cfg)
	c.tools.Configure(cfg)
	c.runner.Configure(next.agents, env)
	if c.serving {
		c.runner.KeepSpares(cfg.Spares)
	}
	c.chat.Configure(cfg, receivers)
	c.schedules.Configure(cfg, env)
	c.triggers.Configure(cfg, env, adaptersOf[channel.EventSource](bots))
	c.applied.Store(next)
	c.deployment.apply(next, routes)
	if c.serving {
		for _, warning := range configWarnings(next, c.flows, c.access.People()) {
			c.log.Warn(warning)
		}
	}
	return nil
}

// privateFolders returns the folders that say where Errand and its agents are on this machine, the longest first.
func privateFolders(cfg *config.Config) []string {
	home, _ := os.UserHomeDir() // Without a home there is nothing to hide.
	folders := []string{checkout.DirPattern(cfg), cfg.Data, cfg.Workspace, home}
	for _, entry := range cfg.Agents {
		dir, _, _ := strings.Cut(entry.Dir, config.ConversationPlaceholder)
		folders = append(folders, filepath.Clean(dir))
	}
	slices.SortFunc(folders, func(a, b string) int { return len(b) - len(a) })
	return folders
}

func (c *components) buildAgents(cfg *config.Config, old *snapshot) map[string]runner.Agent {
	agents := map[string]runner.Agent{}
	for name, entry := range cfg.Agents {
		if !entry.Enabled {
			continue
		}
		adapter := old.agents[name].Agent
		if adapter == nil || !reflect.DeepEqual(old.agents[name].Config.Settings, entry.Settings) {
			deps := c.adapterDeps
			deps.log = c.log.With("agent", name)
			adapter = agentKinds[entry.Kind].build(entry.Settings, deps)
			if starter, ok := adapter.(agent.Starter); ok && c.serving && c.deployment.runsAgent(entry) {
				c.tasks.Go(func() { startAgent(c.ctx, starter, deps.log) })
			}
		}
		agents[name] = runner.Agent{Agent: adapter, Config: entry, Remote: !c.deployment.runsAgent(entry)}
	}
	return agents
}

// startAgent only logs a failure or a panic, because each turn repeats the agent's preparation if necessary.
func startAgent(ctx context.Context, starter agent.Starter, log *slog.Logger) {
	err := agent.CatchPanic(func() error { return starter.Start(ctx) })
	if err != nil && ctx.Err() == nil {
		log.Warn("the agent is not ready", "error", err)
	}
}

func (c *components) buildBots(cfg *config.Config, old *snapshot) (map[string]*bot, error) {
	bots, byAccount := map[string]*bot{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(cfg.Channels)) {
		entry, b := cfg.Channels[name], old.bots[name]
		if b == nil || !reflect.DeepEqual(old.config.Channels[name].Settings, entry.Settings) {
			deps := c.adapterDeps
			deps.log = c.log.With("channel", name)
			adapter := channelKinds[entry.Kind].build(entry.Settings, deps)
			if source, ok := adapter.(channel.EventSource); ok {
				source.SetEventReceiver(c.triggers.Receiver(name))
			}
			b = &bot{link: channel.NewLink(adapter, deps.log), chat: c.chat.NewBot(name, adapter, deps.log)}
		}
		account := b.link.Account()
		if other, taken := byAccount[account]; taken {
			return nil, fmt.Errorf("channels %q and %q are the same bot, and would take each other's messages; keep one", other, name)
		}
		bots[name], byAccount[account] = b, name
	}
	return bots, nil
}

// adaptersOf returns the adapters that have an optional interface, by the names of their channels.
func adaptersOf[Interface any](bots map[string]*bot) map[string]Interface {
	adapters := map[string]Interface{}
	for name, b := range bots {
		if adapter, ok := b.link.Channel.(Interface); ok {
			adapters[name] = adapter
		}
	}
	return adapters
}

// transcriber returns the client of the config's transcribe server, or nil.
func (c *components) transcriber() runner.Transcriber {
	if settings := c.current().config.Transcribe; settings != nil {
		return transcribe.New(*settings, c.http)
	}
	return nil
}

// callback returns the handler for HTTP callbacks to a channel, or nil if the channel takes none.
func (c *components) callback(name string) http.Handler {
	if b := c.current().bots[name]; b != nil && c.serving {
		if adapter, ok := b.link.Channel.(http.Handler); ok {
			return adapter
		}
	}
	return nil
}

// fetcher returns the adapter of the bot with the given account, or nil if the adapter cannot download files.
func (c *components) fetcher(account string) (fetcher channel.Fetcher) {
	for _, b := range c.current().bots {
		if b.link.Account() == account {
			fetcher, _ = b.link.Channel.(channel.Fetcher)
		}
	}
	return fetcher
}
