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

	mark   bookmark
	saved  string       // the bookmark as it was last saved
	stored atomic.Int64 // the sequence number that was last saved
}

// Listen implements channel.Channel. It returns when inbox fails. The next call asks Discord to replay the
// events that were not stored.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	l := &listener{Channel: c, inbox: inbox}
	if err := l.load(); err != nil {
		return err
	}
	defer func() {
		if err := l.save(); err != nil {
			c.log.Warn("some of Discord's events will be read again", "error", err)
		}
	}()

	if l.mark.Session.ID != "" {
		err := l.hold(ctx, l.resume)
		// The session may belong to an earlier token. If the current token is bad too, identify detects that
		// before it connects.
		if l.connected || !errors.Is(err, errSessionGone) && !errors.Is(err, errBadToken) {
			return err
		}
		l.mark.Session = session{}
		l.stored.Store(0)
	}
	return l.hold(ctx, l.identify)
}

func (l *listener) load() (err error) {
	if l.saved, err = l.inbox.Bookmark(); err != nil {
		return fmt.Errorf("read the bookmark: %w", err)
	}
	if l.saved != "" && json.Unmarshal([]byte(l.saved), &l.mark) != nil {
		l.log.Warn("the bookmark cannot be read, so messages written meanwhile are missed")
		l.mark = bookmark{}
	}
	if l.mark.Session.Intents != l.intents {
		l.mark.Session = session{}
	}
	l.saved = string(encode(l.mark))
	l.stored.Store(l.mark.Session.Seq)
	return nil
}

func (l *listener) save() error {
	if text := string(encode(l.mark)); text != l.saved {
		if err := l.inbox.SetBookmark(text); err != nil {
			return fmt.Errorf("store the bookmark: %w", err)
		}
		l.saved = text
		l.stored.Store(l.mark.Session.Seq)
	}
	return nil
}

// hold connects and handles events until the connection ends, including the events that were read before the
// end.
func (l *listener) hold(ctx context.Context, connect func(context.Context) (*connection, error)) error {
	conn, err := connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var saveDue <-chan time.Time
	for err == nil {
		select {
		case <-saveDue:
			saveDue, err = nil, l.save()
		case first, open := <-conn.events:
			if !open {
				err = conn.Err()
				break
			}
			if err = l.begin(ctx, first); err == nil {
				err = l.handle(ctx, socket.Batch(first, conn.events), func(k *click) { l.answer(ctx, conn, k) })
			}
			if saveDue == nil {
				saveDue = time.After(saveDelay)
			}
		}
	}
	if errors.Is(err, errSessionGone) {
		l.mark.Session = session{}
	}
	return err
}

// begin runs before a connection's first event is handled. It saves a new session, reports the connection,
// and catches up.
func (l *listener) begin(ctx context.Context, first frame) error {
	if l.connected {
		return nil
	}
	if l.mark.Session.ID == "" {
		var ready struct {
			Session string `json:"session_id"`
			URL     string `json:"resume_gateway_url"`
		}
		if first.Type != "READY" || json.Unmarshal(first.Data, &ready) != nil || ready.Session == "" {
			return errors.New("the gateway did not begin a session as Discord's does; check url and any proxy")
		}
		l.mark.Session = session{ready.Session, ready.URL, first.Seq, l.intents}
		if len(l.mark.Watched) > 0 && l.mark.Behind.IsZero() {
			l.mark.Behind = time.Now()
		}
		if err := l.save(); err != nil {
			return err
		}
	}
	l.connected = true
	l.inbox.Connected()
	return l.catchUp(ctx)
}

// handle stores the messages and clicks in events. Only then does it acknowledge the clicks and advance the
// bookmark.
func (l *listener) handle(ctx context.Context, events []frame, acknowledge func(*click)) error {
	var b batch
	seq := l.mark.Session.Seq
	for _, event := range events {
		seq = max(seq, event.Seq)
		switch event.Type {
		case "MESSAGE_CREATE":
			if m := l.decodeMessage(event.Data); m != nil {
				if err := l.addMessage(ctx, &b, m); err != nil {
					return err
				}
			}
		case "INTERACTION_CREATE":
			if k := l.decodeClick(event.Data); k != nil {
				if err := l.addClick(ctx, &b, k); err != nil {
					return err
				}
			}
		}
	}
	if err := l.store(ctx, &b); err != nil {
		return err
	}
	for _, k := range b.clicks {
		acknowledge(k)
	}
	l.mark.Session.Seq = seq
	if b.newPlace {
		return l.save() // Save at once, because Discord cannot list a bot's direct chats after a crash.
	}
	return nil
}
