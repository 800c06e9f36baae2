package cluster

import (
	"context"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/engine/delivery"
)

// A botWorker keeps one bot connected, and has its own outbox for that bot's messages.
type botWorker struct {
	*Bots
	account  string
	notified <-chan struct{}
	outbox   *delivery.Outbox
	mailbox  mailbox

	// link is connected until disconnect is called.
	link       *channel.Link
	disconnect func()
}

// A mailbox holds the message ids and previews that a botWorker has not passed to its outbox yet.
type mailbox struct {
	arrived chan struct{}

	mu       sync.Mutex
	posted   []string
	previews map[string]preview // by run
	// behind means that the outbox may not have loaded all posted messages yet.
	behind bool
}

func (m *mailbox) post(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.posted, m.behind = append(m.posted, id), true
	signal(m.arrived)
}

// preview passes a preview to the outbox, after the messages that were posted before it. It reports whether
// the outbox is known to have the run's live message.
func (h *botWorker) preview(p preview) bool {
	m := &h.mailbox
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.previews, p.Run)
	if h.outbox.HasLive(p.Run) {
		h.outbox.Preview(p.Run, p.Text, p.Activity)
		return true
	}
	if m.behind {
		m.previews[p.Run] = p
	}
	return false
}

func (h *botWorker) loadPosted() error {
	m := &h.mailbox
	m.mu.Lock()
	posted := m.posted
	m.posted = nil
	m.mu.Unlock()
	err := h.outbox.Load(posted)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.behind = len(m.posted) > 0
	for id, p := range m.previews {
		if h.outbox.HasLive(id) || !m.behind {
			h.outbox.Preview(id, p.Text, p.Activity)
			delete(m.previews, id)
		}
	}
	return err
}

func (h *botWorker) run() (finished bool) {
	if !h.register() {
		return false
	}
	removed := h.serve()
	if h.openCtx.Err() != nil {
		_ = h.loadPosted() // load the last runs' messages; the next holder sends any that are missed
	}
	draining, stop := context.WithTimeout(h.drainCtx, 2*time.Second)
	defer stop()
	h.outbox.Close(draining)
	if h.disconnect != nil {
		h.disconnect()
	}
	h.unregister()
	if !removed {
		return false
	}
	// Any node that still has the bot in its config creates the assignment again.
	if _, err := h.node.Store.Assignments.Release(assignmentKey(botRole, h.account), "", false); err != nil {
		h.node.Store.Abandon()
	}
	return true
}

func (h *botWorker) register() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.openCtx.Err() != nil {
		return false
	}
	h.connected.Add(1)
	h.held[h.account] = h
	return true
}

func (h *botWorker) unregister() {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, h.account)
	h.connected.Done()
}

// serve runs the bot until Bots is closed, or returns true when the bot is removed from the config.
func (h *botWorker) serve() (removed bool) {
	for load := h.outbox.Start; ; {
		bot, configured := h.find(h.account)
		if !configured {
			return true
		}
		h.outbox.SetRoutes([]delivery.Route{bot.Route})
		err := load()
		if err == nil {
			load = h.outbox.LoadPending
			h.connect(bot)
			err = h.followPosts()
		}
		if err != nil {
			select {
			case <-time.After(heartbeatInterval):
				h.node.log.Error("cannot read a bot's messages, and will try again", "channel", bot.Name, "error", err)
			case <-h.openCtx.Done():
			}
		}
		if h.openCtx.Err() != nil {
			return false
		}
	}
}

// followPosts passes posted messages to the outbox, until the worker is notified or Bots is closed.
func (h *botWorker) followPosts() (err error) {
	for err == nil {
		select {
		case <-h.mailbox.arrived:
			if len(h.notified) > 0 { // earlier posts may have been lost, and their messages must go first
				signal(h.mailbox.arrived)
				<-h.notified
				return nil
			}
			err = h.loadPosted()
		case <-h.notified:
			return nil
		case <-h.openCtx.Done():
			return nil
		}
	}
	return err
}

// connect starts the bot's link, and first stops any link from an earlier config.
func (h *botWorker) connect(bot Bot) {
	if h.link == bot.Link {
		return
	}
	if h.disconnect != nil {
		h.disconnect()
	}
	h.link, h.disconnect = bot.Link, bot.Link.Start(h.node.ctx, bot.Receiver)
}
