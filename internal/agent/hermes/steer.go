package hermes

import (
	"context"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"errand/internal/agent"
)

const (
	// runStartTimeout is how long a message waits for the run of a turn that is just starting.
	runStartTimeout = 2 * time.Second
	// steerTimeout limits the request that steers a run. Client.Post adds its own grace period.
	steerTimeout = 5 * time.Second
)

type steerRequest struct {
	Input string `json:"input"`
}

// Steer implements agent.Steerer. If the run ends before its model reads the text, the turn goes on with
// another run.
func (a *Agent) Steer(ctx context.Context, key, text string) error {
	if a.bridge != nil {
		return agent.ErrCannotSteer
	}
	r := a.turns.await(ctx, key)
	if r == nil {
		return agent.ErrCannotSteer
	}
	return r.steer(ctx, strings.TrimSpace(text))
}

// steering is what a run shares with Steer.
type steering struct {
	// mu is held while a message is sent, and while a follow-up run starts. It also guards changes of run.id.
	mu sync.Mutex
	// available means that Hermes takes messages, and that the run's events would show if it dropped one.
	available bool
	// accepted are the messages that Hermes has accepted for the current run.
	accepted []string
	// closed means that the turn has ended, or that the caller will stop it because a message was not taken.
	closed bool
}

// disable leaves further messages to the caller, because the run is followed without its events.
func (s *steering) disable() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.available = false
}

func (r *run) steer(ctx context.Context, text string) error {
	s := &r.steering
	s.mu.Lock()
	defer s.mu.Unlock()
	// Hermes would silently truncate a longer text.
	if s.closed || !s.available || utf8.RuneCountInString(text) > maxPromptLength || !r.postSteer(ctx, text) {
		s.closed = true
		return agent.ErrCannotSteer
	}
	s.accepted = append(s.accepted, text)
	return nil
}

// postSteer reports whether Hermes has accepted the text. It never retries, because Hermes would add it twice.
func (r *run) postSteer(ctx context.Context, text string) bool {
	ctx, cancel := context.WithTimeout(ctx, steerTimeout)
	defer cancel()
	var reply struct {
		Accepted bool `json:"accepted"`
	}
	return r.api.Post(ctx, runRoute(r.id, "/steer"), steerRequest{text}, &reply, nil) == nil && reply.Accepted
}

// runningTurns holds the run of each key's turn, or nil if the turn uses another API. The zero value is ready
// for use.
type runningTurns struct {
	mu    sync.Mutex
	runs  map[string]*run
	added chan struct{} // closed at the next add; nil if nobody has waited since the last
}

func (t *runningTurns) add(key string, r *run) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.runs == nil {
		t.runs = map[string]*run{}
	}
	t.runs[key] = r
	if t.added != nil {
		close(t.added)
		t.added = nil
	}
}

func (t *runningTurns) remove(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.runs, key)
}

// await returns the run of a key's turn, or nil. It waits briefly, because the run may be starting.
func (t *runningTurns) await(ctx context.Context, key string) *run {
	ctx, cancel := context.WithTimeout(ctx, runStartTimeout)
	defer cancel()
	for {
		t.mu.Lock()
		r, found := t.runs[key]
		if t.added == nil {
			t.added = make(chan struct{})
		}
		added := t.added
		t.mu.Unlock()
		if found {
			return r
		}
		select {
		case <-added:
		case <-ctx.Done():
			return nil
		}
	}
}
