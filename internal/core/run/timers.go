package run

import (
	"maps"
	"slices"
	"time"
)

// NextDue returns when the run next needs a Tick, or the zero time.
func (s *State) NextDue() (next time.Time) {
	consider := func(due time.Time) {
		if next.IsZero() || due.Before(next) {
			next = due
		}
	}
	for n := range s.timed {
		consider(n.Progress.Due)
	}
	for _, q := range s.questions {
		consider(q.Expires)
	}
	return next
}

// armTimeout starts the timeout of a control step. The runner times commands and turns itself.
func (s *State) armTimeout(n *node) {
	if n.def != nil && n.def.Timeout > 0 && n.Progress.PendingOutcome == nil {
		s.setDue(n, s.now.Add(n.def.Timeout))
	}
}

// Tick triggers the retries, timeouts and question expiries that are due.
type Tick struct{}

func (Tick) apply(s *State) error {
	for _, n := range inCreationOrder(s.timed) {
		switch due := n.Progress.Due; {
		case due.IsZero() || due.After(s.now):
		case n.Status == Retrying:
			s.setDue(n, time.Time{})
			s.enqueue(n)
		default:
			s.stop(n, failure("timed out after %s", n.def.Timeout))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(s.questions)) {
		if q := s.questions[id]; q != nil && !q.Expires.After(s.now) {
			s.expireQuestion(q)
		}
	}
	return nil
}
