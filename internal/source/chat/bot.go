package chat

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"errand/internal/channel"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
)

// A Bot takes the messages of one channel. It implements channel.Receiver.
type Bot struct {
	desk          *Desk
	name, account string
	channel       channel.Channel
	log           *slog.Logger

	rules                         atomic.Pointer[config.Channel]
	strangers, ignored, apologies sparing
}

// Bookmark implements channel.Receiver.
func (b *Bot) Bookmark() (string, error) { return b.desk.Store.Bookmark(b.account) }

// SetBookmark implements channel.Receiver.
func (b *Bot) SetBookmark(bookmark string) error {
	return b.desk.Store.SetBookmark(b.account, bookmark)
}

// Receive stores each chat's messages in order, and different chats' side by side, so that they share
// commits.
func (b *Bot) Receive(ctx context.Context, messages []channel.Message) error {
	if len(messages) == 1 {
		return b.receiveInOrder(ctx, messages)
	}
	byChat := map[string][]channel.Message{}
	for _, m := range messages {
		byChat[m.ReplyTo.Chat] = append(byChat[m.ReplyTo.Chat], m)
	}
	var group errgroup.Group
	for _, ofOneChat := range byChat {
		group.Go(func() error { return b.receiveInOrder(ctx, ofOneChat) })
	}
	return group.Wait()
}

func (b *Bot) receiveInOrder(ctx context.Context, messages []channel.Message) error {
	for _, m := range messages {
		if err := b.handle(m); err != nil {
			b.apologise(ctx, m, err)
			return fmt.Errorf("store a message: %w", err)
		}
	}
	return nil
}

// handle returns an error only if the message must be offered again.
func (b *Bot) handle(m channel.Message) error {
	// An answer that names its question counts from whoever that admits, with or without a mention.
	cmd, args := parseCommand(m.Text)
	id, _ := cutQuestionID(args)
	namesQuestion := cmd != nil && cmd.answers && id != ""
	if m.Sender == "" || m.Ambient && !namesQuestion {
		return nil
	}
	allowed, err := b.allows(m.Sender)
	if err != nil {
		return err
	}
	to, key := run.Destination{Channel: b.name, Account: b.account, Address: m.ReplyTo}, run.Key("chat", b.account, m.ReplyTo.Chat, m.ID)
	if !allowed && !namesQuestion {
		return b.turnAway(m.Sender, to, key)
	}
	v, err := b.visit(m.Sender, to)
	if err != nil {
		return err
	}
	v.key, v.quote, v.origin.Attachments = key, m.Quote, m.Attachments

	var outcome Outcome
	switch {
	case m.Unsupported != "":
		outcome.Reply = fmt.Sprintf(v.phrases.Unsupported, markdown.InlineCode(m.Unsupported))
	case strings.TrimSpace(m.Text) == "" && m.Quote == "" && len(m.Attachments) == 0:
	default:
		outcome, err = v.hear(m.Text)
	}
	switch {
	case err != nil || outcome.Reply == "":
		return err
	case outcome.keyUsed:
		key = ""
	case !allowed && !b.strangers.first("click "+m.Sender, mostTold):
		return b.ignore(key)
	}
	return b.desk.post(key, run.Message{To: to, Text: outcome.Reply})
}

// visit returns a sender's standing in a chat, whether or not they are allowed.
func (b *Bot) visit(sender string, to run.Destination) (*visit, error) {
	rules := b.rules.Load()
	binding, err := b.desk.Store.Binding(b.account, to.Chat, sender)
	if err != nil {
		return nil, err
	}
	if binding.ID == "" {
		binding.Target = store.Target{Agent: rules.Agent, Flow: rules.Flow}
	}
	conversation := run.Key("chat", b.account, to.Chat, to.Thread)
	switch {
	case binding.Session == "fixed" && binding.Scope == "sender":
		conversation = run.Key("sender", b.account, sender)
	case binding.Session == "fixed" || binding.Session == "chat":
		conversation = run.Key("chat", b.account, to.Chat, "")
	}
	v, err := b.desk.visit(run.Origin{Source: "chat", Sender: sender, ReplyTo: &to, Conversation: conversation})
	v.bot, v.rules, v.usual, v.admin = b, rules, binding.Target, slices.Contains(Admins(rules), sender)
	return v, err
}

func (b *Bot) listed(sender string) bool {
	rules := b.rules.Load()
	return slices.Contains(rules.Allow, "*") || slices.Contains(rules.Allow, sender) || slices.Contains(rules.Admins, sender)
}

func (b *Bot) allows(sender string) (bool, error) {
	if b.listed(sender) {
		return true, nil
	}
	pairing, err := b.desk.Store.Pairing(b.account, sender)
	return !pairing.Approved.IsZero(), err
}

// Admins returns the senders who may answer a tool permission on a channel: its admins or, where it
// has none and allows just one person, that person.
func Admins(c *config.Channel) []string {
	if len(c.Admins) == 0 && len(c.Allow) == 1 && c.Allow[0] != "*" {
		return c.Allow
	}
	return c.Admins
}

// Permits has the contract of schedule.Parts.Permits.
func (d *Desk) Permits(origin run.Origin, target store.Target) error {
	b := d.botOf(origin.ReplyTo.Account)
	if b == nil {
		return run.Refuse(run.ErrBusy, "errand.yaml no longer has the bot that %s wrote to", origin.Person())
	}
	allowed, err := b.allows(origin.Sender)
	if err != nil {
		return err
	}
	v, err := b.visit(origin.Sender, *origin.ReplyTo)
	switch {
	case err != nil:
		return err
	case !allowed:
		return run.Refuse(run.ErrForbidden, "%s is no longer allowed on the channel", origin.Person())
	case !v.offers(target):
		return run.Refuse(run.ErrForbidden, "%s is no longer on offer to %s", target.Name(), origin.Person())
	}
	if spent, err := v.dayIsSpent(); err != nil || !spent {
		return err
	}
	return run.Refuse(run.ErrBusy, "%s has had today's %d turns", origin.Person(), v.rules.DailyTurns)
}

// apologise says why a message is not being handled. With the ledger out of order, this is the one
// message that goes past it.
func (b *Bot) apologise(ctx context.Context, m channel.Message, cause error) {
	if allowed, _ := b.allows(m.Sender); !allowed || !b.apologies.first(m.ReplyTo.Chat, mostTold) {
		return
	}
	b.log.Error("cannot store a message, and will keep trying", "chat", m.ReplyTo.Chat, "error", cause)
	text := b.desk.phrases().NotStored + "\n" + markdown.CodeBlock(cause.Error())
	if _, err := b.channel.Send(ctx, channel.Post{To: m.ReplyTo, Key: b.desk.Store.NewID(), Content: channel.Content{Markdown: text}}); err != nil {
		b.log.Error("cannot tell the chat either", "chat", m.ReplyTo.Chat, "error", err)
	}
}
