package app

import (
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"

	"errand/internal/agent"
	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/source/chat"
	"errand/internal/text/i18n"
)

// An arrangement is a config with its adapters. It does not change once it is in force.
type arrangement struct {
	config *config.Config
	agents map[string]runner.Agent
	bots   map[string]*bot
}

type bot struct {
	chat *chat.Bot
	link *channel.Link
}

func (p *parts) current() *arrangement {
	if arranged := p.arranged.Load(); arranged != nil {
		return arranged
	}
	return &arrangement{config: &config.Config{}}
}

// configure puts a config in force, one call at a time. An adapter whose own settings are as before
// is kept, with its sessions or its connection. After an error nothing has changed.
func (p *parts) configure(c *config.Config) error {
	p.redactor.Add(c.Secrets...)
	old := p.current()
	bots, err := p.arrangeBots(c, old)
	if err != nil {
		return err
	}
	next := &arrangement{c, p.arrangeAgents(c, old), bots}

	phrases := i18n.For(c.Language)
	around := run.Env{Phrases: phrases, Resources: c.Resources, Admins: map[string][]string{}}
	var routes []delivery.Route
	receivers, accounts := map[string]*chat.Bot{}, map[string]string{}
	for name, entry := range c.Channels {
		around.Admins[name], receivers[name] = identity.Admins(entry), bots[name].chat
		accounts[name] = bots[name].link.Account()
		routes = append(routes, delivery.Route{
			Name: name, Link: bots[name].link, Phrases: phrases, Placeholder: entry.Placeholder,
			NoRateLimit: entry.SendRate == "unlimited", HoldUnconfirmed: entry.OnUnknown == "hold",
		})
	}
	p.access.Configure(c, accounts) // before the runner, which checks its runs against it
	p.browser.Configure(c.Browser, p.port)
	p.files.SetLimit(c.Limits.Files)
	p.tools.Configure(c)
	p.runner.Configure(next.agents, around)
	p.chat.Configure(c, receivers)
	p.schedules.Configure(c, around)
	p.arranged.Store(next)
	p.stand.arrange(next, routes)
	if p.serving {
		for _, warning := range p.warnings() {
			p.log.Warn(warning)
		}
	}
	return nil
}

func (p *parts) arrangeAgents(c *config.Config, old *arrangement) map[string]runner.Agent {
	agents := map[string]runner.Agent{}
	for name, entry := range c.Agents {
		if !entry.Enabled {
			continue
		}
		adapter := old.agents[name].Agent
		if adapter == nil || !reflect.DeepEqual(old.agents[name].Config.Settings, entry.Settings) {
			with := p.supplies
			with.log = p.log.With("agent", name)
			adapter = agentKinds[entry.Kind].build(entry.Settings, with)
			if starter, ok := adapter.(agent.Starter); ok && p.serving && p.stand.has(entry) {
				p.tasks.Go(func() {
					if err := starter.Start(p.life); err != nil && p.life.Err() == nil {
						with.log.Warn("the agent is not ready", "error", err)
					}
				})
			}
		}
		agents[name] = runner.Agent{Agent: adapter, Config: entry, Remote: !p.stand.has(entry)}
	}
	return agents
}

func (p *parts) arrangeBots(c *config.Config, old *arrangement) (map[string]*bot, error) {
	bots, byAccount := map[string]*bot{}, map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(c.Channels)) {
		entry, b := c.Channels[name], old.bots[name]
		if b == nil || !reflect.DeepEqual(old.config.Channels[name].Settings, entry.Settings) {
			with := p.supplies
			with.log = p.log.With("channel", name)
			adapter := channelKinds[entry.Kind].build(entry.Settings, with)
			b = &bot{link: channel.NewLink(adapter, with.log), chat: p.chat.NewBot(name, adapter, with.log)}
		}
		account := b.link.Account()
		if other, taken := byAccount[account]; taken {
			return nil, fmt.Errorf("channels %q and %q are the same bot, and would take each other's messages; keep one", other, name)
		}
		bots[name], byAccount[account] = b, name
	}
	return bots, nil
}

func (p *parts) callback(name string) http.Handler {
	if b := p.current().bots[name]; b != nil && p.serving {
		if adapter, ok := b.link.Channel.(http.Handler); ok {
			return p.stand.callback(b.link, adapter)
		}
	}
	return nil
}

// fetcher returns the adapter of the bot with the given account, or nil if it cannot download files.
func (p *parts) fetcher(account string) (fetcher channel.Fetcher) {
	for _, b := range p.current().bots {
		if b.link.Account() == account {
			fetcher, _ = b.link.Channel.(channel.Fetcher)
		}
	}
	return fetcher
}
