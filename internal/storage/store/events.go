package store

import (
	"context"
	"iter"
	"sync"

	"errand/internal/core/trace"
)

// putEvents appends events to a run's trace. The caller must have locked the run.
func (t *tx) putEvents(runID string, events []trace.Event) {
	for _, e := range events {
		t.exec(`INSERT INTO events (run, seq, at, type, step, detail)
			VALUES ($1, coalesce((SELECT seq FROM events WHERE run = $1 ORDER BY seq DESC LIMIT 1), 0) + 1, $2, $3, $4, $5)`,
			runID, micros(e.At), string(e.Type), e.Step, toJSON(e.Detail))
	}
	t.announce(Watched, runID)
}

// Add appends events to the trace of a run, even if the run has ended.
func (s Events) Add(runID string, events ...trace.Event) error {
	return s.write(func(t *tx) error {
		t.lock(runID)
		t.putEvents(runID, events)
		return nil
	})
}

// List returns up to limit of a run's events whose numbers are above after.
func (s Events) List(runID string, after int64, limit int) ([]trace.Event, error) {
	return list(s.db, func(from scanner) (e trace.Event, err error) {
		err = from.Scan(&e.Seq, asTime(&e.At), &e.Type, &e.Step, asJSON(&e.Detail))
		return e, err
	}, `SELECT seq, at, type, step, detail FROM events WHERE run = $1 AND seq > $2 ORDER BY seq LIMIT $3`, runID, after, limit)
}

// After yields all of a run's events whose numbers are above after, and reads them in pages. An error comes last.
func (s Events) After(runID string, after int64) iter.Seq2[trace.Event, error] {
	const pageSize = 200
	return func(yield func(trace.Event, error) bool) {
		for last, more := after, true; more; {
			events, err := s.List(runID, last, pageSize)
			if err != nil {
				yield(trace.Event{}, err)
				return
			}
			for _, e := range events {
				if last = e.Seq; !yield(e, nil) {
					return
				}
			}
			more = len(events) == pageSize
		}
	}
}

type watchers struct {
	mu   sync.Mutex
	byID map[string]map[chan struct{}]struct{}
}

// Watch signals after each commit to a run, until stop is called. Pending signals merge, so a slow reader
// blocks nobody. Call Watch first, and then read the new data from the store.
func (s Events) Watch(runID string) (changed <-chan struct{}, stop func()) {
	w, signal := &s.watchers, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byID[runID] == nil {
		w.byID[runID] = map[chan struct{}]struct{}{}
	}
	w.byID[runID][signal] = struct{}{}
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byID[runID], signal)
		if len(w.byID[runID]) == 0 {
			delete(w.byID, runID)
		}
	}
}

// WaitUntil returns when ctx is done or condition is true. It tests condition now and after each commit to id.
func (s Events) WaitUntil(ctx context.Context, id string, condition func() bool) {
	changed, stop := s.Watch(id)
	defer stop()
	for !condition() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// IsWatched reports whether a run has a watcher.
func (s Events) IsWatched(runID string) bool {
	s.watchers.mu.Lock()
	defer s.watchers.mu.Unlock()
	return s.watchers.byID[runID] != nil
}

// all returns the changes that wake every watcher.
func (w *watchers) all() (changes []Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for id := range w.byID {
		changes = append(changes, Change{Watched, id})
	}
	return changes
}

func (w *watchers) wake(changes []Change) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, change := range changes {
		if change.Kind != Watched {
			continue
		}
		for signal := range w.byID[change.ID] {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
