// Package access finds out who someone is and what they are offered. It combines the config with the
// stored people, pairings and bindings. What each role may do is decided in package identity.
package access

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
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
	people  store.People
	runs    store.Runs
	state   atomic.Pointer[state]
	// changing is held while the state is replaced.
	changing sync.Mutex
	// seen holds when it was last stored that a sender is in a group chat.
	seen sync.Map
}

type state struct {
	config *config.Config
	// accounts holds each bot's account by its channel's name, and names is the reverse.
	accounts, names map[string]string
	stored          []domain.Person
	// people holds each person under their name and under each of their senders.
	people map[identity.Person]*person
	// owners holds, by channel, the senders whose role is owner.
	owners   map[string][]string
	replaced chan struct{}
}

// New returns a Directory that must be configured before use.
func New(senders store.Senders, people store.People, runs store.Runs) *Directory {
	d := &Directory{senders: senders, people: people, runs: runs}
	d.apply(&config.Config{}, nil, nil)
	return d
}

// Configure applies a config. accounts holds the bot's account for each of its channels.
func (d *Directory) Configure(c *config.Config, accounts map[string]string) {
	d.changing.Lock()
	defer d.changing.Unlock()
	d.apply(c, accounts, d.state.Load().stored)
}

// Config returns the config that is in force.
func (d *Directory) Config() *config.Config { return d.state.Load().config }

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
// stored run or schedule, or from a message with a sender: an origin that names nobody is the token holder's.
func (d *Directory) Principal(origin run.Origin) (identity.Principal, error) {
	current, who := d.state.Load(), origin.Person()
	switch p := current.people[who]; {
	case who.Owner:
		return identity.Owner(), nil
	case current.config.Triggers[who.Trigger()] != nil:
		return identity.Principal{Person: who, Role: identity.RoleMember}, nil
	case who.Name != "" && p == nil:
		return identity.Principal{Person: who}, nil
	case who.Name != "":
		return p.principal(who), nil
	}
	account, rules, err := current.channel(origin.ReplyTo)
	if err != nil {
		return identity.Principal{}, err
	}
	principal := identity.Sender(origin.Channel(), origin.Sender, rules)
	if p := current.people[identity.Person{Channel: current.names[account], Sender: origin.Sender}]; p != nil {
		named := p.principal(who)
		if named.Role == identity.RoleMember && principal.Role == identity.RoleAdmin {
			named.Role = identity.RoleAdmin
		}
		if !named.Is(who) { // the channel has been renamed since
			named.Profile.IDs = append(slices.Clip(named.Profile.IDs), who)
		}
		if group := origin.ReplyTo.GroupKey(); group != "" {
			named.Profile.Groups = []string{group}
		}
		return named, nil
	}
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
	rights := Rights{Principal: principal, Rules: &config.Channel{}, agents: current.config.Agents, projects: current.config.Projects}
	if chat == nil {
		rights.Rules.Offers, rights.unrestricted = current.offersOutsideChat(principal)
		rights.Binding.Target = rights.defaultTarget()
		// Somebody whom a pairing has let in gets no more than their channels offer.
		if p := current.people[principal.Person]; p == nil || !p.Paired || rights.offersProject(current.config.Project) {
			rights.Rules.Project = current.config.Project
		}
		return rights, nil
	}
	account, rules, err := current.channel(chat)
	if err != nil {
		return Rights{}, err
	}
	rights.Rules = rules
	if project := current.config.ProjectOf(current.names[account], chat.Chat); project != rules.Project {
		rights.Rules = new(*rules)
		rights.Rules.Project = project
	}
	if rights.Binding, err = d.senders.Binding(account, chat.Chat, principal.Sender); err != nil {
		return Rights{}, err
	}
	if rights.Binding.ID == "" {
		rights.Binding.Target = domain.Target{Agent: rules.Agent, Flow: rules.Flow}
	}
	return rights, nil
}

// offersOutsideChat returns the names that a principal is offered in the API, or else true for all.
func (s *state) offersOutsideChat(principal identity.Principal) (names []string, all bool) {
	p := s.people[principal.Person]
	switch trigger := s.config.Triggers[principal.Trigger()]; {
	case principal.Can(identity.UseAnyTarget):
		return nil, true
	case trigger != nil:
		flow, _, _ := strings.Cut(trigger.Flow, "@")
		return []string{cmp.Or(flow, trigger.Agent)}, false
	case p == nil || !principal.Can(identity.StartRuns):
		return nil, false
	case !p.Paired:
		return s.config.Offers, len(s.config.Offers) == 0
	}
	for _, id := range p.profile.IDs {
		if rules := s.config.Channels[id.Channel]; rules != nil {
			names = append(append(names, cmp.Or(rules.Agent, rules.Flow)), rules.Offers...)
			if rules.Project != "" {
				names = append(names, rules.Project)
			}
		}
	}
	return names, false
}

// RunsToday counts a person's runs since midnight in the config's zone.
func (d *Directory) RunsToday(person identity.Person) (int, error) {
	return d.runs.CountSince(person, d.midnight())
}

func (d *Directory) midnight() time.Time {
	zone := d.state.Load().config.Location()
	year, month, day := time.Now().In(zone).Date()
	return time.Date(year, month, day, 0, 0, 0, 0, zone)
}

// ErrDailyLimit is the kind of the refusal for a sender who has used their channel's daily_turns.
var ErrDailyLimit = fmt.Errorf("daily limit: %w", errs.ErrBusy)

// DailyLimit returns what a new run's commit needs so that it fails with ErrDailyLimit past its channel's daily_turns.
func (d *Directory) DailyLimit(by identity.Principal, chat *run.Destination) []store.TxOp {
	_, rules, err := d.state.Load().channel(chat)
	if err != nil || rules.DailyTurns == 0 || by.Role == identity.RoleOwner {
		return nil
	}
	refusal := errs.Refuse(ErrDailyLimit, "%s has used all of today's %d turns", by, rules.DailyTurns)
	return []store.TxOp{store.LimitRuns{Person: by.Person, Since: d.midnight(), Max: rules.DailyTurns, Refusal: refusal}}
}
