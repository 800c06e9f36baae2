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

// Each step logs its letter. C waits until B has, and then at a latch, but only the first time.
const diamond = `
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
			s := newSite(t, "")
			s.latch("b_done")
			reached := s.latch("latch")
			first := s.serve()
			id := first.startDraft(fmt.Sprintf(diamond, c.resolve == ""))
			first.event(id, trace.StepEnded, "b")
			reached()
			first.kill()

			second := s.serve()
			r := second.settled(id)
			acptest.AwaitExit(t, s.pidIn("c.pid"))
			if c.resolve != "" {
				wantEqual(t, "status after the restart", r.Status, "interrupted")
				wantEqual(t, "steps run after the restart", s.read("log"), "abc")
				s.errand(0, "resolve", id, c.resolve)
				r = second.settled(id)
			}
			wantEqual(t, "status", r.Status, c.status)
			wantEqual(t, "output", string(r.Output), c.output)
			wantEqual(t, "steps run", s.read("log"), c.log)
		})
	}
}

func TestResolveWithNoServer(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	reached := s.latch("latch")
	s.write("draft.yaml", "steps: [{id: hold, run: read _ < latch}, {id: after, run: echo on}]")
	p := s.start("run", "draft.yaml")
	id := p.announcedRun()
	reached()
	p.kill()
	wantOutput(t, jsonOf[client.Run](s, 0, "resolve", id, "--skip"), `"on"`)
}

func TestApprovalSurvivesAKillAndHoldsUpNoLane(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	first := s.serve()
	id := first.startDraft(`
limits: {concurrency: 1}
steps:
  - id: both
    parallel:
      asking: [{id: gate, approve: Ship it}, {id: ship, run: printf ship >> log}]
      working: [{id: one, run: printf one >> log}, {id: two, run: printf two >> log}]
output: "{{ steps.gate.output }}"`)
	question := first.nthQuestion(id, 1)
	first.event(id, trace.StepEnded, "two")
	first.kill()

	second := s.serve()
	wantEqual(t, "status", jsonOf[client.Run](s, 0, "show", id).Status, "waiting")
	second.answerWith(question, "allow")
	wantOutput(t, second.settled(id), "true")
	_, refusal := s.errand(1, "answer", question.ID, "deny")
	contains(t, refusal, "already allowed")
	wantEqual(t, "steps run", s.read("log"), "onetwoship")
}

func TestCtrlCStopsTheProcessTreeAndRunsFinally(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	reached := s.latch("latch")
	s.write("draft.yaml", `
steps:
  - id: work
    run: |
      echo $$ > parent.pid
      sh -c 'trap "" TERM; echo $$ > child.pid; read _ < latch' &
      wait
  - {id: after, run: printf after >> log}
finally:
  - {id: tidy, run: 'printf "tidy $WORK" >> log', env: {WORK: "{{ steps.work.status }}"}}`)
	p := s.start("run", "draft.yaml")
	reached()
	p.signal(os.Interrupt)
	wantEqual(t, "exit code", p.wait(), 1)
	contains(t, p.stderr.String(), "was cancelled")
	acptest.AwaitExit(t, s.pidIn("parent.pid"))
	acptest.AwaitExit(t, s.pidIn("child.pid"))
	wantEqual(t, "steps run", s.read("log"), "tidy cancelled")
}

func TestSecondCtrlCStopsFinally(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	working, tidying := s.latch("work"), s.latch("tidy")
	s.write("draft.yaml", "steps: [{id: work, run: read _ < work}]\nfinally: [{id: tidy, run: read _ < tidy}, {id: last, run: printf last > log}]")
	p := s.start("run", "draft.yaml")
	working()
	p.signal(os.Interrupt)
	tidying()
	p.signal(os.Interrupt)
	wantEqual(t, "exit code", p.wait(), 1)
	wantEqual(t, "steps run", s.read("log"), "")
}

func TestRetryNeverRepeatsUnknownEffects(t *testing.T) {
	t.Parallel()
	s := newSite(t, "agents: {coder: "+acpEntry("")+"}")
	srv := s.serve()
	for step, attempts := range map[string]int{
		"run: exit 3":                                     3,
		"run: kill -9 $$":                                 1,
		"run: kill -9 $$, repeatable: true":               3,
		"run: sleep 600, timeout: 10ms":                   1,
		"run: sleep 600, timeout: 10ms, repeatable: true": 3,
		"agent: coder, prompt: '@@error no credit'":       3,
		"agent: coder, prompt: '@@crash'":                 1,
	} {
		r := srv.settled(srv.startDraft("steps: [{id: work, retry: 2, backoff: 1ms, " + step + "}]"))
		steps, err := client.Collect(srv.api.Steps(t.Context(), r.ID))
		check(t, err)
		wantEqual(t, step+": status", r.Status, "failed")
		wantEqual(t, step+": attempts", steps[0].Attempts, attempts)
		wantEqual(t, step+": says why it stopped", strings.Contains(r.Error, "not retried"), attempts == 1)
	}
}
