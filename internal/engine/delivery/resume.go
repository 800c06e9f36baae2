package delivery

import (
	"cmp"

	"errand/internal/core/domain"
)

// restore queues the deliveries that the previous process left unfinished. The caller holds mu.
//
// A chat has one attempt in flight at most, but the store cannot say which message that was, because runs
// that share a commit post their messages in any order. The order within one run is known, so only the
// first due message of each run in each chat is marked as possibly in flight.
func (o *Outbox) restore(pending []domain.Delivery) {
	type runInChat struct {
		queue *chatQueue
		run   string
	}
	seen := map[runInChat]bool{}
	for _, delivery := range pending {
		m := o.add(delivery)
		if m == nil {
			continue
		}
		m.needsResume = true
		if key := (runInChat{m.queue, cmp.Or(m.Run, m.ID)}); !m.Live && (!seen[key] || m.queue == o.unrouted) {
			m.maybeInFlight, seen[key] = true, true
		}
	}
}

// resume rebuilds the message's state after a restart. It assumes that any attempt that may have been in
// flight took effect.
func (m *pendingMessage) resume() {
	p, keyedStreams := &m.Progress, m.queue.route.KeyedStreams
	attempted := m.maybeInFlight && !p.Idle && !p.Rotating
	m.needsResume, m.maybeInFlight = false, false
	mayHaveOpened := m.canStream() && (p.Bubble == 0 || !p.OpenedAt.IsZero())
	switch {
	case p.Ref != "" || mayHaveOpened && keyedStreams:
		m.bubble.mayExist, m.textUnconfirmed = true, attempted
	case m.canStream() && keyedStreams: // The next bubble was not opened yet, so nothing was in flight.
	case m.needsPlaceholder() || m.Live:
		if mayHaveOpened && !p.Idle && !p.Outage {
			m.countOrphanPlaceholder()
		}
	case attempted && m.hasKey():
		m.textUnconfirmed = true
	case attempted:
		p.PossibleCopies++
		p.Idle = true
	}
}

// markOneIdle records in the store that one waiting message has no attempt in flight, so that it is not
// labelled as a repeat after a restart. The queue calls it when it has nothing else to do. It returns false
// if there is no such message.
func (q *chatQueue) markOneIdle() bool {
	m := q.find(func(m *pendingMessage) bool {
		return m.latest.due && !m.maybeInFlight && !m.textUnconfirmed && !m.Progress.Idle && m.Ended.IsZero()
	})
	if m == nil {
		return false
	}
	m.Progress.Idle = true
	m.save()
	return true
}
