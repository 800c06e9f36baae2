package run_test

import (
	"errors"
	"testing"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
)

func TestATurnThatWaitsToBeAttachedTakesNoMessage(t *testing.T) {
	t.Parallel()
	now := time.Unix(1e9, 0)
	state := run.New(run.Run{ID: "r", Agent: "bot", Prompt: "work"}, nil, testEnv, now)
	apply := func(input run.Input) {
		t.Helper()
		if err := state.Apply(input, now); err != nil {
			t.Fatal(err)
		}
	}
	dispatch := func() {
		for ready := state.Ready(); len(ready) > 0; ready = state.Ready() {
			apply(run.Dispatch{Path: ready[0].Path})
		}
	}
	dispatch()
	attempt := state.InFlightAttempts()[0].Attempt
	apply(run.Accepted{Attempt: attempt, Handle: "run_1"})
	apply(run.Recover{Attempt: attempt})

	steer := &run.Steer{Text: "left"}
	if err := state.Apply(steer, now); !errors.Is(err, errs.ErrConflict) || state.Run.Prompt != "work" {
		t.Errorf("before it is attached: got %v, and the prompt %q", err, state.Run.Prompt)
	}
	dispatch()
	if apply(steer); !steer.InFlight {
		t.Error("the attached turn does not get the message")
	}
}
