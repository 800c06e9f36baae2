package delivery

import (
	"time"

	"errand/internal/channel"
)

// This file decides how a message survives an outage of its platform.
//
// An attempt that gets a 5xx or no response may have taken effect. An edit, or a send whose key the
// platform still remembers, is simply retried. Any other attempt could show a second copy, so:
//
//  1. It waits until a ping shows that the platform is up. A ping shows nothing in the chat.
//  2. After an outage the message opens a bubble with a placeholder, and its text follows as an edit.
//     If the ping was wrong, the placeholder is repeated and the text is not.
//  3. Where there are no bubbles, the text or file is repeated once, with a label.

const (
	// stuckAfter is how long a due message may be delayed before the channel's health reports it.
	stuckAfter = 3 * time.Second
	// fallbackPlaceholder opens a bubble after an outage if the channel has no placeholder.
	fallbackPlaceholder = "…"
)

// needsPing reports whether the next attempt would create a new message while the platform may be down.
func (m *pendingMessage) needsPing() bool {
	p := &m.Progress
	maybeDown := p.Outage || p.PossibleCopies > 0 || p.OrphanPlaceholders > 0 || m.queue.route.maybeDown.Load()
	return maybeDown && !m.pinged && !m.bubble.mayExist && !m.textUnconfirmed
}

// ping checks whether the platform is up. A successful ping allows one attempt.
func (m *pendingMessage) ping() error {
	r := m.queue.route
	err := r.Link.Ping(m.queue.outbox.ctx, channel.Post{To: m.To.Address, File: m.currentPart().file})
	m.pinged = err == nil
	r.maybeDown.Store(err != nil)
	if err != nil {
		m.Progress.Outage = true
	}
	return err
}

// recordOutcome records whether an attempt suggests that the platform is down.
func (m *pendingMessage) recordOutcome(err error) {
	m.pinged = false
	if !channel.IsRefusal(err) {
		m.queue.route.maybeDown.Store(err != nil)
	}
	if channel.IsServerError(err) {
		m.Progress.Outage = true
	}
}

// needsPlaceholderAfterOutage reports whether the text must wait for a confirmed bubble. See rule 2 above.
func (m *pendingMessage) needsPlaceholderAfterOutage() bool {
	return m.Progress.Outage && m.canStream() && m.Progress.Ref == "" && !m.bubble.lastFrameConfirmed && !m.textUnconfirmed
}

// reportStuck tells the link whether the chat's first due message is stuck, for the health report.
func (q *chatQueue) reportStuck() {
	m := q.find(func(m *pendingMessage) bool { return m.latest.due })
	stuck := m != nil && m.failures > 0 && m.retryAt.Sub(m.failingSince) >= stuckAfter
	if !stuck || q.stuckLink != q.route.Link {
		q.clearStuck()
	}
	if stuck {
		q.stuckLink = q.route.Link
		q.stuckLink.SetStuck(q.chat, m.Error)
	}
}

func (q *chatQueue) clearStuck() {
	if q.stuckLink != nil {
		q.stuckLink.SetStuck(q.chat, "")
		q.stuckLink = nil
	}
}
