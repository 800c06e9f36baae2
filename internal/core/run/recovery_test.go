package run_test

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
)

func turnWith(keys string) string { return "steps: [{id: a, agent: coder, prompt: work" + keys + "}]" }

func TestRecoveryRules(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, keys, handle string
		facts              run.Recover
		want               string
	}{
		{"a turn that went on is attached to", ", on_interrupt: stop", "turn-7", run.Recover{Repeatable: true}, "attach"},
		{"an unprompted agent is asked", "", "", run.Recover{Unprompted: true}, "repeat"},
		{"a repeatable agent is asked again", "", "", run.Recover{Repeatable: true, Restorable: true}, "repeat"},
		{"a repeatable step is run again", ", repeatable: true", "", run.Recover{}, "repeat"},
		{"the step overrules its agent", ", repeatable: false", "", run.Recover{Repeatable: true}, "interrupt"},
		{"a session is restored", "", "", run.Recover{Restorable: true}, "resume"},
		{"effects prove nothing", ", effects: []", "", run.Recover{}, "interrupt"},
		{"the step says stop", ", on_interrupt: stop", "", run.Recover{Repeatable: true, Restorable: true}, "interrupt"},
		{"the agent says stop", "", "", run.Recover{Repeatable: true, Stop: true}, "interrupt"},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			fx := start(t, turnWith(test.keys))
			first := fx.inFlight[0]
			if test.handle != "" {
				fx.apply(run.Accepted{Attempt: first.Attempt, Handle: test.handle})
			}
			fx.crash(test.facts)
			fx.dispatchAll()
			got := "repeat"
			switch {
			case fx.stored.Status == run.Interrupted && len(fx.inFlight) == 0:
				got = "interrupt"
			case fx.inFlight[0].Turn.Attach != "":
				got = "attach"
			case fx.inFlight[0].Turn.Resume && fx.inFlight[0].Turn.Session == first.Turn.Session:
				got = "resume"
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if err := fx.state.Apply(result(first), fx.now); !errors.Is(err, errs.ErrConflict) {
				t.Errorf("a late result of the earlier attempt: %v", err)
			}
		})
	}
}

func TestRecoveryAfterLostTurnAndLostSession(t *testing.T) {
	t.Parallel()
	fx := start(t, turnWith(""))
	fx.apply(run.Accepted{Attempt: fx.inFlight[0].Attempt, Handle: "turn-7"})
	fx.crash(run.Recover{Restorable: true})
	fx.dispatchAll()
	fx.apply(run.Recover{Attempt: fx.take("a").Attempt, Restorable: true, Lost: "the turn is gone"})
	resumed := fx.take("a")
	if !resumed.Turn.Resume || resumed.Turn.Attach != "" {
		t.Fatalf("got %+v", resumed.Turn)
	}
	fx.apply(run.Recover{Attempt: resumed.Attempt, Restorable: true, Lost: "the session is gone"})
	fx.expect(run.Interrupted, "the session is gone")
}

func TestTheThirdAttemptIsSuspectAndTheLast(t *testing.T) {
	t.Parallel()
	fx := start(t, turnWith(", repeatable: true"))
	for range 5 { // clean shutdowns use up no attempt
		fx.apply(run.Suspend{Attempt: fx.take("a").Attempt})
		fx.crash(run.Recover{})
		fx.dispatchAll()
	}
	for attempt := 2; attempt <= 3; attempt++ {
		fx.crash(run.Recover{})
		if ready := fx.state.Ready(); len(ready) != 1 || ready[0].Suspect != (attempt == 3) {
			t.Fatalf("attempt %d: %+v", attempt, ready)
		}
		fx.dispatchAll()
	}
	fx.crash(run.Recover{})
	fx.expect(run.Interrupted, "three attempts")
}

func TestCrashesBeforeThePromptHaveALimitOfTheirOwn(t *testing.T) {
	t.Parallel()
	fx := start(t, turnWith(", on_interrupt: stop"))
	for range 22 {
		fx.crash(run.Recover{NotStarted: true})
		fx.dispatchAll()
	}
	fx.expect(run.Running, "")
	fx.crash(run.Recover{NotStarted: true})
	fx.expect(run.Interrupted, "three attempts")
}

func TestResolve(t *testing.T) {
	t.Parallel()
	for action, want := range map[string]string{"retry": `"succeeded"`, "skip": `"skipped"`, "fail": `"failed"`} {
		fx := start(t, `
steps:
  - {id: p, timeout: 1m, parallel: {one: [{id: a, run: [a], on_error: continue}], two: [{id: b, run: [b]}]}}
output: "{{ steps.a.status }}"`)
		fx.crash(run.Recover{})
		fx.now = fx.now.Add(time.Hour)
		fx.apply(run.Tick{})
		fx.expect(run.Interrupted, "not known to be repeatable") // neither on_error nor the timeout swallows it

		if err := fx.state.Apply(run.Resolve{Action: action}, fx.now); !errors.Is(err, errs.ErrInvalid) || !strings.Contains(err.Error(), "a, b") {
			t.Errorf("with two interrupted steps and no path: %v", err)
		}
		fx.apply(run.Resolve{Path: "b", Action: "skip"})
		fx.apply(run.Resolve{Action: action})
		fx.runUntilBlocked()
		fx.expect(run.Succeeded, want)
	}
}

func TestARetryNeverRepeatsUnknownEffects(t *testing.T) {
	t.Parallel()
	for keys, retried := range map[string]bool{", retry: 1": false, ", retry: 1, repeatable: true": true} {
		fx := start(t, turnWith(keys))
		fx.apply(run.Finish{Attempt: fx.take("a").Attempt, Error: "timed out", CutOff: true})
		fx.runUntilBlocked()
		if (len(fx.started) == 2) != retried {
			t.Errorf("%s: started %v", keys, fx.started)
		}
	}
}

func TestCancelWaitsForWorkAndThenRunsFinally(t *testing.T) {
	t.Parallel()
	const source = `{steps: [{id: a, run: [a], on_error: continue}, {id: b, run: [b]}], finally: [{id: y, run: [y]}, {id: z, run: [z]}]}`
	fx := start(t, source)
	fx.apply(run.Cancel{})
	if !slices.Equal(fx.aborted, []string{"a"}) || len(fx.started) != 1 {
		t.Fatalf("aborted %v, started %v", fx.aborted, fx.started)
	}
	fx.crash(run.Recover{}) // a step that was being stopped is not interrupted
	fx.dispatchAll()
	fx.apply(run.Cancel{})
	fx.runUntilBlocked()
	fx.expect(run.Cancelled, "")
	if !slices.Equal(fx.started, []string{"a", "y", "z"}) || len(fx.aborted) > 0 {
		t.Errorf("started %v, aborted %v", fx.started, fx.aborted)
	}

	fx = start(t, source)
	fx.apply(run.Cancel{})
	fx.finish("a")
	fx.apply(run.Cancel{Force: true})
	fx.runUntilBlocked()
	fx.expect(run.Cancelled, "")
	if !slices.Equal(fx.started, []string{"a", "y"}) || fx.step("y").Status != run.Cancelled {
		t.Errorf("with force, started %v", fx.started)
	}
	if err := fx.state.Apply(run.Cancel{}, fx.now); !errors.Is(err, errs.ErrConflict) {
		t.Errorf("cancelling an ended run: %v", err)
	}
}
