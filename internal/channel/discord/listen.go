package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

// saveDelay is how long saving the bookmark may be delayed. The delay avoids a second commit for each
// message, and causes only some repeats after a crash.
const saveDelay = 10 * time.Second

// A listener holds the state of one call of Listen.
type listener struct {
	*Channel
	inbox     channel.Inbox
	connected bool

	bookmark  bookmark
	savedJSON string       // the bookmark as it was last saved
	savedSeq  atomic.Int64 // the sequence number that was last saved
}

// Listen implements channel.Channel. It returns when inbox fails. The next call asks Discord to replay the
// events that were not stored.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	l := &listener{Channel: c, inbox: inbox}
	if err := l.loadBookmark(); err != nil {
		return err
	}
	defer func() {
		if err := l.saveBookmark(); err != nil {
			c.log.Warn("some of Discord's events will be read again", "error", err)
		}
	}()

	if l.bookmark.Session.ID != "" {
		err := l.runConnection(ctx, l.resume)
		// The session may belong to an earlier token. If the current token is bad too, identify detects that
		// before it connects.
		if l.connected || !errors.Is(err, errSessionGone) && !errors.Is(err, errBadToken) {
			return err
		}
		l.bookmark.Session = session{}
		l.savedSeq.Store(0)
	}
	return l.runConnection(ctx, l.identify)
}

func (l *listener) loadBookmark() (err error) {
	if l.savedJSON, err = l.inbox.Bookmark(); err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	if l.savedJSON != "" && json.Unmarshal([]byte(l.savedJSON), &l.bookmark) != nil {
		l.log.Warn("the bookmark cannot be read, so messages written meanwhile are missed")
		l.bookmark = bookmark{}
	}
	if l.bookmark.Session.Intents != l.intents {
		l.bookmark.Session = session{}
	}
	l.savedJSON = channel.EncodeJSON(l.bookmark)
	l.savedSeq.Store(l.bookmark.Session.Seq)
	return nil
}

func (l *listener) saveBookmark() error {
	if text := channel.EncodeJSON(l.bookmark); text != l.savedJSON {
		if err := l.inbox.SetBookmark(text); err != nil {
			return fmt.Errorf("store the bookmark: %w", err)
		}
		l.savedJSON = text
		l.savedSeq.Store(l.bookmark.Session.Seq)
	}
	return nil
}

// runConnection connects and handles events until the connection ends, including the events that were read
// before the end.
func (l *listener) runConnection(ctx context.Context, connect func(context.Context) (*connection, error)) error {
	conn, err := connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var saveDue <-chan time.Time
	historyRetry := time.NewTicker(historyRetryInterval)
	defer historyRetry.Stop()
	for err == nil {
		select {
		case <-saveDue:
			saveDue, err = nil, l.saveBookmark()
		case <-historyRetry.C:
			if l.connected {
				err = l.catchUp(ctx)
			}
			historyRetry.Reset(historyRetryInterval) // Slow attempts must leave time for live events.
		case first, open := <-conn.events:
			if !open {
				err = conn.Err()
				break
			}
			if err = l.prepareSession(ctx, first); err == nil {
				err = l.handleEvents(ctx, socket.Batch(first, conn.events), func(i *interaction) { l.acknowledge(ctx, conn, i) })
			}
			if saveDue == nil {
				saveDue = time.After(saveDelay)
			}
		}
	}
	if errors.Is(err, errSessionGone) {
		l.bookmark.Session = session{}
	}
	return err
}

// prepareSession runs before a connection's first event is handled. It saves a new session, reports the
// connection, and catches up.
func (l *listener) prepareSession(ctx context.Context, first frame) error {
	if l.connected {
		return nil
	}
	if l.bookmark.Session.ID == "" {
		var ready struct {
			Session string `json:"session_id"`
			URL     string `json:"resume_gateway_url"`
		}
		if first.Type != "READY" || json.Unmarshal(first.Data, &ready) != nil || ready.Session == "" {
			return errors.New("the gateway did not begin a session as Discord's does; check url and any proxy")
		}
		l.bookmark.Session = session{ready.Session, ready.URL, first.Seq, l.intents}
		if len(l.bookmark.Positions) > 0 && l.bookmark.CatchUpSince.IsZero() {
			l.bookmark.CatchUpSince = time.Now()
		}
		if err := l.saveBookmark(); err != nil {
			return err
		}
	}
	l.connected = true
	l.inbox.Connected()
	return l.catchUp(ctx)
}

// handleEvents stores the messages and interactions in events. Only then does it acknowledge the latter and advance
// the bookmark.
func (l *listener) handleEvents(ctx context.Context, events []frame, acknowledge func(*interaction)) error {
	var b batch
	seq := l.bookmark.Session.Seq
	for _, event := range events {
		seq = max(seq, event.Seq)
		var err error
		channel.GuardEvent(l.log, func() { err = l.addEvent(ctx, &b, event) })
		if err != nil {
			return err
		}
	}
	if err := l.store(ctx, &b); err != nil {
		return err
	}
	for _, i := range b.interactions {
		acknowledge(i)
	}
	l.bookmark.Session.Seq = seq
	if b.hasNewChannel {
		return l.saveBookmark() // Save at once, because Discord cannot list a bot's direct chats after a crash.
	}
	return nil
}

// A batch holds the messages for one call of the inbox, and the work to do once they are stored.
type batch struct {
	inbound       []channel.Message
	handled       []*message
	interactions  []*interaction
	hasNewChannel bool
	isHistory     bool
}

// decodeMessage returns nil for a malformed message.
func (c *Channel) decodeMessage(data []byte) *message {
	m := new(message)
	if err := json.Unmarshal(data, m); err != nil || m.ID == 0 || m.ChannelID == 0 {
		c.log.Warn("skipped a malformed message from Discord", "id", m.ID, "error", err)
		return nil
	}
	return m
}

func (l *listener) addEvent(ctx context.Context, b *batch, event frame) error {
	switch event.Type {
	case "MESSAGE_CREATE":
		if m := l.decodeMessage(event.Data); m != nil {
			return l.addMessage(ctx, b, m)
		}
	case "MESSAGE_UPDATE": // This also comes when Discord adds a link's preview, without an edit's time.
		if m := l.decodeMessage(event.Data); m != nil && !m.Edited.IsZero() && m.Edited.Sub(m.Created) <= channel.MaxEditAge {
			return l.addEdit(ctx, b, m)
		}
	case "INTERACTION_CREATE":
		return l.addInteraction(ctx, b, event.Data)
	}
	return nil
}

func (l *listener) addMessage(ctx context.Context, b *batch, m *message) (err error) {
	if m.botRole, err = l.mentionedBotRole(ctx, m); err != nil {
		return err
	}
	if involved := m.Author.ID == l.botID || m.isFromPerson() && m.isAddressedTo(l.botID); involved && l.bookmark.track(m) {
		b.hasNewChannel = true
	}
	b.handled = append(b.handled, m)
	inbound, err := l.convertMessage(ctx, m)
	b.inbound = append(b.inbound, inbound...)
	return err
}

func (l *listener) addEdit(ctx context.Context, b *batch, m *message) (err error) {
	if m.botRole, err = l.mentionedBotRole(ctx, m); err != nil {
		return err
	}
	inbound, err := l.convertMessage(ctx, m)
	for _, in := range inbound {
		in.ID, in.Edits = fmt.Sprintf("%s-%d", in.ID, m.Edited.UnixMilli()), in.ID
		b.inbound = append(b.inbound, in)
	}
	return err
}

func (l *listener) store(ctx context.Context, b *batch) error {
	if err := channel.Store(ctx, l.inbox, b.inbound); err != nil {
		return err
	}
	for _, m := range b.handled {
		if b.isHistory || !l.bookmark.Positions[m.ChannelID].Delayed {
			l.bookmark.markRead(m)
		}
	}
	return nil
}
