// Package chat turns people's messages into runs, answers and commands. The messages come from channels,
// through a Bot, or from the API, through Service.Handle.
package chat

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/checkout"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/i18n"
	"errand/internal/text/redact"
)

// Deps are the dependencies of a Service.
type Deps struct {
	Runs          store.Runs
	Inbox         store.Inbox
	Senders       store.Senders
	Conversations store.Conversations
	Deliveries    store.Deliveries
	Audit         store.Audit
	Access        *access.Directory
	Budgets       *budget.Guard
	Runner        *runner.Runner
	Checkouts     *checkout.Manager
	Flows         *flowrepo.Repo
	Outbox        runner.Outbox
	Files         *blob.Store
	Schedules     *schedule.Scheduler
	Redactor      *redact.Redactor
	// SignInLink returns a link that signs a browser in as a person, and says for how long it works.
	SignInLink func(name string) (string, time.Duration, error)
	// Shared means that other nodes use the same database.
	Shared bool
}

// A Service handles chat messages. It is safe for concurrent use after the first Configure.
type Service struct {
	deps     Deps
	settings atomic.Pointer[settings]
}

// settings are the part of a Service that changes with the config.
type settings struct {
	phrases *i18n.Phrases
	zone    *time.Location
	bots    map[string]*Bot
	admins  []identity.Person // of all channels
}

// New returns a Service that must be configured before use.
func New(deps Deps) *Service { return &Service{deps: deps} }

// NewBot returns the receiver for one channel's messages. Pass it to Configure before it listens.
func (s *Service) NewBot(name string, adapter channel.Channel, log *slog.Logger) *Bot {
	return &Bot{service: s, deps: &s.deps, name: name, account: adapter.Account(), channel: adapter, log: log, staleMenus: newStaleMenus()}
}

// Configure applies a config. bots has one entry for each of its channels.
func (s *Service) Configure(c *config.Config, bots map[string]*Bot) {
	var admins []identity.Person
	for _, name := range slices.Sorted(maps.Keys(c.Channels)) {
		for _, sender := range identity.Admins(c.Channels[name]) {
			admins = append(admins, identity.Person{Channel: name, Sender: sender})
		}
	}
	s.settings.Store(&settings{i18n.For(c.Language), c.Location(), bots, admins})
}

func (s *Service) phrases() *i18n.Phrases { return s.settings.Load().phrases }

func (s *Service) bot(name string) (*Bot, error) {
	if b := s.settings.Load().bots[name]; b != nil {
		return b, nil
	}
	return nil, errs.Refuse(errs.ErrInvalid, "errand.yaml has no channel %q", name)
}

func (s *Service) botsByName() []*Bot {
	return slices.SortedFunc(maps.Values(s.settings.Load().bots), func(a, b *Bot) int { return cmp.Compare(a.name, b.name) })
}

// checkTarget returns a refusal if the agent or flow does not exist.
func (s *Service) checkTarget(target domain.Target) error {
	if target.Flow == "" {
		return s.deps.Runner.CheckAgent(target.Agent)
	}
	_, err := s.deps.Flows.Find(target.Flow)
	return err
}

// post stores messages that belong to no run and hands them to the outbox, unless the key is already known.
func (s *Service) post(key string, messages ...run.Message) error {
	for i := range messages {
		messages[i].Text = s.deps.Redactor.String(messages[i].Text)
	}
	return s.postUnmasked(key, messages...)
}

// postUnmasked is like post, but leaves secrets in the text.
func (s *Service) postUnmasked(key string, messages ...run.Message) error {
	id := s.deps.Runs.NewID()
	for i := range messages {
		messages[i].ID = run.MessageID(id, i+1)
	}
	stored, err := s.deps.Deliveries.Create(key, messages...)
	for i := 0; stored && err == nil && i < len(messages); i++ {
		s.deps.Outbox.Post(messages[i])
	}
	return err
}

// cancel cancels a run. It is not an error if the run has just ended.
func (s *Service) cancel(id string, by identity.Person) error {
	if err := s.deps.Runner.Cancel(id, run.Cancel{By: by.String()}); !errors.Is(err, errs.ErrConflict) {
		return err
	}
	return nil
}
