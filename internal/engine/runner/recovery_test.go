package runner

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

func TestARunWhoseClaimFailsKeepsItsPlace(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), newBlockingAgent())
		first := f.ask("a", "first")
		f.ask("a", "second")
		synctest.Wait()
		f.execSQL(`CREATE TRIGGER broken BEFORE UPDATE OF epoch ON runs WHEN old.id = '` + first + `' BEGIN SELECT RAISE(ABORT, 'no'); END`)

		d := newBlockingAgent()
		f = f.restart(d)
		f.ask("a", "third")
		time.Sleep(time.Minute)
		d.expectRunning(t)

		f.execSQL(`DROP TRIGGER broken`)
		time.Sleep(time.Minute)
		for _, prompt := range []string{"first", "second", "third"} {
			d.expectRunning(t, prompt)
			d.finish(prompt)
		}
	})
}

func TestAMessageThatIsRepeatedAfterAStorageErrorCountsOnce(t *testing.T) {
	for name, add := range map[string]func(f *fixture, id string) error{
		"amend": func(f *fixture, id string) error { return f.Amend(id, run.Amend{Key: "key", Text: "more"}) },
		"steer": func(f *fixture, id string) error { return f.Steer(id, "more", "ann", "key") },
	} {
		t.Run(name, func(t *testing.T) {
			withFakeClock(t, func(t *testing.T) {
				f := newFixture(t, t.TempDir(), newBlockingAgent())
				f.ask("a", "first")
				id := f.ask("a", "second")
				synctest.Wait()
				f.execSQL(`CREATE TRIGGER broken BEFORE INSERT ON inbox BEGIN SELECT RAISE(ABORT, 'no'); END`)
				for range 2 {
					if add(f, id) == nil {
						t.Fatal("the message was acknowledged, but not stored")
					}
				}
				f.execSQL(`DROP TRIGGER broken`)
				must(t, add(f, id))

				r, err := f.store.Runs.Get(id)
				must(t, err)
				if r.Prompt != "second\n\nmore" {
					t.Errorf("the prompt is %q", r.Prompt)
				}
			})
		})
	}
}

func TestARunWhoseFlowNoLongerParsesFails(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), nil)
		id := f.submit(f.flowRequest(`steps: [{id: gate, approve: "Go?"}]`))
		f.execSQL(`UPDATE programs SET source = 'steps: 7'`)

		f = f.restart(nil)
		synctest.Wait()
		r, err := f.store.Runs.Get(id)
		must(t, err)
		if open, _ := f.store.Runs.OpenQuestionsOf(id); r.Status != run.Failed || !strings.Contains(r.Error, "steps") || len(open) > 0 {
			t.Errorf("the run is %s with %q and the open questions %v", r.Status, r.Error, open)
		}
	})
}

func TestCrashSuspectsDoNotBlockOtherWork(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), newBlockingAgent())
		f.ask("a", "suspect")
		f.ask("b", "suspect")
		var d *blockingAgent
		for range 2 {
			synctest.Wait()
			d = newBlockingAgent()
			f = f.restart(d)
		}
		d.expectRunning(t, "suspect")
		f.ask("c", "fresh")
		d.expectRunning(t, "suspect", "fresh")
		if busy, _ := f.AgentLoad("coder"); busy != 2 {
			t.Errorf("%d turns are running, want one suspect and the fresh one", busy)
		}
	})
}

func TestWorkWaitsForRecentlyRemovedAgent(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		d := newBlockingAgent()
		f := newFixture(t, t.TempDir(), d)
		f.ask("a", "first")
		second, third := f.ask("a", "second"), f.ask("a", "third")
		d.expectRunning(t, "first")

		f.configure(nil)
		d.finish("first")
		time.Sleep(time.Minute)
		d = newBlockingAgent()
		f.configure(d)
		d.expectRunning(t, "second")

		f.configure(nil)
		removed := time.Now()
		reminder := f.submit(Request{By: identity.Owner(), Agent: "coder", Prompt: "remind", Origin: run.Origin{Schedule: &run.ScheduleInfo{Name: "once"}}})
		d.finish("second")
		f.expect(second, run.Succeeded, `"second"`)
		for _, id := range []string{third, reminder} {
			if r := f.await(id); r.Status != run.Failed || !strings.Contains(r.Error, `no enabled agent "coder"`) || time.Since(removed) != 5*time.Minute {
				t.Errorf("after %s the run is %s: %s", time.Since(removed), r.Status, r.Error)
			}
		}
	})
}

func TestARepeatedKeyIsNeverRefused(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), newBlockingAgent())
		request := Request{By: identity.Owner(), Key: "key", Origin: run.Origin{Conversation: "a"}, Agent: "coder", Prompt: "first"}
		first := f.submit(request)
		for range MaxQueued - 1 {
			f.ask("a", "more")
		}
		if id, fresh, err := f.Submit(request); id != first || fresh || err != nil {
			t.Errorf("with a full queue: got %q, %v, %v", id, fresh, err)
		}
		f.configure(nil)
		if id, fresh, err := f.Submit(request); id != first || fresh || err != nil {
			t.Errorf("without the agent: got %q, %v, %v", id, fresh, err)
		}
	})
}

func TestALongLastLineOfStderrIsKept(t *testing.T) {
	t.Parallel()
	f := newFixture(t, t.TempDir(), nil)
	id := f.submit(f.flowRequest(`steps: [{id: s, run: "head -c 100000 /dev/zero | tr '\\0' x >&2; echo ' the cause' >&2; exit 1"}]`))
	if r := f.await(id); !strings.HasSuffix(r.Error, "xxx the cause") {
		t.Errorf("the error is %q", r.Error)
	}
}

func TestAdapterPanicFailsOnlyItsStep(t *testing.T) {
	withFakeClock(t, func(t *testing.T) {
		f := newFixture(t, t.TempDir(), &fakeAgent{run: func(_ context.Context, turn agent.Turn, host agent.Host) error {
			if turn.Prompt == "bad" {
				panic("a bug")
			}
			host.Observe(agent.Text("fine"))
			return nil
		}})
		f.expect(f.ask("a", "bad"), run.Failed, "agent coder: internal error: a bug; Errand's log has the details")
		f.expect(f.ask("a", "good"), run.Succeeded, `"fine"`)
	})
}
