package delivery

import (
	"cmp"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

// patience is how long a message is tried without success before it is given up.
const patience = 24 * time.Hour

// deliver takes the next step towards settling a due item: at most one attempt.
func (d *item) deliver() {
	d.split()
	p, r := &d.Progress, d.lane.route
	end, mortal := d.endOfLife()
	outlived := mortal && !time.Now().Before(end)
	switch {
	case !d.Ended.IsZero():
		d.end(d.State, d.Error)
	case p.Part >= len(d.parts):
		d.conclude()
	case outlived || p.Rotating:
		d.retire()
	case p.PossibleCopies > 0 && r.HoldUnconfirmed:
		d.end(store.Held, "a send was not confirmed, and on_unknown is hold")
	case p.PossibleCopies > 1:
		d.settlePart("neither a send nor its one repeat was confirmed")
	case d.needsPing():
		if err := d.ping(); err != nil {
			d.afterAttempt(err, false)
		}
	case d.needsPlaceholder() || d.needsPlaceholderAfterOutage():
		p.Idle = p.Outage // After a crash, this attempt must not count as a copy of the text.
		if attempted, err := d.frame(channel.Content{Markdown: cmp.Or(r.Placeholder, fallbackPlaceholder)}, "", false); attempted {
			d.afterAttempt(err, true)
		}
	default:
		d.sendPart()
	}
}

// sendPart makes one attempt at the current part: in a bubble where that can be repeated without
// harm, and otherwise as a new message.
func (d *item) sendPart() {
	p, r, content := &d.Progress, d.lane.route, d.content()
	var attempted bool
	var err error
	inBubble, wasResting := d.begun || d.streams() && r.KeyedStreams, p.Idle
	if p.Idle = false; inBubble {
		attempted, err = d.frame(content, content.Markdown, true)
	} else if attempted = d.mayPost(d.keyed() && !d.unsure) && d.save(); attempted {
		_, err = r.Link.Send(d.lane.outbox.life, channel.Post{
			To: d.To.Address, Key: fmt.Sprintf("%s-p%d", d.ID, p.Bubble), Retry: d.unsure || p.PossibleCopies > 0, Content: content, File: d.file(),
		})
		d.recordOutcome(err)
	}
	_, refused := reasonOf(err)
	switch {
	case !attempted:
		p.Idle = wasResting
		return
	case err == nil && p.PossibleCopies > 0:
		d.settlePart("a send was not confirmed, so it was repeated once, with a label")
		return
	case err == nil:
		d.settlePart("")
		return
	case refused:
	case inBubble || d.keyed():
		d.unsure = true
	default:
		p.PossibleCopies++
	}
	d.afterAttempt(err, inBubble)
}

// afterAttempt decides how to go on after an attempt that did not settle the part.
func (d *item) afterAttempt(err error, inBubble bool) {
	p := &d.Progress
	var events []trace.Event
	switch reason, _ := reasonOf(err); {
	case err == nil:
	case reason == channel.Unavailable && (d.failures == 0 || time.Since(d.failingSince) < patience):
		if d.failures == 0 {
			events = append(events, d.event(trace.DeliveryDelayed, "", err.Error()))
		}
		d.Error = err.Error()
		d.retryLater(err)
	case d.part().buttons != nil && d.part().apart && reason != channel.Unavailable:
		d.settlePart("") // the text before them says what to type
		return
	case !p.Plain && (reason == channel.BadMarkup || reason == channel.Rejected && d.part().buttons != nil):
		p.Plain = true
	case inBubble && d.reroute(reason):
	case inBubble && reason != channel.Unavailable:
		if p.NoBubbles, p.Rotating = true, d.begun && !d.unsure; !p.Rotating {
			d.leaveBubble()
		}
	case d.unsure || p.PossibleCopies > 0:
		d.end(store.Unknown, "a send was not confirmed, and then: "+err.Error())
		return
	case d.file() != nil && reason != channel.Unavailable:
		p.FileRefused, d.parts = err.Error(), nil
		d.leaveBubble()
	default:
		d.end(store.Dead, err.Error())
		return
	}
	p.Idle = err != nil && !d.unsure
	d.save(events...)
}

// settlePart moves on to the next part. A doubt says why this one may not have been shown just once.
func (d *item) settlePart(doubt string) {
	p := &d.Progress
	d.unsure = false
	d.leaveBubble()
	p.Part, p.UnknownReason = p.Part+1, cmp.Or(p.UnknownReason, doubt)
	p.PossibleCopies, p.OrphanPlaceholders, p.Plain, p.Outage, p.Idle = 0, 0, false, false, true
	d.failures, d.Error = 0, ""
	if p.Part < len(d.parts) {
		d.save()
	} else {
		d.conclude() // at once, since a next step may have to wait for the link
	}
}

// conclude ends a delivery whose parts are all settled.
func (d *item) conclude() {
	switch p := &d.Progress; {
	case p.FileRefused != "":
		d.end(store.Dead, p.FileRefused)
	case p.UnknownReason != "":
		d.end(store.Unknown, p.UnknownReason)
	default:
		d.end(store.Accepted, "")
	}
}

// end stores how the delivery ended. Until that is done it keeps its place in the lane.
func (d *item) end(state store.DeliveryState, reason string) {
	d.State, d.Error, d.Ended = state, reason, time.Now()
	if !d.save(d.event(trace.DeliveryEnded, state, reason)) {
		return
	}
	if state != store.Accepted {
		d.lane.outbox.log.Warn("a message may not have arrived", "delivery", d.ID, "to", d.To, "state", state, "error", reason)
	}
	d.lane.finished(d)
}

func (d *item) event(kind trace.Type, state store.DeliveryState, reason string) trace.Event {
	return trace.Event{At: time.Now(), Type: kind, Detail: trace.Detail{ID: d.ID, To: d.To.String(), Status: string(state), Error: reason}}
}
