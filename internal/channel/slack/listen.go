package slack

import (
	"context"
	"errors"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	// minLife is how long a connection must have lasted for its renewal to count as routine.
	minLife      = 10 * time.Second
	quoteTimeout = 5 * time.Second
	// maxRemembered bounds the messages and threads that a session remembers.
	maxRemembered = 4096
)

// Listen implements channel.Channel. Slack renews a connection every few hours, which is no failure
// and does not end the call.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	for {
		began := time.Now()
		if err := c.hold(ctx, inbox); !errors.Is(err, errRefresh) || time.Since(began) < minLife {
			return err
		}
	}
}

// A session is the work of one connection, all done on one goroutine. It ends as soon as inbox fails,
// so what it remembers as handed on has been stored, and the next session finds the rest in history.
type session struct {
	*Channel
	inbox channel.Inbox
	me    *identity
	backlog

	// heard has the way by which each recent message came first, and joined the threads in which the
	// bot has been addressed.
	heard  map[messageID]string
	joined map[messageID]bool
}

type messageID struct{ conversation, ts string }

func (c *Channel) hold(ctx context.Context, inbox channel.Inbox) error {
	me, err := c.identify(ctx)
	if err != nil {
		return err
	}
	address, err := c.socketURL(ctx)
	if err != nil {
		return err
	}
	s := &session{Channel: c, inbox: inbox, me: me, heard: map[messageID]string{}, joined: map[messageID]bool{}}
	if err := s.openBookmark(); err != nil {
		return err
	}
	conn, err := c.dial(ctx, address)
	if err != nil {
		return err
	}
	defer conn.Close()
	inbox.Connected()

	for err == nil {
		select {
		case e, open := <-conn.envelopes:
			if !open {
				return conn.Err()
			}
			err = s.handle(ctx, conn, socket.Batch(e, conn.envelopes))
		case <-s.due():
			err = s.sweep(ctx)
		}
		if err == nil {
			s.moveBookmark()
		}
	}
	return err
}

// handle stores what the envelopes bring, and then acknowledges them all, slash commands included.
func (s *session) handle(ctx context.Context, conn *connection, batch []*envelope) error {
	var messages []channel.Message
	for _, e := range batch {
		if m := e.message(); m != nil {
			if err := s.catchUpFirst(ctx, m.Channel); err != nil {
				return err
			}
			messages = s.collect(ctx, messages, m, m.Type)
		} else if c := e.click(); c != nil {
			if err := s.catchUpFirst(ctx, c.Channel.ID); err != nil {
				return err
			}
			messages = append(messages, c.translate(s.me))
		}
	}
	if err := s.store(ctx, messages); err != nil {
		return err
	}
	for _, e := range batch {
		conn.acknowledge(e)
	}
	return nil
}

func (s *session) store(ctx context.Context, messages []channel.Message) error {
	if len(messages) == 0 {
		return nil
	}
	if err := s.inbox.Receive(ctx, messages); err != nil {
		return fmt.Errorf("store messages from Slack: %w", err)
	}
	return nil
}

// collect adds m to messages, unless no person wrote it or it has come by another way: one mention is
// a message event, an app_mention event and part of history. A true repeat is for the inbox to drop.
func (s *session) collect(ctx context.Context, messages []channel.Message, m *message, way string) []channel.Message {
	id := messageID{m.Channel, m.TS}
	if first, ok := s.heard[id]; ok && first != way || !m.byPerson(s.me.User) {
		return messages
	}
	remember(s.heard, id, way)
	if at := instant(m.TS); at.After(s.newest) {
		s.newest = at
	}

	out := m.translate(s.me)
	if thread := (messageID{m.Channel, m.thread()}); !out.Ambient && thread.ts != "" && !s.joined[thread] {
		remember(s.joined, thread, true)
		if m.isReply() {
			s.quoteParent(ctx, &out, m)
		}
	}
	return append(messages, out)
}

// remember forgets everything when it is full, which costs only some repeated work.
func remember[V any](memory map[messageID]V, id messageID, value V) {
	if len(memory) >= maxRemembered {
		clear(memory)
	}
	memory[id] = value
}

// quoteParent has out quote the parent of m's thread, if m is the first to address the bot there.
func (s *session) quoteParent(ctx context.Context, out *channel.Message, m *message) {
	ctx, cancel := context.WithTimeout(ctx, quoteTimeout)
	defer cancel()
	var parent message
	for page, err := range s.history(ctx, place{conversation: m.Channel, thread: m.Thread}, params{"latest": m.TS}) {
		if err != nil {
			s.log.Warn("a thread on Slack could not be read in full, so its first message may not be quoted", "error", err)
		}
		for _, earlier := range page.Messages {
			if earlier.TS == m.Thread {
				parent = earlier
			}
			earlier.Channel, earlier.ParentUser = m.Channel, parent.User
			if earlier.thread() == m.Thread && instant(earlier.TS).Before(instant(m.TS)) && earlier.byPerson(s.me.User) && earlier.addresses(s.me.User) {
				return
			}
		}
	}
	files, _ := attachments(parent.Files)
	out.Attachments = append(out.Attachments, files...)
	out.AddQuote(channel.Quotation{Text: parent.wholeText(s.me.User)})
}
