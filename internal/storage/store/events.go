package store

import (
	"context"
	"maps"
	"slices"
	"sync"

	"errand/internal/core/trace"
)

const lastEventQuery = `SELECT coalesce(max(seq), 0) FROM events WHERE run = ?`

// putEvents stores events, and numbers them from last+1.
func (t *tx) putEvents(runID string, last int64, events []trace.Event) {
	for _, e := range events {
		last++
		t.exec(`INSERT INTO events (run, seq, at, type, step, detail) VALUES (?, ?, ?, ?, ?, ?)`,
			runID, last, micros(e.At), string(e.Type), e.Step, toJSON(e.Detail))
	}
	t.changedIDs = append(t.changedIDs, runID)
}

// Add appends events to the trace of a run, even if the run has ended.
func (s Events) Add(runID string, events ...trace.Event) error {
	return s.write(func(t *tx) error { return t.addEvents(runID, events) })
}

func (t *tx) addEvents(runID string, events []trace.Event) error {
	t.lock(runID)
	last, err := scanValue[int64](queryRow(t, lastEventQuery, runID))
	if err == nil {
		t.putEvents(runID, last, events)
	}
	return err
}

// List returns up to limit of a run's events whose numbers are above after.
func (s Events) List(runID string, after int64, limit int) ([]trace.Event, error) {
	return list(s.db, func(from scanner) (e trace.Event, err error) {
		err = from.Scan(&e.Seq, asTime(&e.At), &e.Type, &e.Step, asJSON(&e.Detail))
		return e, err
	}, `SELECT seq, at, type, step, detail FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?`, runID, after, limit)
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

// ids lists the ids that have a watcher.
func (w *watchers) ids() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.byID))
}

func (w *watchers) wake(runs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range runs {
		for signal := range w.byID[id] {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
