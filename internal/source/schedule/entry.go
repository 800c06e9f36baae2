package schedule

import (
	"container/heap"
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/core/domain"
)

// An entry is a schedule in memory. It belongs to whoever has the scheduler's lock, or fires it for them.
type entry struct {
	domain.Schedule
	spec   *config.Schedule
	timing cron.Timing

	// doubtful means that its latest runs may all have failed, and stalled that its tick was not stored.
	doubtful, stalled bool
	// wakeAt is when to look at it again, and place its index in the queue, or -1.
	wakeAt time.Time
	place  int
}

func newEntry(row domain.Schedule, spec *config.Schedule, zone *time.Location) *entry {
	return &entry{Schedule: row, spec: spec, timing: spec.Timing(zone), doubtful: !row.LastTick.IsZero(), place: -1}
}

// next returns its first time that has no record yet, or the zero time.
func (e *entry) next() time.Time {
	if e.Paused != "" {
		return time.Time{}
	}
	if e.LastTick.After(e.Since) {
		return e.timing.Next(e.LastTick, e.Anchor)
	}
	return e.timing.Next(e.Since, e.Anchor)
}

// restart has it owe nothing from before now, or from before its latest tick if the clock was set back.
func (e *entry) restart(now time.Time) {
	if e.Since = now; e.LastTick.After(now) {
		e.Since = e.LastTick
	}
}

// retime restarts an entry whose times are not those that it was stored with, and reports whether it did.
func (e *entry) retime(now time.Time) bool {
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

// lapsed reports whether its only time has no record, and is not owed either.
func (e *entry) lapsed() bool {
	return e.Paused == "" && e.timing.At.After(e.LastTick) && !e.timing.At.After(e.Since)
}

func (e *entry) conversation() string { return domain.ScheduleConversation(e.Name) }

// A queue is a heap of entries, by wakeAt.
type queue []*entry

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].wakeAt.Before(q[j].wakeAt) }

func (q queue) Swap(i, j int) {
	q[i], q[j] = q[j], q[i]
	q[i].place, q[j].place = i, j
}

func (q *queue) Push(x any) {
	e := x.(*entry)
	e.place, *q = len(*q), append(*q, e)
}

func (q *queue) Pop() any {
	last := len(*q) - 1
	e := (*q)[last]
	(*q)[last], *q, e.place = nil, (*q)[:last], -1
	return e
}

// requeue has an entry looked at again at a time or, with the zero time, never.
func (s *Scheduler) requeue(e *entry, at time.Time) {
	if e.place >= 0 {
		heap.Remove(&s.queue, e.place)
	}
	if e.wakeAt = at; !at.IsZero() {
		heap.Push(&s.queue, e)
	}
}
