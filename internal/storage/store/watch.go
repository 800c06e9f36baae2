package store

import (
	"context"
	"maps"
	"slices"
	"sync"
)

type watches struct {
	mu    sync.Mutex
	byRun map[string]map[chan struct{}]struct{}
}

// Watch signals after each commit to a run, until stop is called. Pending signals merge, so a slow reader
// blocks nobody. Call Watch first, and then read the new data from the store.
func (s Events) Watch(runID string) (changed <-chan struct{}, stop func()) {
	w, signal := &s.watches, make(chan struct{}, 1)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byRun[runID] == nil {
		w.byRun[runID] = map[chan struct{}]struct{}{}
	}
	w.byRun[runID][signal] = struct{}{}
	return signal, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		delete(w.byRun[runID], signal)
		if len(w.byRun[runID]) == 0 {
			delete(w.byRun, runID)
		}
	}
}

// WaitUntil returns when ctx is done or condition is true. It tests condition at once, and after each commit
// to id.
func (s Events) WaitUntil(ctx context.Context, id string, holds func() bool) {
	changed, stop := s.Watch(id)
	defer stop()
	for !holds() {
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

// IsWatched reports whether a run has a watcher.
func (s Events) IsWatched(runID string) bool {
	s.watches.mu.Lock()
	defer s.watches.mu.Unlock()
	return s.watches.byRun[runID] != nil
}

// ids lists the ids that have a watcher.
func (w *watches) watched() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Collect(maps.Keys(w.byRun))
}

func (w *watches) wake(runs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, id := range runs {
		for signal := range w.byRun[id] {
			select {
			case signal <- struct{}{}:
			default:
			}
		}
	}
}
