package runner

import (
	"strings"
	"sync"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// How long events are buffered before they are stored. Readers of a trace get only stored events, so that
// they can resume exactly after a crash. A run that has readers therefore stores events sooner.
const (
	flushDelayWatched   = 25 * time.Millisecond
	flushDelayUnwatched = time.Second
)

// An eventBuffer collects the agents' events until the run's next commit. It has its own lock, so that an
// agent never waits for the disk.
type eventBuffer struct {
	flush func()

	mu      sync.Mutex
	entries []*bufferedEvent
	latest  map[string]*bufferedEvent // by step
	timer   *time.Timer
}

type bufferedEvent struct {
	trace.Event
	text strings.Builder
}

// add buffers an event, and merges consecutive pieces of one stream. If the buffer was empty, it
// schedules a flush after delay().
func (b *eventBuffer) add(step string, kind trace.Type, detail trace.Detail, delay func() time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.latest[step]
	if e == nil || e.Type != kind || e.Kind != detail.Kind || !isStream(kind) {
		if len(b.entries) == 0 {
			b.latest, b.timer = map[string]*bufferedEvent{}, time.AfterFunc(delay(), b.flush)
		}
		e = &bufferedEvent{Event: trace.Event{At: time.Now(), Type: kind, Step: step, Detail: detail}}
		b.entries, b.latest[step] = append(b.entries, e), e
	}
	e.text.WriteString(detail.Text)
}

// take returns the buffered events, and empties the buffer.
func (b *eventBuffer) take() run.AddEvents {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.entries) == 0 {
		return nil
	}
	b.timer.Stop()
	events := make(run.AddEvents, len(b.entries))
	for i, e := range b.entries {
		e.Text = e.text.String()
		events[i] = e.Event
	}
	b.entries, b.latest = nil, nil
	return events
}
