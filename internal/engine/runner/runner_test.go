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
type blockingAgent struct {
	fakeAgent
	mu      sync.Mutex
	running map[string]chan struct{}
}

func newBlockingAgent() *blockingAgent {
	d := &blockingAgent{running: map[string]chan struct{}{}}
	d.traits.Repeatable = true
	d.run = func(ctx context.Context, turn agent.Turn, host agent.Host) error {
		done := make(chan struct{})
		d.mu.Lock()
		d.running[turn.Prompt] = done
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

func (d *blockingAgent) expectRunning(t *testing.T, want ...string) {
	t.Helper()
	synctest.Wait()
	if len(d.running) != len(want) || slices.ContainsFunc(want, func(prompt string) bool { return d.running[prompt] == nil }) {
		t.Fatalf("at work on %v, want %v", d.running, want)
	}
}

func (d *blockingAgent) finish(prompt string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	close(d.running[prompt])
	delete(d.running, prompt)
}

func withFakeClock(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, test)
}

func TestConversationRunsInOrderWithinSlotLimit(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		d := newBlockingAgent()
		f := newFixture(t, t.TempDir(), d)
		f.ask("a", "a1")
		cancelled := f.ask("a", "a2")
		last := f.ask("a", "a3")
		f.ask("b", "b1")
		waiting := f.ask("c", "c1")
		d.expectRunning(t, "a1", "b1")
		if status, _ := f.store.Runs.Status(waiting); status != run.Queued {
			t.Errorf("a run that waits for a slot is %s", status)
		}
		must(t, f.Cancel(cancelled, run.Cancel{}))

		d = newBlockingAgent()
		f = f.restart(d)
		synctest.Wait()
		for range 4 {
			if d.running["a1"] != nil && d.running["a3"] != nil || d.running["a2"] != nil || len(d.running) > 2 {
				t.Fatalf("at work on %v", d.running)
			}
			for _, prompt := range []string{"b1", "c1", "a1", "a3"} {
				if d.running[prompt] != nil {
					d.finish(prompt)
					break
				}
			}
			synctest.Wait()
		}
		f.expect(last, run.Succeeded, `"a3"`)
		if len(f.jobs)+len(f.queues.byConversation)+f.slots.pools["coder"].busy > 0 {
			t.Errorf("left behind: %v, %v, %d slots", f.jobs, f.queues.byConversation, f.slots.pools["coder"].busy)
		}
	})
}

func TestThirdCrashInterruptsRunAndUnblocksQueue(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		d := newBlockingAgent()
		f := newFixture(t, t.TempDir(), d)
		poison := f.ask("a", "poison")
		f.ask("a", "next")
		restart := func() { synctest.Wait(); d = newBlockingAgent(); f = f.restart(d) }
		restart()
		f.ask("b", "innocent")
		d.expectRunning(t, "poison", "innocent")
		restart()
		d.expectRunning(t, "poison", "innocent")
		restart()
		d.expectRunning(t, "next", "innocent")
		if r := f.await(poison); r.Status != run.Interrupted {
			t.Fatalf("got %s", r.Status)
		}

		must(t, f.Resolve(poison, run.Resolve{Action: "retry"}))
		d.finish("innocent")
		d.expectRunning(t, "next") // its conversation's session is in use
		d.finish("next")
		d.expectRunning(t, "poison")
	})
}

func TestRestartAttachesToRunningTurn(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		prompts := 0
		remote := func() *fakeAgent {
			return &fakeAgent{run: func(ctx context.Context, turn agent.Turn, host agent.Host) error {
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
		f = f.restart(remote())
		f.expect(kept, run.Succeeded, `"from turn-kept"`)
		f.expect(forgotten, run.Interrupted, "Errand stopped during this step, and the back end no longer has the turn")
		if prompts != 2 {
			t.Errorf("%d prompts", prompts)
		}
	})
}

func TestTimeoutPausesDuringQuestion(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), &fakeAgent{run: func(ctx context.Context, _ agent.Turn, host agent.Host) error {
			host.Observe(agent.Text(fmt.Sprint(host.Permit(ctx, agent.Permission{Effect: agent.Network}).Allowed)))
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
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), &fakeAgent{run: func(ctx context.Context, turn agent.Turn, host agent.Host) error {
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
	withFakeClock(t, func(t *testing.T) {
		old, next := newBlockingAgent(), newBlockingAgent()
		f := newFixture(t, t.TempDir(), old)
		first := f.ask("", "first")
		old.expectRunning(t, "first")
		f.configure(next)
		f.ask("", "second")
		next.expectRunning(t, "second")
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
	withFakeClock(t, func(t *testing.T) {
		d := newBlockingAgent()
		f := newFixture(t, t.TempDir(), d)
		id := f.submit(f.flowRequest(`
limits: {concurrency: 1}
steps: [{id: each, for: [a, b], concurrency: 2, steps: [{id: s, agent: coder, prompt: "{{ item }}"}]}]`))
		for _, prompt := range []string{"a", "b"} {
			d.expectRunning(t, prompt)
			d.finish(prompt)
		}
		f.expect(id, run.Succeeded, `["a","b"]`)
	})
}

func TestFullQueueIsRefused(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), newBlockingAgent())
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
		request := f.flowRequest(`steps: [{id: gate, approve: "Go?", timeout: 1h}]`)
		before := runtime.NumGoroutine()
		ids := make([]string, 200)
		inParallel(len(ids), func(i int) { ids[i] = f.submit(request) })
		synctest.Wait()
		if runtime.NumGoroutine() > before+len(ids)/20 { // the last few may still be exiting
			t.Errorf("%d goroutines, and %d before", runtime.NumGoroutine(), before)
		}
		f = f.restart(nil)
		time.Sleep(time.Hour)
		synctest.Wait()
		for _, id := range ids {
			f.expect(id, run.Failed, "step gate: nobody answered within 1h0m0s")
		}
	})
}
