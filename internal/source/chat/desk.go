// Package chat turns what people write into runs: who may write, who answers, and the commands. The
// same serves a bot's chats and the conversations that the token's holder has through the API.
package chat

import (
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// A Desk has the bots, and what they work with. It is safe for concurrent use once it is configured.
type Desk struct {
	Store     *store.Store
	Runner    *runner.Runner
	Library   *flowrepo.Repo
	Outbox    runner.Outbox
	Files     *blob.Store
	Schedules schedule.Book
	Redactor  *redact.Redactor

	setup atomic.Pointer[setup]
}

type setup struct {
	config  *config.Config
	phrases *i18n.Phrases
	zone    *time.Location
	bots    map[string]*Bot
}

// NewBot returns the bot of a channel, which takes messages once a Configure has had it.
func (d *Desk) NewBot(name string, adapter channel.Channel, log *slog.Logger) *Bot {
	return &Bot{desk: d, name: name, account: adapter.Account(), channel: adapter, log: log}
}

// Configure puts a config in force, with a bot for each of its channels.
func (d *Desk) Configure(c *config.Config, bots map[string]*Bot) {
	for name, b := range bots {
		b.rules.Store(c.Channels[name])
	}
	d.setup.Store(&setup{c, i18n.For(c.Language), c.Location(), bots})
}

func (d *Desk) phrases() *i18n.Phrases { return d.setup.Load().phrases }

func (d *Desk) bot(name string) (*Bot, error) {
	if b := d.setup.Load().bots[name]; b != nil {
		return b, nil
	}
	return nil, run.Refuse(run.ErrInvalid, "errand.yaml has no channel %q", name)
}

func (d *Desk) botsByName() []*Bot {
	bots := d.setup.Load().bots
	var sorted []*Bot
	for _, name := range slices.Sorted(maps.Keys(bots)) {
		sorted = append(sorted, bots[name])
	}
	return sorted
}

func (d *Desk) botOf(account string) *Bot {
	for _, b := range d.setup.Load().bots {
		if b.account == account {
			return b
		}
	}
	return nil
}

// Fetcher returns the adapter of the bot with an account, or nil if there is none that has files.
func (d *Desk) Fetcher(account string) (fetcher channel.Fetcher) {
	if b := d.botOf(account); b != nil {
		fetcher, _ = b.channel.(channel.Fetcher)
	}
	return fetcher
}

// target returns the enabled agent with a name, or else the flow.
func (d *Desk) target(name string) store.Target {
	if a := d.setup.Load().config.Agents[name]; a != nil && a.Enabled {
		return store.Target{Agent: name}
	}
	return store.Target{Flow: name}
}

// checkTarget refuses a target that could not answer now.
func (d *Desk) checkTarget(t store.Target) (err error) {
	if t.Flow != "" {
		_, err = d.Library.Find(t.Flow)
	} else {
		_, err = d.Runner.Admit(runner.Request{Agent: t.Agent, Prompt: "?"})
	}
	return err
}

// post stores messages that belong to no run, unless their key is known, and sends them on their way.
func (d *Desk) post(key string, messages ...run.Message) error {
	id := d.Store.NewID()
	for i := range messages {
		messages[i].ID, messages[i].Text = run.MessageID(id, i+1), d.Redactor.String(messages[i].Text)
	}
	stored, err := d.Store.Reply(key, messages...)
	for i := 0; stored && err == nil && i < len(messages); i++ {
		d.Outbox.Post(messages[i])
	}
	return err
}
