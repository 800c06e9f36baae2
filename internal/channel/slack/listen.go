package slack

import (
	"context"
	"errors"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	// minRoutineLifetime is how long a connection must have lasted for Slack's request to reconnect to count
	// as routine.
	minRoutineLifetime = 10 * time.Second
	quoteTimeout       = 5 * time.Second
	// maxCacheEntries limits how many messages and threads a listener remembers.
	maxCacheEntries = 4096
)

// Listen implements channel.Channel. Slack asks for a new connection every few hours. That is not a failure,
// so Listen reconnects without returning.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	for {
		began := time.Now()
		if err := c.runConnection(ctx, inbox); !errors.Is(err, errRefresh) || time.Since(began) < minRoutineLifetime {
			return err
		}
	}
}

// A listener handles events on one goroutine, for as long as it is connected without a gap. It stops as soon as
// the inbox fails. So every message that it remembers has been stored, and the next listener finds the rest in history.
type listener struct {
	*Channel
	inbox channel.Inbox
	bot   *botInfo
	catchUpState

	// expiring is the connection that conn has replaced, until Slack ends it.
	conn, expiring *connection

	// seen maps each recent message to the source that delivered it first. joinedThreads holds the threads in
	// which the bot has been addressed.
	seen          map[messageID]string
	joinedThreads map[messageID]bool
}

type messageID struct{ conversation, ts string }

func (c *Channel) runConnection(ctx context.Context, inbox channel.Inbox) error {
	bot, err := c.fetchBotInfo(ctx)
	if err != nil {
		return err
	}
	address, err := c.socketURL(ctx)
	if err != nil {
		return err
	}
	l := &listener{Channel: c, inbox: inbox, bot: bot, seen: map[messageID]string{}, joinedThreads: map[messageID]bool{}}
	if err := l.loadBookmark(); err != nil {
		return err
	}
	if l.conn, err = c.dial(ctx, address, 0); err != nil {
		return err
	}
	defer func() {
		l.conn.Close()
		l.closeExpiring()
	}()
	inbox.Connected()
	return l.run(ctx)
}

// run handles envelopes and catches up, until the current connection ends or the inbox fails.
func (l *listener) run(ctx context.Context) (err error) {
	for err == nil {
		current, warned, expiring := l.conn.envelopes, l.conn.warned, (<-chan *envelope)(nil)
		if l.expiring != nil {
			warned, expiring = nil, l.expiring.envelopes // There are never more than two connections.
		}
		if len(expiring) > 0 {
			current = nil // The older envelopes go first.
		}
		select {
		case e, open := <-current:
			if !open {
				return l.conn.Err()
			}
			err = l.handleEnvelopes(ctx, l.conn, socket.Batch(e, current))
		case e, open := <-expiring:
			if open {
				err = l.handleEnvelopes(ctx, l.expiring, socket.Batch(e, expiring))
			} else {
				l.closeExpiring()
			}
		case <-warned:
			l.replaceConnection(ctx)
		case <-l.catchUpDue():
			err = l.catchUpStep(ctx)
		}
		if err == nil {
			l.advanceBookmark()
		}
	}
	return err
}

// replaceConnection opens the next connection while the current one still works. Slack does not repeat a
// click, so a gap between the two could lose one.
func (l *listener) replaceConnection(ctx context.Context) {
	var next *connection
	address, err := l.socketURL(ctx)
	if err == nil {
		next, err = l.dial(ctx, address, 1)
	}
	if err != nil {
		l.log.Info("the socket to Slack could not be replaced before its end", "error", err)
		return
	}
	l.conn, l.expiring = next, l.conn
}

func (l *listener) closeExpiring() {
	if l.expiring != nil {
		l.expiring.Close()
		l.expiring = nil
	}
}

// handleEnvelopes stores the messages and clicks in the envelopes. Then it acknowledges all envelopes,
// including those that it ignores, such as slash commands.
func (l *listener) handleEnvelopes(ctx context.Context, conn *connection, batch []*envelope) error {
	var messages []channel.Message
	for _, e := range batch {
		var err error
		if m := e.message(); m != nil {
			err = l.catchUpBeforeEvent(ctx, m.Channel)
			channel.GuardEvent(l.log, func() { messages = l.appendMessage(ctx, messages, m, m.Type) })
		} else if c := e.click(); c != nil {
			err = l.catchUpBeforeEvent(ctx, c.Channel.ID)
			channel.GuardEvent(l.log, func() { messages = append(messages, c.toMessage(l.bot)) })
		}
		if err != nil {
			return err
		}
	}
	if err := channel.Store(ctx, l.inbox, messages); err != nil {
		return err
	}
	for _, e := range batch {
		conn.acknowledge(e)
	}
	return nil
}

// appendMessage appends m to messages, unless no person wrote m or another source has delivered it. One
// mention can arrive from three sources: a message event, an app_mention event and history. The inbox drops
// repeats from the same source.
func (l *listener) appendMessage(ctx context.Context, messages []channel.Message, m *message, source string) []channel.Message {
	if after := m.edited(l.bot.User); after != nil {
		out := l.toNamedMessage(ctx, *after)
		out.ID, out.Edits = after.TS+"-"+after.Edited.TS, after.TS
		if !out.Ambient && after.isReply() {
			l.quoteParent(ctx, &out, after)
		}
		return append(messages, out)
	}
	id := messageID{m.Channel, m.TS}
	if first, ok := l.seen[id]; ok && first != source || !m.isFromPerson(l.bot.User) {
		return messages
	}
	addToCache(l.seen, id, source)
	if at := parseTimestamp(m.TS); at.After(l.newest) {
		l.newest = at
	}

	out := l.toNamedMessage(ctx, *m)
	if thread := (messageID{m.Channel, m.replyThread()}); !out.Ambient && thread.ts != "" && !l.joinedThreads[thread] {
		addToCache(l.joinedThreads, thread, true)
		if m.isReply() {
			l.quoteParent(ctx, &out, m)
		}
	}
	return append(messages, out)
}

// addToCache clears the cache when it is full, which causes only some repeated work.
func addToCache[V any](cache map[messageID]V, id messageID, value V) {
	if len(cache) >= maxCacheEntries {
		clear(cache)
	}
	cache[id] = value
}

// quoteParent adds the thread's first message to out as a quote, if m is the first message in the thread that
// addresses the bot.
func (l *listener) quoteParent(ctx context.Context, out *channel.Message, m *message) {
	ctx, cancel := context.WithTimeout(ctx, quoteTimeout)
	defer cancel()
	var parent message
	for page, err := range l.history(ctx, destination{conversation: m.Channel, thread: m.Thread}, params{"latest": m.TS}) {
		if err != nil {
			l.log.Warn("a thread on Slack could not be read in full, so its first message may not be quoted", "error", err)
		}
		for _, earlier := range page.Messages {
			if earlier.TS == m.Thread {
				parent = earlier
			}
			earlier.Channel, earlier.ParentUser = m.Channel, parent.User
			if earlier.replyThread() == m.Thread && parseTimestamp(earlier.TS).Before(parseTimestamp(m.TS)) && earlier.isFromPerson(l.bot.User) && earlier.isAddressedTo(l.bot.User) {
				return
			}
		}
	}
	files, _ := toAttachments(parent.Files)
	out.Attachments = append(out.Attachments, channel.AsQuoted(files)...)
	out.AddQuote(channel.Quotation{Text: parent.fullText(l.bot.User)})
}
