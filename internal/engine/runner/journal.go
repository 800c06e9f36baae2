package runner

import (
	"strings"
	"sync"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// How long events gather before they are stored. Readers of a trace are sent only what is stored,
// which makes resuming exact even across a crash, so a run that is being read stores more often.
const (
	gatherWatched   = 25 * time.Millisecond
	gatherUnwatched = time.Second
)

// A journal gathers what a run's agents do until the run's next commit. It has a lock of its own, so
// that no agent ever waits for the disk.
type journal struct {
	flush func()

	mu      sync.Mutex
	entries []*entry
	latest  map[string]*entry // by step
	timer   *time.Timer
}

type entry struct {
	trace.Event
	text strings.Builder
}

// add notes an event, and joins pieces of text or thought that follow one another. If the journal
// was empty it will be flushed after gather().
func (j *journal) add(step string, kind trace.Type, detail trace.Detail, gather func() time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	e := j.latest[step]
	if e == nil || e.Type != kind || kind != trace.Text && kind != trace.Thought {
		if len(j.entries) == 0 {
			j.latest, j.timer = map[string]*entry{}, time.AfterFunc(gather(), j.flush)
		}
		e = &entry{Event: trace.Event{At: time.Now(), Type: kind, Step: step, Detail: detail}}
		j.entries, j.latest[step] = append(j.entries, e), e
	}
	e.text.WriteString(detail.Text)
}

// take empties the journal.
func (j *journal) take() run.Observed {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.entries) == 0 {
		return nil
	}
	j.timer.Stop()
	events := make(run.Observed, len(j.entries))
	for i, e := range j.entries {
		e.Text = e.text.String()
		events[i] = e.Event
	}
	j.entries, j.latest = nil, nil
	return events
}
