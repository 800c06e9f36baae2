package chat

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"golang.org/x/sync/errgroup"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/text/markdown"
)

// A Bot takes the messages of one channel. It implements channel.Receiver.
type Bot struct {
	service       *Service
	deps          *Deps
	name, account string
	channel       channel.Channel
	log           *slog.Logger

	strangers, ignored, apologies sparing
}

// Bookmark implements channel.Receiver.
func (b *Bot) Bookmark() (string, error) { return b.deps.Inbox.Bookmark(b.account) }

// SetBookmark implements channel.Receiver.
func (b *Bot) SetBookmark(bookmark string) error {
	return b.deps.Inbox.SetBookmark(b.account, bookmark)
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
	m = quoteForwarded(m)
	// An answer that names its question counts from whoever that admits, with or without a mention.
	cmd, args := parseCommand(m.Text)
	id, _ := cutQuestionID(args)
	namesQuestion := cmd != nil && cmd.answers && id != ""
	if m.Sender == "" || m.Ambient && !namesQuestion {
		return nil
	}
	rights, err := b.rightsOf(m)
	if err != nil {
		return err
	}
	to, key := *b.destination(m), run.Key("chat", b.account, m.ReplyTo.Chat, m.ID)
	allowed := rights.Can(identity.StartRuns)
	if !allowed && !namesQuestion {
		return b.turnAway(rights, to, key)
	}
	v, err := b.service.newRequest(rights, run.Origin{Source: "chat", Sender: m.Sender, ReplyTo: &to, Conversation: b.conversationKey(m, rights.Binding)})
	if err != nil {
		return err
	}
	v.bot, v.key, v.quote, v.origin.Attachments = b, key, m.Quote, m.Attachments

	var outcome Result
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
	return b.service.post(key, run.Message{To: to, Text: outcome.Reply})
}

// rightsOf returns the rights of a message's sender, who may be a stranger.
func (b *Bot) rightsOf(m channel.Message) (access.Rights, error) {
	return b.deps.Access.RightsOf(run.Origin{Sender: m.Sender, ReplyTo: b.destination(m)})
}

func (b *Bot) destination(m channel.Message) *run.Destination {
	return &run.Destination{Channel: b.name, Account: b.account, Address: m.ReplyTo}
}

// conversationKey returns the key of the conversation that a message belongs to.
func (b *Bot) conversationKey(m channel.Message, binding domain.Binding) string {
	switch {
	case binding.Session == "fixed" && binding.Scope == "sender":
		return run.Key("sender", b.account, m.Sender)
	case binding.Session == "fixed" || binding.Session == "chat":
		return run.Key("chat", b.account, m.ReplyTo.Chat, "")
	}
	return run.Key("chat", b.account, m.ReplyTo.Chat, m.ReplyTo.Thread)
}

// quoteForwarded turns forwarded text into a quotation. The sender did not write it, so it must not
// count as their command or their answer.
func quoteForwarded(m channel.Message) channel.Message {
	if m.Forwarded == nil || strings.TrimSpace(m.Text) == "" {
		return m
	}
	heading := "Forwarded:"
	if author := brief(m.Forwarded.Author); author != "" {
		heading = "Forwarded from " + author + ":"
	}
	m.Quote, m.Text = strings.TrimSpace(m.Quote+"\n\n"+heading+"\n"+m.Text), ""
	return m
}

// apologise says why a message is not being handled. With the ledger out of order, this is the one
// message that goes past it.
func (b *Bot) apologise(ctx context.Context, m channel.Message, cause error) {
	// Principal needs the store only for a paired sender.
	sender, _ := b.deps.Access.Principal(run.Origin{Sender: m.Sender, ReplyTo: b.destination(m)})
	if !sender.Can(identity.StartRuns) || !b.apologies.first(m.ReplyTo.Chat, mostTold) {
		return
	}
	b.log.Error("cannot store a message, and will keep trying", "chat", m.ReplyTo.Chat, "error", cause)
	text := b.service.phrases().NotStored + "\n" + markdown.CodeBlock(cause.Error())
	if _, err := b.channel.Send(ctx, channel.Post{To: m.ReplyTo, Key: b.deps.Runs.NewID(), Content: channel.Content{Markdown: text}}); err != nil {
		b.log.Error("cannot tell the chat either", "chat", m.ReplyTo.Chat, "error", err)
	}
}
