package delivery

import (
	"slices"
	"time"

	"errand/internal/channel"
	"errand/internal/core/run"
)

type chatKey struct {
	account, chat string
}

// A chatQueue holds one chat's messages. Its goroutine makes one attempt at a time, and exits when the queue
// is empty.
type chatQueue struct {
	chatKey
	outbox *Outbox
	wake   chan struct{}
	// messages has the due messages in the order in which they became due, and the live messages by age.
	messages []*pendingMessage

	// route is read again before each step, because a config reload can replace it.
	route       *activeRoute
	lastFrameAt time.Time
	// pausedUntil is the end of the wait that the platform asked for with Retry-After.
	pausedUntil time.Time
	// stuckLink is the link whose health reports this chat as stuck, or nil.
	stuckLink *channel.Link
}

// notify wakes the queue's goroutine. It never blocks.
func (q *chatQueue) notify() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// markDue gives a message its final text, and moves it behind the other due messages. The caller holds mu.
func (q *chatQueue) markDue(m *pendingMessage, final run.Message) {
	q.remove(m)
	q.messages = append(q.messages, m)
	m.latest.text, m.latest.extras, m.latest.due = final.Text, final.Extras, true
	q.outbox.dueCount++
	q.notify()
}

func (q *chatQueue) remove(m *pendingMessage) {
	q.messages = slices.DeleteFunc(q.messages, func(other *pendingMessage) bool { return other == m })
}

// find returns the first message that matches, or nil.
func (q *chatQueue) find(matches func(*pendingMessage) bool) *pendingMessage {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	if i := slices.IndexFunc(q.messages, matches); i >= 0 {
		return q.messages[i]
	}
	return nil
}

// removeFinished removes a message whose final state is stored.
func (q *chatQueue) removeFinished(m *pendingMessage) {
	o := q.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	q.remove(m)
	if o.byID[m.ID] == m {
		delete(o.byID, m.ID)
		if o.hasLease != nil {
			o.rememberFinished(m)
		}
	}
	o.dueCount--
	if o.dueCount == 0 && o.drained != nil {
		close(o.drained)
		o.drained = nil
	}
}

// run is the queue's goroutine.
func (q *chatQueue) run() {
	defer q.clearStuck()
	ctx, hasLease := q.outbox.ctx, q.outbox.hasLease
	for ctx.Err() == nil {
		if !q.refresh() {
			return
		}
		var timeout <-chan time.Time
		ready, connected := q.routeReady()
		if ready {
			step, wakeAt := q.nextStep(time.Now())
			if hasLease != nil && !hasLease() {
				return
			}
			if step != nil {
				step()
				q.reportStuck()
				continue
			}
			if !wakeAt.IsZero() {
				timeout = time.After(time.Until(wakeAt))
			}
		}
		if q.markOneIdle() {
			continue
		}
		select {
		case <-connected:
		case <-q.wake:
		case <-timeout:
		case <-ctx.Done():
		}
	}
	for more := true; more; {
		more = q.markOneIdle()
	}
}

// refresh reads the account's current route. If the queue is empty, refresh unregisters it and returns false.
func (q *chatQueue) refresh() bool {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	if len(q.messages) == 0 {
		delete(q.outbox.queues, q.chatKey)
		return false
	}
	q.route = q.outbox.routes[q.account]
	return true
}

// routeReady reports whether attempts can be made now. If the route only lacks its connection, connected is
// closed when the connection is up.
func (q *chatQueue) routeReady() (ready bool, connected <-chan struct{}) {
	if q.route == nil || !q.route.SendsOverConnection {
		return q.route != nil, nil
	}
	connected = q.route.Link.Up()
	if channel.IsClosed(connected) {
		return true, nil
	}
	return false, connected
}

// nextStep chooses what to do now. The first due message comes first, then a bubble that is about to expire,
// then the draft that has waited longest. If there is no step, wakeAt is the time to check again, or zero if
// the queue must wait for a notification.
func (q *chatQueue) nextStep(now time.Time) (step func(), wakeAt time.Time) {
	q.outbox.mu.Lock()
	defer q.outbox.mu.Unlock()
	// canRun reports whether m may make an attempt now. If it may not, canRun updates wakeAt.
	canRun := func(m *pendingMessage, earliest time.Time) bool {
		earliest = maxTime(earliest, m.retryAt, q.pausedUntil)
		if earliest.After(now) && (wakeAt.IsZero() || earliest.Before(wakeAt)) {
			wakeAt = earliest
		}
		return !earliest.After(now)
	}

	var firstDue, oldestDraft *pendingMessage
	for _, m := range q.messages {
		m.refresh(now)
		if firstDue == nil && m.latest.due {
			firstDue = m
		}
	}
	if firstDue != nil && canRun(firstDue, now) {
		return firstDue.sendNext, wakeAt
	}
	for _, m := range q.messages {
		if m == firstDue {
			continue
		}
		if expiry, expires := m.bubbleExpiry(); m.Progress.Rotating && canRun(m, now) || expires && canRun(m, expiry) {
			return m.rotateBubble, wakeAt
		}
		if !m.repeatDraftAt.IsZero() && !m.latest.due && !m.draftsDisabled && canRun(m, m.repeatDraftAt) {
			m.latest.dirty = true
		}
		if m.needsDraft() && canRun(m, m.nextDraftAt()) && (oldestDraft == nil || m.lastDraftAt.Before(oldestDraft.lastDraftAt)) {
			oldestDraft = m
		}
	}
	if oldestDraft == nil {
		return nil, wakeAt
	}
	preview := oldestDraft.latest
	oldestDraft.latest.dirty, oldestDraft.lastDraftAt = false, now
	return func() { oldestDraft.sendDraft(preview) }, wakeAt
}

func maxTime(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
