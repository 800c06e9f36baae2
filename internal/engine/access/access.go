// Package access finds out who a sender is and what they are offered. It combines the config with
// the stored pairings and bindings. What each role may do is decided in package identity.
package access

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// ErrNoChannel means that the config does not have the bot that a run came from. It may come back.
var ErrNoChannel = errs.Refuse(errs.ErrBusy, "errand.yaml no longer has the channel that this came from")

// A Directory looks people up. It is safe for concurrent use after the first Configure.
type Directory struct {
	senders store.Senders
	runs    store.Runs
	state   atomic.Pointer[state]
}

type state struct {
	config *config.Config
	// accounts holds each bot's account by its channel's name, and names is the reverse.
	accounts, names map[string]string
}

// New returns a Directory that must be configured before use.
func New(senders store.Senders, runs store.Runs) *Directory {
	return &Directory{senders: senders, runs: runs}
}

// Configure applies a config. accounts holds the bot's account for each of its channels.
func (d *Directory) Configure(c *config.Config, accounts map[string]string) {
	names := map[string]string{}
	for name, account := range accounts {
		names[account] = name
	}
	d.state.Store(&state{c, accounts, names})
}

// channel finds a chat's bot by its account, so that renaming a channel changes nothing.
func (s *state) channel(chat *run.Destination) (account string, rules *config.Channel, err error) {
	if chat == nil {
		return "", nil, ErrNoChannel
	}
	account = cmp.Or(chat.Account, s.accounts[chat.Channel])
	if rules = s.config.Channels[s.names[account]]; rules == nil {
		return "", nil, ErrNoChannel
	}
	return account, rules, nil
}

// Principal returns the person of an origin, with their current role. The origin must come from a
// stored run or schedule, or from a message with a sender: no sender means the owner.
func (d *Directory) Principal(origin run.Origin) (identity.Principal, error) {
	if origin.Person().Owner {
		return identity.Owner(), nil
	}
	account, rules, err := d.state.Load().channel(origin.ReplyTo)
	if err != nil {
		return identity.Principal{}, err
	}
	principal := identity.Sender(origin.Channel(), origin.Sender, rules)
	if principal.Role == identity.RoleGuest {
		pairing, err := d.senders.Pairing(account, origin.Sender)
		if err != nil {
			return identity.Principal{}, err
		}
		if !pairing.Approved.IsZero() {
			principal.Role = identity.RoleMember
		}
	}
	return principal, nil
}

// RightsOf returns the rights of an origin's person in its chat. See Principal.
func (d *Directory) RightsOf(origin run.Origin) (Rights, error) {
	principal, err := d.Principal(origin)
	if err != nil {
		return Rights{}, err
	}
	return d.Rights(principal, origin.ReplyTo)
}

// Rights returns what a principal is offered in a chat. chat is nil for the API.
func (d *Directory) Rights(principal identity.Principal, chat *run.Destination) (Rights, error) {
	current := d.state.Load()
	rights := Rights{Principal: principal, Rules: &config.Channel{}, agents: current.config.Agents}
	if chat == nil {
		rights.unrestricted = principal.Can(identity.UseAnyTarget)
		rights.Binding.Agent = defaultAgent(current.config)
		return rights, nil
	}
	account, rules, err := current.channel(chat)
	if err != nil {
		return Rights{}, err
	}
	rights.Rules = rules
	if rights.Binding, err = d.senders.Binding(account, chat.Chat, principal.Sender); err != nil {
		return Rights{}, err
	}
	if rights.Binding.ID == "" {
		rights.Binding.Target = domain.Target{Agent: rules.Agent, Flow: rules.Flow}
	}
	return rights, nil
}

// defaultAgent returns the first enabled agent by name. It returns echo only if there is no other.
func defaultAgent(c *config.Config) (name string) {
	for _, candidate := range slices.Sorted(maps.Keys(c.Agents)) {
		if c.Agents[candidate].Enabled && (name == "" || name == "echo") {
			name = candidate
		}
	}
	return name
}

// RunsToday counts a person's runs since midnight in the config's zone.
func (d *Directory) RunsToday(person identity.Person) (int, error) {
	zone := d.state.Load().config.Location()
	year, month, day := time.Now().In(zone).Date()
	return d.runs.CountSince(person, time.Date(year, month, day, 0, 0, 0, 0, zone))
}

// ErrDailyLimit is the kind of the refusal for a sender who has used their channel's daily_turns.
var ErrDailyLimit = fmt.Errorf("daily limit: %w", errs.ErrBusy)

// CheckDailyLimit returns ErrDailyLimit if a sender may start no more runs today.
func (d *Directory) CheckDailyLimit(r Rights) error {
	if r.Owner || r.Rules.DailyTurns == 0 {
		return nil
	}
	if count, err := d.RunsToday(r.Person); err != nil || count < r.Rules.DailyTurns {
		return err
	}
	return errs.Refuse(ErrDailyLimit, "%s has used all of today's %d turns", r.Person, r.Rules.DailyTurns)
}
