//go:build unix

package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"errand/internal/agent/acp/acptest"
	"errand/internal/client"
	"errand/internal/core/trace"
)

// In diamond, each step appends its letter to a log. On its first attempt only, step c waits for step b, and
// then blocks on a named pipe.
const parallelFlow = `
steps:
  - {id: a, run: printf a >> log}
  - id: both
    parallel:
      left: [{id: b, run: printf b >> log; echo > b_done}]
      right:
        - id: c
          run: '[ -e c.pid ] || read _ < b_done; printf c >> log; [ -e c.pid ] || { echo $$ > c.pid; read _ < latch; }'
          repeatable: %t
  - {id: d, run: printf d >> log}
output: "{{ steps.c.status }}"
`

func TestParallelCrash(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, resolve, status, output, log string }{
		{"repeatable", "", "succeeded", `"succeeded"`, "abccd"},
		{"retry", "--retry", "succeeded", `"succeeded"`, "abccd"},
		{"skip", "--skip", "succeeded", `"skipped"`, "abcd"},
		{"fail", "--fail", "failed", "null", "abc"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, noHandover)
			f.newBlockingPipe("b_done")
			reached := f.newBlockingPipe("latch")
			first := f.serve()
			id := first.startDraft(fmt.Sprintf(parallelFlow, c.resolve == ""))
			first.awaitEventType(id, trace.StepEnded, "b")
			reached()
			first.kill()

			second := f.serve()
			r := second.awaitSettled(id)
			acptest.AwaitExit(t, f.readPID("c.pid"))
			if c.resolve != "" {
				wantEqual(t, "status after the restart", r.Status, "interrupted")
				wantEqual(t, "steps run after the restart", f.read("log"), "abc")
				f.run(0, "resolve", id, c.resolve)
				r = second.awaitSettled(id)
			}
			wantEqual(t, "status", r.Status, c.status)
			wantEqual(t, "output", string(r.Output), c.output)
			wantEqual(t, "steps run", f.read("log"), c.log)
		})
	}
}

func TestResolveWithNoServer(t *testing.T) {
	t.Parallel()
	for name, step := range map[string]string{
		"a command":                  "run: read _ < agent/latch",
		"a command that ends slowly": `run: trap "" TERM; read _ < agent/latch`,
		"a command agent":            "agent: bot, prompt: hello",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, botConfig(`{kind: command, dir: agent, command: [sh, -c, "read _ < latch"]}`))
			reached := f.newBlockingPipe("agent/latch")
			f.write("draft.yaml", "steps: [{id: hold, "+step+"}, {id: after, run: echo on}]")
			p := f.start("run", "draft.yaml")
			id := p.awaitRunID()
			reached()
			p.kill()
			wantOutput(t, runJSON[client.Run](f, 0, "resolve", id, "--skip"), `"on"`)
		})
	}
}

func TestApprovalSurvivesAKillAndDoesNotBlockParallelSteps(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	first := f.serve()
	id := first.startDraft(`
limits: {concurrency: 1}
steps:
  - id: both
    parallel:
      asking: [{id: gate, approve: Ship it}, {id: ship, run: printf ship >> log}]
      working: [{id: one, run: printf one >> log}, {id: two, run: printf two >> log}]
output: "{{ steps.gate.output }}"`)
	question := first.awaitQuestion(id, 1)
	first.awaitEventType(id, trace.StepEnded, "two")
	first.kill()

	second := f.serve()
	wantEqual(t, "status", runJSON[client.Run](f, 0, "show", id).Status, "waiting")
	second.answer(question, "allow")
	wantOutput(t, second.awaitSettled(id), "true")
	_, refusal := f.run(1, "answer", question.ID, "deny")
	wantContains(t, refusal, "already allowed")
	wantEqual(t, "steps run", f.read("log"), "onetwoship")
}

func TestCtrlCStopsTheProcessTreeAndRunsFinally(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	reached := f.newBlockingPipe("latch")
	f.write("draft.yaml", `
steps:
  - id: work
    run: |
      echo $$ > parent.pid
      sh -c 'trap "" TERM; echo $$ > child.pid; read _ < latch' &
      wait
  - {id: after, run: printf after >> log}
finally:
  - {id: tidy, run: 'printf "tidy $WORK" >> log', env: {WORK: "{{ steps.work.status }}"}}`)
	p := f.start("run", "draft.yaml")
	reached()
	p.signal(os.Interrupt)
	wantEqual(t, "exit code", p.wait(), 1)
	wantContains(t, p.stderr.String(), "was cancelled")
	acptest.AwaitExit(t, f.readPID("parent.pid"))
	acptest.AwaitExit(t, f.readPID("child.pid"))
	wantEqual(t, "steps run", f.read("log"), "tidy cancelled")
}

func TestSecondCtrlCStopsFinally(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	working, tidying := f.newBlockingPipe("work"), f.newBlockingPipe("tidy")
	f.write("draft.yaml", "steps: [{id: work, run: read _ < work}]\nfinally: [{id: tidy, run: read _ < tidy}, {id: last, run: printf last > log}]")
	p := f.start("run", "draft.yaml")
	working()
	p.signal(os.Interrupt)
	tidying()
	p.signal(os.Interrupt)
	wantEqual(t, "exit code", p.wait(), 1)
	wantEqual(t, "steps run", f.read("log"), "")
}

func TestRetryNeverRepeatsUnknownEffects(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "agents: {coder: "+acpEntry("")+"}")
	srv := f.serve()
	for step, attempts := range map[string]int{
		"run: exit 3":                                     3,
		"run: kill -9 $$":                                 1,
		"run: kill -9 $$, repeatable: true":               3,
		"run: sleep 600, timeout: 10ms":                   1,
		"run: sleep 600, timeout: 10ms, repeatable: true": 3,
		"agent: coder, prompt: '@@error no credit'":       3,
		"agent: coder, prompt: '@@crash'":                 1,
	} {
		r := srv.awaitSettled(srv.startDraft("steps: [{id: work, retry: 2, backoff: 1ms, " + step + "}]"))
		steps, err := client.Collect(srv.api.Steps(t.Context(), r.ID))
		check(t, err)
		wantEqual(t, step+": status", r.Status, "failed")
		wantEqual(t, step+": attempts", steps[0].Attempts, attempts)
		wantEqual(t, step+": says why it stopped", strings.Contains(r.Error, "not retried"), attempts == 1)
	}
}
