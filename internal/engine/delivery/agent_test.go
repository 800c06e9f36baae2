package delivery_test

import (
	"context"
	"sync"
	"time"

	"errand/internal/agent"
)

// A step is one action of the scripted agent.
type step func(context.Context, agent.Host) error

// A scriptedAgent runs the steps that are stored for a prompt. It echoes a prompt that has no steps.
type scriptedAgent struct{ scripts sync.Map }

func (*scriptedAgent) Traits() agent.Traits { return agent.Traits{Repeatable: true} }
func (*scriptedAgent) Release(string)       {}
func (*scriptedAgent) Close()               {}

func (s *scriptedAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	script, _ := s.scripts.Load(turn.Prompt)
	steps, _ := script.([]step)
	if steps == nil {
		steps = []step{say(turn.Prompt)}
	}
	for _, do := range steps {
		if err := do(ctx, host); err != nil {
			return err
		}
	}
	return nil
}

func emit(event agent.Event) step {
	return func(_ context.Context, host agent.Host) error { host.Observe(event); return nil }
}

func say(text string) step { return emit(agent.Text(text)) }

func work(d time.Duration) step {
	return func(ctx context.Context, _ agent.Host) error {
		select {
		case <-time.After(d):
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// delayedAnswer answers after a second, in two pieces. The first piece becomes a draft, and the frame interval
// ensures that the complete answer appears only in the closing frame.
func delayedAnswer(answer string) []step {
	return []step{work(time.Second), say(answer[:1]), work(time.Millisecond), say(answer[1:])}
}
