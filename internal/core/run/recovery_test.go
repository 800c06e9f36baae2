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
			w := start(t, turnWith(test.keys))
			first := w.inFlight[0]
			if test.handle != "" {
				w.apply(run.Accepted{Attempt: first.Attempt, Handle: test.handle})
			}
			w.crash(test.facts)
			w.dispatchAll()
			got := "repeat"
			switch {
			case w.stored.Status == run.Interrupted && len(w.inFlight) == 0:
				got = "interrupt"
			case w.inFlight[0].Turn.Attach != "":
				got = "attach"
			case w.inFlight[0].Turn.Resume && w.inFlight[0].Turn.Session == first.Turn.Session:
				got = "resume"
			}
			if got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			if err := w.state.Apply(result(first), w.now); !errors.Is(err, errs.ErrConflict) {
				t.Errorf("a late result of the earlier attempt: %v", err)
			}
		})
	}
}

func TestALostTurnAndThenALostSessionFallThroughTheRules(t *testing.T) {
	t.Parallel()
	w := start(t, turnWith(""))
	w.apply(run.Accepted{Attempt: w.inFlight[0].Attempt, Handle: "turn-7"})
	w.crash(run.Recover{Restorable: true})
	w.dispatchAll()
	w.apply(run.Recover{Attempt: w.take("a").Attempt, Restorable: true, Lost: "the turn is gone"})
	resumed := w.take("a")
	if !resumed.Turn.Resume || resumed.Turn.Attach != "" {
		t.Fatalf("got %+v", resumed.Turn)
	}
	w.apply(run.Recover{Attempt: resumed.Attempt, Restorable: true, Lost: "the session is gone"})
	w.expect(run.Interrupted, "the session is gone")
}

func TestTheThirdAttemptIsSuspectAndTheLast(t *testing.T) {
	t.Parallel()
	w := start(t, turnWith(", repeatable: true"))
	for range 5 { // clean shutdowns spend none
		w.apply(run.Suspend{Attempt: w.take("a").Attempt})
		w.crash(run.Recover{})
		w.dispatchAll()
	}
	for attempt := 2; attempt <= 3; attempt++ {
		w.crash(run.Recover{})
		if ready := w.state.Ready(); len(ready) != 1 || ready[0].Suspect != (attempt == 3) {
			t.Fatalf("attempt %d: %+v", attempt, ready)
		}
		w.dispatchAll()
	}
	w.crash(run.Recover{})
	w.expect(run.Interrupted, "three attempts")
}

func TestResolve(t *testing.T) {
	t.Parallel()
	for action, want := range map[string]string{"retry": `"succeeded"`, "skip": `"skipped"`, "fail": `"failed"`} {
		w := start(t, `
steps:
  - {id: p, timeout: 1m, parallel: {one: [{id: a, run: [a], on_error: continue}], two: [{id: b, run: [b]}]}}
output: "{{ steps.a.status }}"`)
		w.crash(run.Recover{})
		w.now = w.now.Add(time.Hour)
		w.apply(run.Tick{})
		w.expect(run.Interrupted, "not known to be repeatable") // neither on_error nor the timeout swallows it

		if err := w.state.Apply(run.Resolve{Action: action}, w.now); !errors.Is(err, errs.ErrInvalid) || !strings.Contains(err.Error(), "a, b") {
			t.Errorf("with two interrupted steps and no path: %v", err)
		}
		w.apply(run.Resolve{Path: "b", Action: "skip"})
		w.apply(run.Resolve{Action: action})
		w.play()
		w.expect(run.Succeeded, want)
	}
}

func TestARetryNeverRepeatsUnknownEffects(t *testing.T) {
	t.Parallel()
	for keys, retried := range map[string]bool{", retry: 1": false, ", retry: 1, repeatable: true": true} {
		w := start(t, turnWith(keys))
		w.apply(run.Finish{Attempt: w.take("a").Attempt, Error: "timed out", CutOff: true})
		w.play()
		if (len(w.started) == 2) != retried {
			t.Errorf("%s: started %v", keys, w.started)
		}
	}
}

func TestCancelWaitsForWorkAndThenRunsFinally(t *testing.T) {
	t.Parallel()
	const source = `{steps: [{id: a, run: [a], on_error: continue}, {id: b, run: [b]}], finally: [{id: y, run: [y]}, {id: z, run: [z]}]}`
	w := start(t, source)
	w.apply(run.Cancel{})
	if !slices.Equal(w.aborted, []string{"a"}) || len(w.started) != 1 {
		t.Fatalf("aborted %v, started %v", w.aborted, w.started)
	}
	w.crash(run.Recover{}) // a step that was being stopped is not interrupted
	w.dispatchAll()
	w.apply(run.Cancel{})
	w.play()
	w.expect(run.Cancelled, "")
	if !slices.Equal(w.started, []string{"a", "y", "z"}) || len(w.aborted) > 0 {
		t.Errorf("started %v, aborted %v", w.started, w.aborted)
	}

	w = start(t, source)
	w.apply(run.Cancel{})
	w.finish("a")
	w.apply(run.Cancel{Force: true})
	w.play()
	w.expect(run.Cancelled, "")
	if !slices.Equal(w.started, []string{"a", "y"}) || w.step("y").Status != run.Cancelled {
		t.Errorf("with force, started %v", w.started)
	}
	if err := w.state.Apply(run.Cancel{}, w.now); !errors.Is(err, errs.ErrConflict) {
		t.Errorf("cancelling an ended run: %v", err)
	}
}
