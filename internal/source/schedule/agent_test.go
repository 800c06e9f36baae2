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

// scripted is an agent that plays the words of its prompt, and then repeats it. A duration is a silence.
type scripted struct {
	unrepeatable atomic.Bool
	// play, if set, replaces all that.
	play atomic.Pointer[script]

	mu       sync.Mutex
	turns    []agent.Turn
	released []string
}

func (s *scripted) Traits() agent.Traits {
	return agent.Traits{Repeatable: !s.unrepeatable.Load(), OpensSessions: s.play.Load() == nil}
}

func (s *scripted) Close() {}

func (s *scripted) Release(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = append(s.released, key)
}

func (s *scripted) turnsSoFar() []agent.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.turns)
}

func (s *scripted) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	s.mu.Lock()
	s.turns = append(s.turns, turn)
	s.mu.Unlock()
	if play := s.play.Load(); play != nil {
		return (*play)(ctx, turn, host)
	}
	if turn.Session == "" {
		if err := host.SessionOpened(agent.Session{ID: "of " + turn.Key}); err != nil {
			return err
		}
	}
	answer := turn.Prompt
	for word := range strings.FieldsSeq(turn.Prompt) {
		switch silence, notOne := time.ParseDuration(word); {
		case notOne == nil:
			select {
			case <-time.After(silence):
			case <-ctx.Done():
				return context.Cause(ctx)
			}
		case word == "think":
			host.Observe(agent.Thought("hmm"))
		case word == "ask":
			answer = fmt.Sprint("allowed: ", host.Permit(ctx, agent.Permission{Title: "deploy", Effect: agent.Command, Command: "make deploy"}))
		case word == "fail":
			return fmt.Errorf("out of credit in %s", turn.Key)
		}
	}
	host.Observe(agent.Text(answer))
	return nil
}
