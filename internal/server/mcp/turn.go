package mcp

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"errand/internal/agent"
	"errand/internal/engine/runner"
)

// An activeTurn is a turn in progress, with the tool calls that it is making.
type activeTurn struct {
	*runner.Turn
	ctx context.Context

	mu        sync.Mutex
	ended     bool
	calls     sync.WaitGroup
	callCount atomic.Int32
}

// OpenTools makes the tools available to a turn, as runner.Deps.OpenTools requires. The returned function
// cancels the turn's calls and waits for them.
func (s *Server) OpenTools(turn *runner.Turn) (*agent.Tools, func()) {
	token := s.issueToken(turn)

	ctx, cancel := context.WithCancel(context.Background())
	active := &activeTurn{Turn: turn, ctx: ctx}
	s.turns.Store(token, active)
	groups, _ := s.toolsOf(turn.Agent)
	s.gateway.prestart(groups, func(text string) { active.noteIfActive(text) })
	tools := &agent.Tools{
		URL: s.deps.URL + Path, Token: token, Busy: func() bool { return active.callCount.Load() > 0 },
		Has: func(tool string) bool {
			group, _, _ := strings.Cut(tool, "_")
			return slices.Contains(groups, group) || group == "run" && slices.Contains(groups, "flow")
		},
	}
	return tools, func() {
		s.turns.CompareAndDelete(token, active)
		active.mu.Lock()
		active.ended = true
		active.mu.Unlock()
		cancel()
		active.calls.Wait()
	}
}

// beginCall registers a tool call, and returns false if the turn has ended. The turn cannot end until done is
// called.
func (t *activeTurn) beginCall() (done func(), ok bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ended {
		return nil, false
	}
	t.calls.Add(1)
	t.callCount.Add(1)
	resume := t.PauseIdleTimeout()
	return func() {
		resume()
		t.callCount.Add(-1)
		t.calls.Done()
	}, true
}

func (t *activeTurn) noteIfActive(text string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.ended {
		t.Note(text)
	}
	return !t.ended
}
