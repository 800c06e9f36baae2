package chat

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/text/markdown"
)

// A Bot handles the incoming messages of one channel. It implements channel.Receiver.
type Bot struct {
	service       *Service
	deps          *Deps
	name, account string
	channel       channel.Channel
	log           *slog.Logger
	memory        channel.MemoryValues
	pastes        pastes
	staleMenus    *staleMenus

	strangers, ignored, storeFailures noticeLimiter
}

// Bookmark implements channel.Receiver.
func (b *Bot) Bookmark() (string, error) { return b.deps.Inbox.Bookmark(b.account) }

// SetBookmark implements channel.Receiver.
func (b *Bot) SetBookmark(bookmark string) error {
	return b.deps.Inbox.SetBookmark(b.account, bookmark)
}

// State implements channel.Receiver.
func (b *Bot) State() channel.State {
	stored := b.deps.Inbox.BotValues(b.account)
	if b.deps.Shared {
		return channel.State{Durable: stored, Volatile: stored}
	}
	return channel.State{Durable: stored, Volatile: &b.memory}
}

// Receive handles each chat's messages in order, and different chats concurrently so that they share commits.
func (b *Bot) Receive(ctx context.Context, messages []channel.Message) error {
	if len(messages) == 1 {
		return b.receiveInOrder(ctx, messages)
	}
	byChat := map[string][]channel.Message{}
	for _, m := range messages {
		byChat[m.ReplyTo.Chat] = append(byChat[m.ReplyTo.Chat], m)
	}
	var group errgroup.Group
	for _, chatMessages := range byChat {
		group.Go(func() error { return b.receiveInOrder(ctx, chatMessages) })
	}
	return group.Wait()
}

func (b *Bot) receiveInOrder(ctx context.Context, messages []channel.Message) error {
	for _, m := range messages {
		if err := b.handle(m); err != nil {
			b.reportStoreFailure(ctx, m, err)
			return fmt.Errorf("store a message: %w", err)
		}
	}
	return nil
}

// handle handles one message. It returns an error only if the platform must deliver the message again.
func (b *Bot) handle(m channel.Message) error {
	m = quoteOthers(m)
	to, key := *b.destination(m), run.Key("chat", b.account, m.ReplyTo.Chat, m.ID)
	if continued, err := b.continuePaste(m, key); continued || err != nil {
		return err
	}
	// An answer with a question id needs no mention or access to the bot: the question decides who may answer.
	cmd, args := parseCommand(m.Text)
	id, _ := cutQuestionID(args)
	namesQuestion := cmd != nil && cmd.isAnswer && id != ""
	if m.Sender == "" || m.Ambient && (m.Edits != "" || !namesQuestion && (cmd == nil || !m.TakesCommands)) {
		return nil
	}
	rights, err := b.rightsOf(m)
	if err != nil {
		return err
	}
	isViewer := rights.Role == identity.RoleViewer
	isKnown := isViewer || rights.Can(identity.StartRuns)
	if !isKnown && m.Edits != "" {
		return b.ignore(key)
	} else if !isKnown && !namesQuestion {
		return b.handleStranger(rights, to, key)
	}
	if err := b.deps.Access.SeenIn(rights.Principal, &to); err != nil {
		return err
	}
	req, err := b.service.newRequest(rights, run.Origin{Source: "chat", Sender: m.Sender, ReplyTo: &to, Conversation: b.conversationKey(m, rights.Binding)})
	if err != nil {
		return err
	}
	req.bot, req.message, req.key, req.quote, req.origin.Attachments = b, m, key, m.Quote, m.Attachments
	req.origin.Heard, req.hold = b.deps.Redactor.String(m.Heard), b.pasteHold(m)
	if to.Group {
		req.origin.Speaker = speaker(rights.Principal, b.deps.Redactor.String(m.SenderName))
	}

	if isKnown {
		defer b.checkMenu(req.origin)
	}
	if cmd == nil {
		if m.Text, err = req.fromMenu(m.Text); err != nil {
			return err
		}
	}

	var result Result
	switch {
	case isViewer && (cmd == nil || !cmd.forViewers):
		result.Reply = req.phrases.ReadOnly
	case m.Edited:
		result.Reply = req.phrases.Edited
	case m.Unsupported != "":
		result.Reply = fmt.Sprintf(req.phrases.Unsupported, markdown.InlineCode(req.phrases.Translate(m.Unsupported)))
	case strings.TrimSpace(m.Text) == "" && m.Quote == "" && len(m.Attachments) == 0:
	case m.Edits != "":
		result, err = req.handleEdit(run.Key("chat", b.account, m.ReplyTo.Chat, m.Edits), m.Text)
	default:
		if result, err = req.handle(m.Text); result.Run != "" {
			b.acknowledge(m)
		}
	}
	if key = req.key; result.Run != "" && req.hold > 0 {
		b.openPaste(m, result.Run)
	}
	switch {
	case err != nil || result.Reply == "":
		return err
	case result.unmasked:
		return b.service.postUnmasked(key, run.Message{To: to, Text: result.Reply})
	case result.keyUsed:
		key = ""
	case !isKnown && (b.isPublic() || !b.strangers.allow("click "+m.Sender, maxNotices)):
		return b.ignore(key)
	}
	return b.service.post(key, run.Message{To: to, Text: result.Reply})
}

// rightsOf returns the rights of a message's sender, who may be a stranger.
func (b *Bot) rightsOf(m channel.Message) (access.Rights, error) {
	return b.deps.Access.RightsOf(run.Origin{Sender: m.Sender, ReplyTo: b.destination(m)})
}

func (b *Bot) isPublic() bool { return b.channel.Limits().Public }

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

// reportStoreFailure tells the chat that its message could not be stored. This is the only message that is
// sent directly, without the outbox, because the outbox needs the store.
func (b *Bot) reportStoreFailure(ctx context.Context, m channel.Message, cause error) {
	// Principal needs the store only for a paired sender.
	sender, _ := b.deps.Access.Principal(run.Origin{Sender: m.Sender, ReplyTo: b.destination(m)})
	if !sender.Can(identity.StartRuns) || !b.storeFailures.allow(m.ReplyTo.Chat, maxNotices) {
		return
	}
	b.log.Error("cannot store a message, and will keep trying", "chat", m.ReplyTo.Chat, "error", cause)
	if b.isPublic() {
		return
	}
	phrases := b.service.phrases()
	text := phrases.NotStored + "\n" + markdown.CodeBlock(phrases.Translate(cause.Error()))
	if _, err := b.channel.Send(ctx, channel.Post{To: m.ReplyTo, Key: b.deps.Runs.NewID(), Content: channel.Content{Markdown: text}}); err != nil {
		b.log.Error("cannot tell the chat either", "chat", m.ReplyTo.Chat, "error", err)
	}
}

// A noticeLimiter accepts each key once per period, and only a limited number of keys. It stops senders from
// making the bot flood a chat, the log or the store.
type noticeLimiter struct {
	mu    sync.Mutex
	seen  map[string]bool
	since time.Time
}

const (
	noticePeriod = 10 * time.Minute
	// In one period, a bot sends maxNotices notices of each kind, and records maxIgnored ignored messages.
	maxNotices, maxIgnored = 100, 1000
)

// allow reports whether key is new in this period, and fewer than limit keys have been accepted.
func (l *noticeLimiter) allow(key string, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.since) > noticePeriod {
		l.seen, l.since = map[string]bool{}, time.Now()
	}
	if l.seen[key] || len(l.seen) >= limit {
		return false
	}
	l.seen[key] = true
	return true
}
