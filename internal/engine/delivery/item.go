package delivery

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = time.Minute
	// maxStrays is how many unconfirmed placeholders a message may leave before it does without one.
	maxStrays = 2
	// promptly is how soon after its delivery was made a first bubble counts as opened with it,
	// which spares a commit.
	promptly = 10 * time.Second
)

// An item is a delivery in progress. All but its mailbox belongs to its lane's goroutine.
type item struct {
	store.Delivery
	lane  *lane
	mail  mailbox
	saved store.Progress
	// inherited means that it comes from an earlier process and has yet to resume, and suspect that
	// that process may have been making an attempt at its text.
	inherited, suspect bool

	// begun means that a frame may have reached the current bubble, and unsure that its closing frame,
	// or a post with a key, may have arrived. confirmed means that the last frame did.
	begun, unsure, confirmed bool
	// pinged means that a ping has succeeded since the last attempt.
	pinged bool
	// shown is the bubble's last draft, and worded whether that had any of the answer.
	shown  string
	worded bool
	// drafted is when it last had a turn for a draft, and repeatAt when that is owed again for ProgressLag.
	drafted, repeatAt time.Time
	// muted stops the drafts, and plainDrafts their formatting, after a refusal.
	muted, plainDrafts bool
	// bubblesLost counts those refused since one last took more than an opening frame.
	bubblesLost int

	parts        []part
	failures     int
	failingSince time.Time
	notBefore    time.Time
}

// A mailbox is the latest that a run has for an item: a preview or, once due, the final text.
type mailbox struct {
	text, activity string
	extras         run.Extras
	unread, due    bool
}

// resume assumes the worst of what an earlier process may have been doing.
func (d *item) resume() {
	p := &d.Progress
	attempted := d.suspect && !p.Idle && !p.Rotating
	d.inherited, d.suspect = false, false
	mayHaveBegun := d.streams() && (p.Bubble == 0 || !p.OpenedAt.IsZero())
	switch {
	case p.Ref != "" || mayHaveBegun && d.lane.route.KeyedStreams:
		d.begun, d.unsure = true, attempted
	case d.streams() && d.lane.route.KeyedStreams:
	case d.needsPlaceholder() || d.Live:
		if mayHaveBegun && !p.Idle && !p.Outage {
			d.strayed()
		}
	case attempted && d.keyed():
		d.unsure = true
	case attempted:
		p.PossibleCopies++
		p.Idle = true
	}
}

// streams reports whether the item may use a bubble.
func (d *item) streams() bool {
	r := d.lane.route
	return r.Link.CanStream() && !d.Progress.NoBubbles && (d.To.Reply != "" || !r.StreamsNeedReply) && !d.part().apart
}

// keyed reports whether a post of the current part can be repeated with no second copy.
func (d *item) keyed() bool {
	r := d.lane.route
	return r.KeyTTL > 0 && (d.part().file == nil || r.KeyedFiles)
}

// keyForgotten reports whether the platform no longer knows the key of what it may be showing.
func (d *item) keyForgotten(now time.Time) bool {
	life := d.lane.route.KeyTTL
	return life > 0 && (d.begun || d.unsure) && d.Progress.Ref == "" && now.Sub(cmp.Or(d.Progress.OpenedAt, d.Created)) >= life
}

// needsPlaceholder reports whether the text must wait until a bubble's id is stored: on a platform
// with no keys, that is the only way to make its send repeatable.
func (d *item) needsPlaceholder() bool {
	r := d.lane.route
	return d.streams() && !d.begun && !r.KeyedStreams && r.Placeholder != "" && d.Run != "" && (d.Live || r.KeyTTL == 0)
}

// endOfLife returns when the current bubble must be closed, if it must.
func (d *item) endOfLife() (end time.Time, mortal bool) {
	life := d.lane.route.StreamTTL
	return cmp.Or(d.Progress.OpenedAt, d.Created).Add(life), d.begun && life > 0
}

// mayPost takes a new message's place in the platform's rates, or else has the item wait for one.
// If its key or its bubble will age, it notes since when.
func (d *item) mayPost(ages bool) bool {
	now := time.Now()
	if d.notBefore = d.lane.route.pacer.take(d.To.Address, now); !d.notBefore.IsZero() {
		return false
	}
	if ages && (d.Progress.Bubble > 0 || now.Sub(d.Created) > promptly) {
		d.Progress.OpenedAt = now
	}
	return true
}

// frame makes one attempt on the current bubble, which it begins if need be. Whatever must be known
// after a crash is stored first; if that or the pace stands in the way, no attempt is made.
func (d *item) frame(content channel.Content, body string, done bool) (attempted bool, err error) {
	p, r := &d.Progress, d.lane.route
	if !d.begun && !d.mayPost(true) || !d.save() {
		return false, nil
	}
	receipt, err := r.Link.Stream(d.lane.outbox.life, channel.Frame{
		Post: channel.Post{To: d.To.Address, Key: fmt.Sprintf("%s-%d", d.ID, p.Bubble), Retry: d.begun && !d.confirmed, Content: content},
		Ref:  p.Ref, Body: body, Done: done,
	})
	d.lane.lastFrame, d.confirmed = time.Now(), err == nil
	d.recordOutcome(err)
	_, refused := errors.AsType[*channel.Refusal](err)
	switch {
	case err == nil:
		if d.begun || done {
			d.bubblesLost = 0
		}
		d.begun, d.failures, p.Ref = true, 0, cmp.Or(p.Ref, receipt.Ref)
	case refused || d.begun:
	case r.KeyedStreams:
		d.begun = true
	case !isServerError(err): // Giving up on bubbles during an outage would put the text at risk.
		d.strayed()
	}
	return true, err
}

func (d *item) strayed() {
	d.Progress.OrphanPlaceholders++
	d.Progress.NoBubbles = d.Progress.OrphanPlaceholders >= maxStrays
}

// leaveBubble gives up the current bubble, and counts the copy that it may be showing.
func (d *item) leaveBubble() {
	p := &d.Progress
	if d.unsure {
		p.PossibleCopies++
	}
	p.Bubble, p.Ref, p.OpenedAt, p.Rotating = p.Bubble+1, "", time.Time{}, false
	d.begun, d.unsure, d.confirmed, d.shown, d.worded = false, false, false, "", false
}

// reroute acts on a refusal that is about the bubble and not the text, and reports whether it was one.
func (d *item) reroute(reason channel.Reason) bool {
	if reason != channel.BubbleGone && reason != channel.ReplyGone {
		return false
	}
	d.bubblesLost++
	d.Progress.NoBubbles = reason == channel.ReplyGone || d.bubblesLost > 1
	d.leaveBubble()
	return true
}

// backOff has the item wait after err, and the whole chat if the platform named a time.
func (d *item) backOff(err error) {
	now := time.Now()
	if d.failures == 0 {
		d.failingSince = now
	}
	initial := firstBackoff
	if isServerError(err) && !d.begun && !d.unsure {
		initial = serverErrorBackoff
	}
	d.notBefore = now.Add(min(initial<<min(d.failures, 10), maxBackoff))
	d.failures++
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok && refusal.RetryAfter > 0 {
		d.lane.quietUntil = now.Add(refusal.RetryAfter)
		d.notBefore = d.lane.quietUntil
	}
}

// retryLater backs off after a failed attempt, but not past the time to close the bubble.
func (d *item) retryLater(err error) {
	d.backOff(err)
	if end, mortal := d.endOfLife(); mortal && time.Now().Before(end) && end.Before(d.notBefore) {
		d.notBefore = end
	}
}

// save stores the item's progress if it has moved, with any events. If that fails, the item waits.
func (d *item) save(events ...trace.Event) bool {
	if d.Progress == d.saved && len(events) == 0 {
		return true
	}
	o := d.lane.outbox
	if err := o.store.SaveDelivery(d.Delivery, events...); err != nil {
		if d.failures == 0 {
			o.log.Error("a message is held up until its progress can be stored", "delivery", d.ID, "error", err)
		}
		d.backOff(err)
		return false
	}
	d.saved = d.Progress
	return true
}

// reasonOf returns why an attempt was refused, and false if its outcome is unknown.
func reasonOf(err error) (channel.Reason, bool) {
	if refusal, ok := errors.AsType[*channel.Refusal](err); ok {
		return refusal.Reason, true
	}
	return channel.Unavailable, false
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
