package chat

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/text/markdown"
)

const (
	codeLifetime = time.Hour
	codeLength   = 8
	// maxPairingRequests is how many strangers may be waiting for approval on one bot.
	maxPairingRequests = 100
)

// handleStranger logs an unknown sender's id for the owner and, if pairing is on, replies with a code.
func (b *Bot) handleStranger(stranger access.Rights, to run.Destination, key string) error {
	sender := stranger.Sender
	if _, repeat, err := b.deps.Inbox.Lookup(key); repeat || err != nil {
		return err
	}
	if !b.strangers.allow(sender, maxNotices) {
		return b.ignore(key)
	}
	log := b.log.With("sender", sender, "chat", to.Chat)
	pairing, err := b.deps.Senders.Pairing(b.account, sender)
	waiting := pairing.Code != ""
	if err == nil && !waiting && stranger.Rules.Pairing && !b.isPublic() {
		pairing = domain.Pairing{Sender: sender, ReplyTo: to, Code: rand.Text()[:codeLength], Expires: time.Now().Add(codeLifetime)}
		waiting, err = b.deps.Senders.RequestPairing(pairing, maxPairingRequests)
	}
	if err != nil {
		return err
	}
	if !waiting {
		log.Warn("ignored a sender who is not under allow")
		return b.ignore(key)
	}
	log.Warn("a stranger asks to be let in; approve them, or add their id under allow", "approve", "errand pair approve "+pairing.Code)
	minutes := int(time.Until(pairing.Expires).Round(time.Minute).Minutes())
	text := fmt.Sprintf(b.service.phrases().PairingCode, markdown.InlineCode(sender), pairing.Code, max(1, minutes))
	return b.service.post(key, run.Message{To: to, Text: text})
}

// ignore records a stranger's message as handled. Otherwise the platform could deliver the message again
// after the stranger has been approved.
func (b *Bot) ignore(key string) error {
	if !b.ignored.allow(key, maxIgnored) {
		return nil
	}
	return b.deps.Inbox.Record(key)
}

// pairings lists the pairings of the given bots, each with the current name of its channel.
func (s *Service) pairings(bots []*Bot) (all []domain.Pairing, err error) {
	for _, b := range bots {
		pairings, err := s.deps.Senders.Pairings(b.account)
		if err != nil {
			return nil, err
		}
		for _, p := range pairings {
			named, _ := s.deps.Access.Find(identity.Person{Channel: b.name, Sender: p.Sender})
			p.ReplyTo.Channel, p.Person = b.name, named.Name
			all = append(all, p)
		}
	}
	return all, nil
}

// Pairings lists the approved and the pending pairings of all channels.
func (s *Service) Pairings() ([]domain.Pairing, error) { return s.pairings(s.botsByName()) }

// Approve approves the pairing request that has the given code. An owner's approval also stores a person, who
// has the given name unless that is empty. An admin's does not, because a person can sign in.
func (s *Service) Approve(by identity.Principal, code, name string) (domain.Pairing, error) {
	return s.approve(s.botsByName(), by, code, name)
}

// codeNormalizer drops separators from a typed code, and replaces digits that people confuse with letters.
// Codes never contain those digits.
var codeNormalizer = strings.NewReplacer("0", "O", "1", "I", "8", "B", "-", "", " ", "", "`", "")

func (s *Service) approve(bots []*Bot, by identity.Principal, code, name string) (p domain.Pairing, err error) {
	if err := by.Check(identity.ApprovePairings); err != nil {
		return p, err
	}
	pairings, err := s.pairings(bots)
	noSuchCode := errs.Refuse(errs.ErrNotFound, "no request has the code %q; a code lasts an hour, and `errand pair list` shows those that wait", code)
	i := slices.IndexFunc(pairings, func(p domain.Pairing) bool {
		return p.Code != "" && p.Code == codeNormalizer.Replace(strings.ToUpper(code))
	})
	if i < 0 {
		return p, cmp.Or(err, noSuchCode)
	}
	p = pairings[i]
	p.Approved, p.ApprovedBy = time.Now(), by.String()
	sender := identity.Person{Channel: p.ReplyTo.Channel, Sender: p.Sender}
	welcome := run.Message{ID: run.MessageID(s.deps.Runs.NewID(), 1), To: p.ReplyTo, Text: s.phrases().Welcome}
	welcome.To.Reply = ""
	var approved bool
	approve := func() (err error) {
		if approved, err = s.deps.Senders.ApprovePairing(p, welcome); !approved {
			err = cmp.Or(err, noSuchCode)
		}
		return err
	}
	if name != "" || by.Can(identity.Administer) {
		p.Person, err = s.deps.Access.Pair(by, sender, name, approve)
	} else {
		err = approve()
	}
	if !approved {
		return domain.Pairing{}, err
	}
	s.deps.Outbox.Post(welcome)
	p.Code, p.Expires = "", time.Time{}
	return p, errors.Join(err, s.deps.Audit.Add(by.String(), "pairing.approve", sender.String(), p.Person))
}

// Revoke removes a sender's pairing or pairing request, takes a paired id from its stored person, and cancels
// the sender's unfinished runs.
func (s *Service) Revoke(by identity.Principal, person identity.Person) error {
	b, err := s.bot(person.Channel)
	if err != nil {
		return err
	}
	pairing, err := s.deps.Senders.Pairing(b.account, person.Sender)
	named, _ := s.deps.Access.Find(person)
	if err == nil && !pairing.Approved.IsZero() {
		err = s.deps.Access.Unpair(by, person)
	}
	if err == nil && pairing.Sender != "" {
		if _, err = s.deps.Senders.RevokePairing(b.account, person.Sender); err == nil {
			err = s.deps.Audit.Add(by.String(), "pairing.revoke", person.String(), named.Name)
		}
	}
	if err != nil {
		return err
	}
	principal, err := s.deps.Access.Principal(run.Origin{Sender: person.Sender, ReplyTo: &run.Destination{Channel: person.Channel}})
	switch {
	case err != nil:
		return err
	case principal.Profile != nil:
		return errs.Refuse(errs.ErrConflict, "%s is let in as %s; take the id from them with `errand people set`, or in errand.yaml", person, principal)
	case principal.Can(identity.StartRuns):
		return errs.Refuse(errs.ErrConflict, "%s is let in by allow or admins; change that in errand.yaml", person)
	case pairing.Sender == "":
		return errs.Refuse(errs.ErrNotFound, "%s is not paired; `errand pair list` shows who is", person)
	}
	runs, err := s.deps.Runs.ListUnfinishedOf(person)
	for _, r := range slices.Backward(runs) {
		err = errors.Join(err, s.cancel(r.ID, by.Person))
	}
	return err
}
