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
	// minLife is how long a connection must have lasted for Slack's request to reconnect to count as routine.
	minLife      = 10 * time.Second
	quoteTimeout = 5 * time.Second
	// maxRemembered limits how many messages and threads a listener remembers.
	maxRemembered = 4096
)

// Listen implements channel.Channel. Slack asks for a new connection every few hours. That is not a failure,
// so Listen reconnects without returning.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	for {
		began := time.Now()
		if err := c.hold(ctx, inbox); !errors.Is(err, errRefresh) || time.Since(began) < minLife {
			return err
		}
	}
}

// A session handles the events of one connection, on one goroutine. It stops as soon as the inbox fails. So
// every message that it remembers has been stored, and the next listener finds the rest in history.
type session struct {
	*Channel
	inbox channel.Inbox
	me    *identity
	backlog

	// seen maps each recent message to the source that delivered it first. joinedThreads holds the threads in
	// which the bot has been addressed.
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

// handle stores the messages and clicks in the envelopes. Then it acknowledges all envelopes, including those
// that it ignores, such as slash commands.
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

// collect appends m to messages, unless no person wrote m or another source has delivered it. One mention can
// arrive from three sources: a message event, an app_mention event and history. The inbox drops repeats from
// the same source.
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

// remember clears the cache when it is full, which causes only some repeated work.
func remember[V any](memory map[messageID]V, id messageID, value V) {
	if len(memory) >= maxRemembered {
		clear(memory)
	}
	memory[id] = value
}

// quoteParent adds the thread's first message to out as a quote, if m is the first message in the thread that
// addresses the bot.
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
