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
func (w *botWorker) preview(p preview) bool {
	m := &w.mailbox
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.previews, p.Run)
	if w.outbox.IsStreaming(p.Run) {
		w.outbox.Preview(p.Run, p.Text, p.Activity)
		return true
	}
	if m.behind {
		m.previews[p.Run] = p
	}
	return false
}

func (w *botWorker) loadPosted() error {
	m := &w.mailbox
	m.mu.Lock()
	posted := m.posted
	m.posted = nil
	m.mu.Unlock()
	err := w.outbox.Load(posted)

	m.mu.Lock()
	defer m.mu.Unlock()
	m.behind = len(m.posted) > 0
	for id, p := range m.previews {
		if w.outbox.IsStreaming(id) || !m.behind {
			w.outbox.Preview(id, p.Text, p.Activity)
			delete(m.previews, id)
		}
	}
	return err
}

func (w *botWorker) run() (finished bool) {
	if !w.register() {
		return false
	}
	removed := w.serve()
	if w.openCtx.Err() != nil {
		_ = w.loadPosted() // load the last runs' messages; the next holder sends any that are missed
	}
	draining, stop := context.WithTimeout(w.drainCtx, 2*time.Second)
	defer stop()
	w.outbox.Close(draining)
	if w.disconnect != nil {
		w.disconnect()
	}
	w.unregister()
	if !removed {
		return false
	}
	// Any node that still has the bot in its config creates the assignment again.
	if _, err := w.node.Store.Assignments.Release(assignmentKey(botRole, w.account), "", false); err != nil {
		w.node.Store.Abandon()
	}
	return true
}

func (w *botWorker) register() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.openCtx.Err() != nil {
		return false
	}
	w.connected.Add(1)
	w.held[w.account] = w
	return true
}

func (w *botWorker) unregister() {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.held, w.account)
	w.connected.Done()
}

// serve runs the bot until Bots is closed, or returns true when the bot is removed from the config.
func (w *botWorker) serve() (removed bool) {
	for load := w.outbox.Start; ; {
		bot, configured := w.find(w.account)
		if !configured {
			return true
		}
		w.outbox.SetRoutes([]delivery.Route{bot.Route})
		err := load()
		if err == nil {
			load = w.outbox.LoadPending
			w.connect(bot)
			err = w.followPosts()
		}
		if err != nil {
			select {
			case <-time.After(heartbeatInterval):
				w.node.log.Error("cannot read a bot's messages, and will try again", "channel", bot.Name, "error", err)
			case <-w.openCtx.Done():
			}
		}
		if w.openCtx.Err() != nil {
			return false
		}
	}
}

// followPosts passes posted messages to the outbox, until the worker is notified or Bots is closed.
func (w *botWorker) followPosts() (err error) {
	for err == nil {
		select {
		case <-w.mailbox.arrived:
			if len(w.notified) > 0 { // earlier posts may have been lost, and their messages must go first
				signal(w.mailbox.arrived)
				<-w.notified
				return nil
			}
			err = w.loadPosted()
		case <-w.notified:
			return nil
		case <-w.openCtx.Done():
			return nil
		}
	}
	return err
}

// connect starts the bot's link, and first stops any link from an earlier config.
func (w *botWorker) connect(bot Bot) {
	if w.link == bot.Link {
		return
	}
	if w.disconnect != nil {
		w.disconnect()
	}
	w.link, w.disconnect = bot.Link, bot.Link.Start(w.node.ctx, bot.Receiver)
}
