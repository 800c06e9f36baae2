package delivery

import (
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/core/run"
)

type laneKey struct {
	account, chat string
}

// A lane is one chat's messages, and the goroutine that makes one attempt at a time for them. It
// exists only while it has any.
type lane struct {
	laneKey
	outbox *Outbox
	wake   chan struct{}
	// items has the due ones in the order in which they fell due, and the live ones by age.
	items []*item

	// route is the account's as of the latest step.
	route     *route
	lastFrame time.Time
	// quietUntil is when a wait that the platform asked for ends.
	quietUntil time.Time
	// stuckOn is the link whose health reports this chat as stuck, or nil.
	stuckOn *channel.Link
}

func (l *lane) signal() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// fallDue gives an item its final text, and its place behind the other due ones.
func (l *lane) fallDue(d *item, final run.Message) {
	l.remove(d)
	l.items = append(l.items, d)
	d.mail.text, d.mail.extras, d.mail.due = final.Text, final.Extras, true
	l.outbox.due++
	l.signal()
}

func (l *lane) remove(d *item) {
	l.items = slices.DeleteFunc(l.items, func(other *item) bool { return other == d })
}

func (l *lane) firstDue() *item {
	if i := slices.IndexFunc(l.items, func(d *item) bool { return d.mail.due }); i >= 0 {
		return l.items[i]
	}
	return nil
}

// finished drops an item whose end is stored.
func (l *lane) finished(d *item) {
	o := l.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	l.remove(d)
	if o.items[d.ID] == d {
		delete(o.items, d.ID)
	}
	if o.due--; o.due == 0 && o.drained != nil {
		close(o.drained)
		o.drained = nil
	}
}

func (l *lane) loop() {
	life := l.outbox.life
	defer l.clearHealth()
	for life.Err() == nil {
		up, open, empty := l.way()
		if empty {
			return
		}
		var timeout <-chan time.Time
		if open {
			step, at := l.next(time.Now())
			if sharing := l.outbox.sharing; sharing != nil && !sharing.HasLease() {
				return
			}
			if step != nil {
				step()
				l.reportHealth()
				continue
			}
			if !at.IsZero() {
				timeout = time.After(time.Until(at))
			}
		}
		if l.restOne() {
			continue
		}
		select {
		case <-up:
		case <-l.wake:
		case <-timeout:
		case <-life.Done():
		}
	}
	for more := true; more; {
		more = l.restOne()
	}
}

// way takes up the account's route, and reports whether it leads to the chat now. If not, up is what
// to wait for besides a signal. A lane that is empty has been dropped.
func (l *lane) way() (up <-chan struct{}, open, empty bool) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	if len(l.items) == 0 {
		delete(l.outbox.lanes, l.laneKey)
		return nil, false, true
	}
	if l.route = l.outbox.routes[l.account]; l.route == nil || !l.route.SendsOverConnection {
		return nil, l.route != nil, false
	}
	up = l.route.Link.Up()
	select {
	case <-up:
		return nil, true, false
	default:
		return up, false, false
	}
}

// next returns what to do now: the first due message, else a bubble that must be closed, else the
// draft that has waited longest. If there is nothing, it returns when to look again, which is the
// zero time if only a signal can change that.
func (l *lane) next(now time.Time) (step func(), at time.Time) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	isTime := func(d *item, earliest time.Time) bool {
		earliest = latest(earliest, d.notBefore, l.quietUntil)
		if earliest.After(now) && (at.IsZero() || earliest.Before(at)) {
			at = earliest
		}
		return !earliest.After(now)
	}

	for _, d := range l.items {
		if d.inherited {
			d.resume()
		}
		if d.Live && d.mail.due {
			d.Live, d.Text, d.Extras, d.notBefore, d.failures = false, d.mail.text, d.mail.extras, time.Time{}, 0
		}
		if d.keyForgotten(now) {
			d.leaveBubble()
			d.Progress.Idle = !d.Live
		}
	}
	first := l.firstDue()
	if first != nil && isTime(first, now) {
		return first.deliver, at
	}
	var stalest *item
	for _, d := range l.items {
		if d == first {
			continue
		}
		if end, mortal := d.endOfLife(); d.Progress.Rotating && isTime(d, now) || mortal && isTime(d, end) {
			return d.retire, at
		}
		if !d.repeatAt.IsZero() && !d.mail.due && !d.muted && isTime(d, d.repeatAt) {
			d.mail.unread = true
		}
		if d.wantsDraft() && isTime(d, d.nextDraft()) && (stalest == nil || d.drafted.Before(stalest.drafted)) {
			stalest = d
		}
	}
	if stalest == nil {
		return nil, at
	}
	mail := stalest.mail
	stalest.mail.unread, stalest.drafted = false, now
	return func() { stalest.draft(mail) }, at
}

// restOne stores of one waiting message that no attempt at it is under way, so that a restart does not
// take it for a possible repeat. It is for a lane with nothing better to do, and reports whether it
// found one.
func (l *lane) restOne() bool {
	l.outbox.mu.Lock()
	i := slices.IndexFunc(l.items, func(d *item) bool {
		return d.mail.due && !d.suspect && !d.unsure && !d.Progress.Idle && d.Ended.IsZero()
	})
	if i < 0 {
		l.outbox.mu.Unlock()
		return false
	}
	d := l.items[i]
	l.outbox.mu.Unlock()
	d.Progress.Idle = true
	d.save()
	return true
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
