package schedule_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/agent"
)

type script = func(context.Context, agent.Turn, agent.Host) error

// A scriptedAgent acts on the keywords in its prompt, and then echoes the prompt. A duration makes it wait.
type scriptedAgent struct {
	unrepeatable atomic.Bool
	// override, if set, replaces that behaviour.
	override atomic.Pointer[script]

	mu       sync.Mutex
	turns    []agent.Turn
	released []string
}

func (s *scriptedAgent) Traits() agent.Traits {
	return agent.Traits{Repeatable: !s.unrepeatable.Load(), OpensSessions: s.override.Load() == nil}
}

func (s *scriptedAgent) Close() {}

func (s *scriptedAgent) Release(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = append(s.released, key)
}

func (s *scriptedAgent) allTurns() []agent.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

func (s *scriptedAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	s.mu.Lock()
	s.turns = append(s.turns, turn)
	s.mu.Unlock()
	if override := s.override.Load(); override != nil {
		return (*override)(ctx, turn, host)
	}
	if turn.Session == "" {
		if err := host.SessionOpened(agent.Session{ID: "of " + turn.Key}); err != nil {
			return err
		}
	}
	answer := turn.Prompt
	for word := range strings.FieldsSeq(turn.Prompt) {
		switch delay, err := time.ParseDuration(word); {
		case err == nil:
			select {
			case <-time.After(delay):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case word == "think":
			host.Observe(agent.Thought("hmm"))
		case word == "ask":
			answer = fmt.Sprint("allowed: ", host.Permit(ctx, agent.Permission{Title: "deploy", Effect: agent.Command, Command: "make deploy"}).Allowed)
		case word == "fail":
			return fmt.Errorf("out of credit in %s", turn.Key)
		}
	}
	host.Observe(agent.Text(answer))
	return nil
}
