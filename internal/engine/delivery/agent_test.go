package delivery_test

import (
	"context"
	"sync"
	"time"

	"errand/internal/agent"
)

// A step is one thing that the scripted agent does.
type step func(context.Context, agent.Host) error

// scripted answers each prompt by its steps, and repeats one that has none.
type scripted struct{ scripts sync.Map }

func (*scripted) Traits() agent.Traits { return agent.Traits{Repeatable: true} }
func (*scripted) Release(string)       {}
func (*scripted) Close()               {}

func (s *scripted) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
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

// late answers after a second. Its first words differ from the answer, and at once the rest follows,
// so that the throttle keeps the whole from being shown as a draft.
func late(answer string) []step {
	return []step{work(time.Second), say(answer[:1]), work(time.Millisecond), say(answer[1:])}
}
