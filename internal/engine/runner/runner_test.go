package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// A blockingAgent blocks each turn until the test finishes it, and then answers with the prompt.
type desk struct {
	scripted
	mu   sync.Mutex
	open map[string]chan struct{}
}

func newDesk() *desk {
	d := &desk{open: map[string]chan struct{}{}}
	d.traits.Repeatable = true
	d.play = func(ctx context.Context, turn agent.Turn, host agent.Host) error {
		done := make(chan struct{})
		d.mu.Lock()
		d.open[turn.Prompt] = done
		d.mu.Unlock()
		select {
		case <-done:
			host.Observe(agent.Text(turn.Prompt))
			return nil
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return d
}

func (d *desk) has(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	if len(d.open) != len(want) || slices.ContainsFunc(want, func(prompt string) bool { return d.open[prompt] == nil }) {
		t.Fatalf("at work on %v, want %v", d.open, want)
	}
}

func (d *desk) finish(prompt string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.open[prompt])
	delete(d.open, prompt)
}

func inBubble(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, test)
}

func TestAConversationGoesInOrderWithinTheAgentsSlots(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		d := newDesk()
		f := newFixture(t, t.TempDir(), d)
		f.ask("a", "a1")
		cancelled := f.ask("a", "a2")
		last := f.ask("a", "a3")
		f.ask("b", "b1")
		waiting := f.ask("c", "c1")
		d.has(t, "a1", "b1")
		if status, _ := f.store.Runs.Status(waiting); status != run.Queued {
			t.Errorf("a run that waits for a slot is %s", status)
		}
		must(t, f.Cancel(cancelled, run.Cancel{}))

		d = newDesk()
		f = f.crashInto(d)
		synctest.Wait()
		for range 4 {
			if d.open["a1"] != nil && d.open["a3"] != nil || d.open["a2"] != nil || len(d.open) > 2 {
				t.Fatalf("at work on %v", d.open)
			}
			for _, prompt := range []string{"b1", "c1", "a1", "a3"} {
				if d.open[prompt] != nil {
					d.finish(prompt)
					break
				}
			}
			synctest.Wait()
		}
		f.expect(last, run.Succeeded, `"a3"`)
		if len(f.jobs)+len(f.lines.byConversation)+f.slots.pools["coder"].busy > 0 {
			t.Errorf("left behind: %v, %v, %d slots", f.jobs, f.lines.byConversation, f.slots.pools["coder"].busy)
		}
	})
}

func TestAThirdAttemptIsTheLastAndThenHoldsUpNothing(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		d := newDesk()
		f := newFixture(t, t.TempDir(), d)
		poison := f.ask("a", "poison")
		f.ask("a", "next")
		restart := func() { synctest.Wait(); d = newDesk(); f = f.crashInto(d) }
		restart()
		f.ask("b", "innocent")
		d.has(t, "poison", "innocent")
		restart()
		d.has(t, "poison", "innocent")
		restart()
		d.has(t, "next", "innocent")
		if r := f.await(poison); r.Status != run.Interrupted {
			t.Fatalf("got %s", r.Status)
		}

		must(t, f.Resolve(poison, run.Resolve{Action: "retry"}))
		d.finish("innocent")
		d.has(t, "next") // its conversation's session is in use
		d.finish("next")
		d.has(t, "poison")
	})
}

func TestATurnThatOutlivesErrandIsAttachedTo(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		prompts := 0
		remote := func() *scripted {
			return &scripted{play: func(ctx context.Context, turn agent.Turn, host agent.Host) error {
				switch turn.Attach {
				case "":
					prompts++
					if err := host.TurnAccepted("turn-" + turn.Prompt); err != nil {
						return err
					}
					<-ctx.Done()
					return context.Cause(ctx)
				case "turn-forgotten":
					return agent.ErrTurnLost
				}
				host.Observe(agent.Text("from " + turn.Attach))
				return nil
			}}
		}
		f := newFixture(t, t.TempDir(), remote())
		kept := f.ask("", "kept")
		synctest.Wait()
		forgotten := f.ask("", "forgotten")
		synctest.Wait()
		f = f.crashInto(remote())
		f.expect(kept, run.Succeeded, `"from turn-kept"`)
		f.expect(forgotten, run.Interrupted, "Errand stopped during this step, and the back end no longer has the turn")
		if prompts != 2 {
			t.Errorf("%d prompts", prompts)
		}
	})
}

func TestATimeoutStandsStillWhileAPersonIsAsked(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), &scripted{play: func(ctx context.Context, _ agent.Turn, host agent.Host) error {
			host.Observe(agent.Text(fmt.Sprint(host.Permit(ctx, agent.Permission{Effect: agent.Network}))))
			<-ctx.Done()
			return context.Cause(ctx)
		}})
		id := f.ask("", "go")
		f.await(id)
		time.Sleep(2 * time.Hour)
		must(t, f.Answer(run.Answer{Question: id + "-1", Value: "allow", By: identity.Owner()}, ""))
		answered := time.Now()
		f.expect(id, run.Failed, "agent coder: timed out after 1h0m0s; raise timeout if it needs longer")
		if steps, _ := f.store.Runs.Steps(id, 0, 1); time.Since(answered) != time.Hour || string(steps[0].Output) != `"true"` {
			t.Errorf("after %s: %+v", time.Since(answered), steps)
		}
	})
}

func TestAnAnswerIsBoundedAndMasked(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), &scripted{play: func(ctx context.Context, turn agent.Turn, host agent.Host) error {
			for _, event := range []agent.Event{
				agent.Text("Let me look."), agent.ToolStarted{ID: "1", Input: secret}, agent.ToolEnded{ID: "1", Result: secret},
				agent.Text("It is " + secret[:4]), agent.Text(secret[4:] + "."),
			} {
				host.Observe(event)
			}
			for turn.Prompt == "flood" && ctx.Err() == nil {
				host.Observe(agent.Text(strings.Repeat("x", 1<<20)))
			}
			return context.Cause(ctx)
		}})
		id := f.ask("", "tell")
		f.expect(id, run.Succeeded, `"It is [secret]."`)
		if events, _ := f.store.Events.List(id, 0, 100); strings.Contains(fmt.Sprint(events), secret[:4]) || !strings.Contains(fmt.Sprint(events), "Let me look.") {
			t.Errorf("the trace is %v", events)
		}
		f.expect(f.ask("", "flood"), run.Failed, "agent coder: the answer is over the limit of 4 MiB; have the agent write it to a file")
	})
}

func TestAReplacedAgentFinishesItsTurnsBeforeItIsClosed(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		old, next := newDesk(), newDesk()
		f := newFixture(t, t.TempDir(), old)
		first := f.ask("", "first")
		old.has(t, "first")
		f.configure(next)
		f.ask("", "second")
		next.has(t, "second")
		if old.closed {
			t.Fatal("closed during a turn")
		}
		old.finish("first")
		f.expect(first, run.Succeeded, `"first"`)
		synctest.Wait()
		if !old.closed {
			t.Error("never closed")
		}
	})
}

func TestAFlowsConcurrencyIsBounded(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		d := newDesk()
		f := newFixture(t, t.TempDir(), d)
		id := f.submit(f.draft(`
limits: {concurrency: 1}
steps: [{id: each, for: [a, b], concurrency: 2, steps: [{id: s, agent: coder, prompt: "{{ item }}"}]}]`))
		for _, prompt := range []string{"a", "b"} {
			d.has(t, prompt)
			d.finish(prompt)
		}
		f.expect(id, run.Succeeded, `["a","b"]`)
	})
}

func TestALongLineIsRefused(t *testing.T) {
	inBubble(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), newDesk())
		for i := range MaxQueued {
			f.ask("a", fmt.Sprint(i))
		}
		if _, _, err := f.Submit(Request{By: identity.Owner(), Origin: run.Origin{Conversation: "a"}, Prompt: "more"}); !errors.Is(err, errs.ErrBusy) {
			t.Errorf("got %v", err)
		}
		f.ask("b", "elsewhere")
	})
}

// This test is not parallel, because it counts the goroutines of the whole process.
func TestWaitingRunsHoldNoGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), nil)
		request := f.draft(`steps: [{id: gate, approve: "Go?", timeout: 1h}]`)
		before := runtime.NumGoroutine()
		ids := make([]string, 200)
		together(len(ids), func(i int) { ids[i] = f.submit(request) })
		synctest.Wait()
		if runtime.NumGoroutine() > before+len(ids)/20 { // the last few may still be exiting
			t.Errorf("%d goroutines, and %d before", runtime.NumGoroutine(), before)
		}
		f = f.crashInto(nil)
		time.Sleep(time.Hour)
		synctest.Wait()
		for _, id := range ids {
			f.expect(id, run.Failed, "step gate: nobody answered within 1h0m0s")
		}
	})
}
