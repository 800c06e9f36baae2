package delivery

import (
	"errors"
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
	// serverErrorBackoff is the first wait after a 5xx to a new message. It outlasts most bursts.
	serverErrorBackoff = 3 * time.Second
	// stuckAfter is how long a due message may be delayed before the channel's health reports it.
	stuckAfter = 3 * time.Second
	// fallbackPlaceholder opens a bubble after an outage if the channel has no placeholder.
	fallbackPlaceholder = "…"
)

// needsPing reports whether the next attempt would create a new message while the platform may be down.
func (d *item) needsPing() bool {
	p := &d.Progress
	return !d.begun && !d.unsure && !d.pinged && (p.Outage || p.PossibleCopies > 0 || p.OrphanPlaceholders > 0 || d.lane.route.maybeDown.Load())
}

// ping checks whether the platform is up. A successful ping allows one attempt.
func (d *item) ping() error {
	r := d.lane.route
	err := r.Link.Ping(d.lane.outbox.life, channel.Post{To: d.To.Address, File: d.part().file})
	d.pinged = err == nil
	r.maybeDown.Store(err != nil)
	if err != nil {
		d.Progress.Outage = true
	}
	return err
}

// recordOutcome notes what an attempt has revealed about the platform.
func (d *item) recordOutcome(err error) {
	d.pinged = false
	if _, refused := reasonOf(err); !refused {
		d.lane.route.maybeDown.Store(err != nil)
	}
	if isServerError(err) {
		d.Progress.Outage = true
	}
}

// needsPlaceholderAfterOutage reports whether the text must wait for a confirmed bubble. See rule 2 above.
func (d *item) needsPlaceholderAfterOutage() bool {
	return d.Progress.Outage && d.streams() && d.Progress.Ref == "" && !d.confirmed && !d.unsure
}

// reportHealth tells the link whether the chat's next due message is stuck.
func (l *lane) reportHealth() {
	l.outbox.mu.Lock()
	d := l.firstDue()
	l.outbox.mu.Unlock()
	if d == nil || d.failures == 0 || d.notBefore.Sub(d.failingSince) < stuckAfter || d.Error == "" {
		l.clearHealth()
		return
	}
	l.stuckOn = l.route.Link
	l.stuckOn.SetStuck(l.chat, d.Error)
}

func (l *lane) clearHealth() {
	if l.stuckOn != nil {
		l.stuckOn.SetStuck(l.chat, "")
		l.stuckOn = nil
	}
}

func isServerError(err error) bool {
	_, ok := errors.AsType[*channel.ServerError](err)
	return ok
}
