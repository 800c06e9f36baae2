package chat

import (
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
	codeLife   = time.Hour
	codeLength = 8
	// maxRequests is how many strangers may wait to be approved by one bot.
	maxRequests = 100
)

// turnAway gives a stranger a code and nothing more, and tells the owner their id in the log.
func (b *Bot) turnAway(stranger access.Rights, to run.Destination, key string) error {
	sender := stranger.Sender
	if _, repeat, err := b.deps.Inbox.Lookup(key); repeat || err != nil {
		return err
	}
	if !b.strangers.first(sender, mostTold) {
		return b.ignore(key)
	}
	log := b.log.With("sender", sender, "chat", to.Chat)
	request, err := b.deps.Senders.Pairing(b.account, sender)
	waiting := request.Code != ""
	if err == nil && !waiting && stranger.Rules.Pairing {
		request = domain.Pairing{Sender: sender, ReplyTo: to, Code: rand.Text()[:codeLength], Expires: time.Now().Add(codeLife)}
		waiting, err = b.deps.Senders.RequestPairing(request, maxRequests)
	}
	if err != nil {
		return err
	}
	if !waiting {
		log.Warn("ignored a sender who is not under allow")
		return b.ignore(key)
	}
	log.Warn("a stranger asks to be let in; approve them, or add their id under allow", "approve", "errand pair approve "+request.Code)
	minutes := int(time.Until(request.Expires).Round(time.Minute).Minutes())
	text := fmt.Sprintf(b.service.phrases().PairingCode, markdown.InlineCode(sender), request.Code, max(1, minutes))
	return b.service.post(key, run.Message{To: to, Text: text})
}

// ignore notes a stranger's message, lest the platform offer it again once they have been let in.
func (b *Bot) ignore(key string) error {
	if !b.ignored.first(key, mostNoted) {
		return nil
	}
	return b.deps.Inbox.Record(key)
}

// pairings lists those of some bots, each under its channel's present name.
func (s *Service) pairings(bots []*Bot) (all []domain.Pairing, err error) {
	for _, b := range bots {
		pairings, err := s.deps.Senders.Pairings(b.account)
		if err != nil {
			return nil, err
		}
		for _, p := range pairings {
			p.ReplyTo.Channel = b.name
			all = append(all, p)
		}
	}
	return all, nil
}

// Pairings lists who is paired, or waits to be, on any channel.
func (s *Service) Pairings() ([]domain.Pairing, error) { return s.pairings(s.botsByName()) }

// Approve lets in the stranger who has a code.
func (s *Service) Approve(by identity.Principal, code string) (domain.Pairing, error) {
	return s.approve(s.botsByName(), code, by)
}

// lookAlikes are the digits that a code never has, and that people type for its letters.
var lookAlikes = strings.NewReplacer("0", "O", "1", "I", "8", "B", "-", "", " ", "", "`", "")

func (s *Service) approve(bots []*Bot, code string, by identity.Principal) (domain.Pairing, error) {
	if err := by.Check(identity.ApprovePairings); err != nil {
		return domain.Pairing{}, err
	}
	pairings, err := s.pairings(bots)
	for _, p := range pairings {
		if p.Code == "" || p.Code != lookAlikes.Replace(strings.ToUpper(code)) {
			continue
		}
		p.Approved, p.ApprovedBy = time.Now(), by.String()
		welcome := run.Message{ID: run.MessageID(s.deps.Runs.NewID(), 1), To: p.ReplyTo, Text: s.phrases().Welcome}
		welcome.To.Reply = ""
		var approved bool
		if approved, err = s.deps.Senders.ApprovePairing(p, welcome); approved && err == nil {
			s.deps.Outbox.Post(welcome)
			p.Code, p.Expires = "", time.Time{}
			return p, nil
		}
	}
	if err == nil {
		err = errs.Refuse(errs.ErrNotFound, "no request has the code %q; a code lasts an hour, and `errand pair list` shows those that wait", code)
	}
	return domain.Pairing{}, err
}

// Revoke ends a sender's pairing, or drops their request, and stops what they have running.
func (s *Service) Revoke(by identity.Principal, person identity.Person) error {
	b, err := s.bot(person.Channel)
	if err != nil {
		return err
	}
	revoked, err := s.deps.Senders.RevokePairing(b.account, person.Sender)
	if err != nil {
		return err
	}
	switch after, err := s.deps.Access.Principal(run.Origin{Sender: person.Sender, ReplyTo: &run.Destination{Channel: person.Channel}}); {
	case err != nil:
		return err
	case after.Can(identity.StartRuns):
		return errs.Refuse(errs.ErrConflict, "%s is let in by allow or admins; change that in errand.yaml", person)
	case !revoked:
		return errs.Refuse(errs.ErrNotFound, "%s is not paired; `errand pair list` shows who is", person)
	}
	runs, err := s.deps.Runs.ListUnfinishedOf(person)
	for _, r := range slices.Backward(runs) {
		err = errors.Join(err, s.cancel(r.ID, by.Person))
	}
	return err
}

// pair is /pair.
func (v *request) pair(code string) (Result, error) {
	bots := []*Bot{v.bot}
	switch {
	case !v.rights.Can(identity.ApprovePairings):
		return reply(v.phrases.AdminsOnly)
	case v.bot == nil:
		bots = v.service.botsByName()
	}
	if code != "" {
		p, err := v.service.approve(bots, code, v.rights.Principal)
		if errors.Is(err, errs.ErrNotFound) {
			return reply(v.phrases.NoSuchCode)
		}
		return Result{Reply: fmt.Sprintf(v.phrases.Paired, markdown.InlineCode(p.Sender))}, err
	}
	if v.inGroup() {
		return reply(v.phrases.AskInPrivate)
	}
	pairings, err := v.service.pairings(bots)
	var lines []string
	for _, p := range pairings {
		if p.Code != "" {
			lines = append(lines, fmt.Sprintf("`%s`: %s", p.Code, markdown.InlineCode(p.ReplyTo.Channel+"/"+p.Sender)))
		}
	}
	if err != nil || len(lines) == 0 {
		return Result{Reply: v.phrases.NoPairings}, err
	}
	return reply(v.phrases.Pairings + "\n\n" + bullets(lines))
}
