package schedule

import (
	"container/heap"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// An entry is a schedule in memory. The scheduler's lock guards it. While fireDue holds the lock, one
// goroutine may use the entry.
type entry struct {
	domain.Schedule
	spec   *config.Schedule
	timing cron.Timing

	// checkFailures means that the latest runs may all have failed. stalled means that storing a tick failed.
	checkFailures, stalled bool
	// wakeAt is when the entry next needs attention. index is its position in the queue, or -1.
	wakeAt time.Time
	index  int
}

func newEntry(row domain.Schedule, spec *config.Schedule, zone *time.Location) *entry {
	return &entry{Schedule: row, spec: spec, timing: spec.Timing(zone), checkFailures: !row.LastTick.IsZero(), index: -1}
}

// next returns the earliest scheduled time that has no stored tick, or the zero time.
func (e *entry) next() time.Time {
	if e.Paused != "" {
		return time.Time{}
	}
	if e.LastTick.After(e.Since) {
		return e.timing.Next(e.LastTick, e.Anchor)
	}
	return e.timing.Next(e.Since, e.Anchor)
}

// restart discards the scheduled times before now or, if the clock was set back, before the latest tick.
func (e *entry) restart(now time.Time) {
	e.Since = now
	if e.LastTick.After(now) {
		e.Since = e.LastTick
	}
}

// updateTiming restarts the entry if its timing differs from the stored timing, and reports whether it did.
func (e *entry) updateTiming(now time.Time) bool {
	timing := e.timing.Every.String()
	if e.timing.Expression != nil {
		timing = e.spec.Cron + " " + e.timing.Zone.String()
	} else if e.timing.Every == 0 {
		timing = e.timing.At.UTC().Format(time.RFC3339)
	}
	if timing == e.Timing {
		return false
	}
	e.Timing, e.Anchor = timing, now.Truncate(time.Second)
	e.restart(now)
	return true
}

// lapsed reports whether a one-off schedule's time passed before it was added or resumed, so it never fires.
func (e *entry) lapsed() bool {
	return e.Paused == "" && e.timing.At.After(e.LastTick) && !e.timing.At.After(e.Since)
}

// conversation includes the person's name. Anyone can reuse the name of a removed schedule, and must not get
// its folder or its session.
func (e *entry) conversation() string {
	if e.OwnerName == "" {
		return domain.ScheduleConversation(e.Name)
	}
	return domain.ScheduleConversation(e.Name) + "/" + run.Key("person", e.OwnerName)
}

// A queue is a min-heap of entries, ordered by wakeAt.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].wakeAt.Before(q[j].wakeAt) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].index, q[j].index = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.index, *q = len(*q), append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q, e.index = nil, (*q)[:last], -1
	return e
}

// requeue sets when an entry next needs attention. The zero time removes the entry from the queue.
func (s *Scheduler) requeue(e *entry, at time.Time) {
	if e.index >= 0 {
		heap.Remove(&s.queue, e.index)
	}
	e.wakeAt = at
	if !at.IsZero() {
		heap.Push(&s.queue, e)
	}
}

func (e *entry) owner() identity.Person { return e.work().Of }

// origin has the fields that say whose schedule it is.
func (e *entry) origin() run.Origin {
	return run.Origin{Sender: e.Owner, Name: e.OwnerName, ReplyTo: e.ReplyTo}
}

// work has no Channel, because a channel's admins do not manage schedules.
func (e *entry) work() identity.Work {
	return identity.Work{Of: e.origin().Person(), Group: e.ReplyTo.GroupKey()}
}

// finished reports whether an entry has no more scheduled times. A paused entry is not finished.
func (e *entry) finished() bool { return e.Paused == "" && e.next().IsZero() }
