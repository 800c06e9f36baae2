package run_test

import (
	"strings"
	"testing"

	"errand/internal/core/run"
)

var subflows = map[string]string{
	"double": `
inputs: {type: object, required: [n], properties: {n: {type: integer}, by: {default: 2}}}
steps: [{id: a, set: "{{ input.n * input.by }}"}]`,
	"early": `
steps:
  - {id: pick, branch: [{case: go, if: "true", steps: [{id: stop, end: inner}]}, {case: stay}]}
  - {id: never, run: [never]}
finally: [{id: tidy, run: [tidy]}]`,
	"broken": `steps: [{id: a, run: [fail]}]`,
}

func TestSteps(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, source string
		status       run.Status
		// result is the run's whole output or error. started lists the tasks in the order in which they
		// started.
		result, started string
	}{
		{"a sequence passes values, and never expands them again", `
steps:
  - {id: a, run: [say, "{{ input.text }}"]}
  - {id: b, set: {n: "{{ input.n % 2 }}", a: "{{ steps.a.output }}"}}`,
			run.Succeeded, `{"a":"say {{ 1 + 1 }}","n":1}`, "a"},
		{"a failure names its step and stops the rest", `
steps: [{id: a, run: [fail]}, {id: b, run: [b]}]`,
			run.Failed, "step a: exit status 3", "a"},
		{"on_error goes on, and a command keeps its output", `
steps: [{id: a, run: [fail, now], on_error: continue}]
output: "{{ [steps.a.status, steps.a.output, steps.a.exit_code, steps.a.stderr, steps.a.error] }}"`,
			run.Succeeded, `["failed","fail now",3,"boom","exit status 3"]`, "a"},
		{"a route not taken is skipped", `
steps:
  - id: b
    branch:
      - {case: big, if: input.n > 5, steps: [{id: x, run: [x]}]}
      - {case: odd, if: input.n == 3, steps: [{id: y, run: [y]}]}
      - {case: rest}
output: "{{ [steps.b.output, steps.x.status, steps.x.output, steps.y.output] }}"`,
			run.Succeeded, `["odd","skipped",null,"y"]`, "y"},
		{"a branch where no route holds fails", `
steps: [{id: b, branch: [{case: x, if: "false"}, {case: y, if: "false"}]}]`,
			run.Failed, "step b: no route's condition holds; add a last route with no condition as the default", ""},
		{"lanes map to their last outputs", `
steps: [{id: p, parallel: {one: [{id: a, run: [a]}, {id: b, run: [b]}], two: [{id: c, run: [c]}]}}]`,
			run.Succeeded, `{"one":"b","two":"c"}`, "a c b"},
		{"a failed lane cancels the others", `
steps: [{id: p, parallel: {one: [{id: a, run: [hang]}, {id: b, run: [b]}], two: [{id: c, run: [fail]}]}}]`,
			run.Failed, "step c: exit status 3", "a c"},
		{"with any, the first success wins and the rest are cancelled", `
steps:
  - id: p
    join: any
    parallel: {bad: [{id: f, run: [fail]}], slow: [{id: a, run: [hang]}, {id: b, run: [b]}], fast: [{id: c, run: [c]}]}
output: "{{ [steps.p.output, steps.a.status, steps.a.output, steps.b.status] }}"`,
			run.Succeeded, `[{"bad":null,"fast":"c","slow":null},"cancelled",null,"cancelled"]`, "f a c"},
		{"with any, all lanes may fail", `
steps: [{id: p, join: any, parallel: {one: [{id: a, run: [fail]}], two: [{id: b, run: [fail]}]}}]`,
			run.Failed, "step p: every lane failed: step a: exit status 3; step b: exit status 3", "a b"},
		{"for sees item, index and previous", `
steps: [{id: each, for: [1, 2, 3], as: n, steps: [{id: sum, set: "{{ (previous.sum.output ?? 0) + n * 10 + index }}"}]}]`,
			run.Succeeded, `[10,31,63]`, ""},
		{"nested loops keep the outer item", `
steps:
  - id: outer
    for: [a, b]
    as: letter
    steps: [{id: inner, for: [1, 2], steps: [{id: s, run: ["{{ letter }}{{ item }}"]}]}]`,
			run.Succeeded, `[["a1","a2"],["b1","b2"]]`, "outer[0].inner[0].s outer[0].inner[1].s outer[1].inner[0].s outer[1].inner[1].s"},
		{"for over nothing", `steps: [{id: each, for: "[]", steps: [{id: s, run: [s]}]}]`, run.Succeeded, `[]`, ""},
		{"a failed pass yields null, after its finally", `
steps:
  - id: e
    for: [ok, fail, fine]
    on_item_error: continue
    steps: [{id: a, run: ["{{ item }}"]}, {id: b, set: "{{ index }}"}]
    finally: [{id: z, run: [z]}]`,
			run.Succeeded, `[0,null,2]`, "e[0].a e[0].z e[1].a e[1].z e[2].a e[2].z"},
		{"a failed pass stops the loop", `
steps: [{id: e, for: [hang, fail, x], concurrency: 2, steps: [{id: a, run: ["{{ item }}"]}]}]`,
			run.Failed, "step e[1].a: exit status 3", "e[0].a e[1].a"},
		{"until leaves its last pass visible", `
steps: [{id: u, until: steps.n.output >= 4, max: 9, steps: [{id: n, set: "{{ (previous.n.output ?? 0) + 2 }}"}]}]
output: "{{ [steps.u.output, steps.n.output] }}"`,
			run.Succeeded, `[4,4]`, ""},
		{"until fails at max", `steps: [{id: u, until: "false", max: 2, steps: [{id: a, run: [a]}]}]`,
			run.Failed, "step u: the condition still does not hold after 2 passes, which is the loop's max", "u[0].a u[1].a"},
		{"a sub-flow has its own input and ids", `
steps: [{id: a, set: 1}, {id: sub, use: double, with: {n: "{{ input.n }}"}}]
output: "{{ [steps.a.output, steps.sub.output] }}"`,
			run.Succeeded, `[1,6]`, ""},
		{"end ends its own flow, after finally, and not its caller", `
steps: [{id: sub, use: early}, {id: after, run: ["{{ steps.sub.output }}"]}]`,
			run.Succeeded, `"inner"`, "sub.tidy after"},
		{"end cancels the other lanes, and stands for the output", `
steps:
  - {id: p, parallel: {one: [{id: a, run: [hang]}], two: [{id: b, run: [b]}, {id: stop, end: early}]}}
output: late`,
			run.Succeeded, `"early"`, "a b"},
		{"a sub-flow's failure names the inner step", `steps: [{id: sub, use: broken}]`, run.Failed, "step sub.a: exit status 3", "sub.a"},
		{"every finally step runs, and the first error stands", `
steps: [{id: a, run: [fail]}]
finally: [{id: y, run: [fail, too]}, {id: z, run: ["{{ steps.a.status }}"]}]`,
			run.Failed, "step a: exit status 3", "a y z"},
		{"a failed finally step fails the run", `{steps: [{id: a, run: [a]}], finally: [{id: z, run: [fail]}]}`,
			run.Failed, "step z: exit status 3", "a z"},
		{"retries are bounded", `steps: [{id: a, run: [fail], retry: 2}]`, run.Failed, "step a: exit status 3", "a a a"},
		{"a timeout stops all that is under it", `
steps: [{id: e, timeout: 1m, for: [hang], steps: [{id: a, run: ["{{ item }}"]}], finally: [{id: z, run: [z]}]}]`,
			run.Failed, "step e: timed out after 1m0s", "e[0].a e[0].z"},
		{"no on_error swallows the limit on steps, and finally still runs", `
limits: {steps: 5}
steps: [{id: u, on_error: continue, until: "false", max: 99, steps: [{id: a, run: [a]}]}, {id: b, run: [b]}]
finally: [{id: z, run: [z]}]`,
			run.Failed, "the run has started 5 steps, which is its limit; raise limits.steps if it needs more", "u[0].a u[1].a z"},
		{"a for that cannot finish within the limit on steps starts no pass", `
steps: [{id: e, on_error: continue, for: 1..60000, steps: [{id: a, run: [a]}]}]`,
			run.Failed, "step e needs at least 120000 steps and passes for its 60000 items, and the run has 99999 left of its limit of 100000; raise limits.steps, or use fewer items", ""},
		{"the steps inside a for's steps count towards its need", `
limits: {steps: 22}
steps:
- {id: e, for: [1, 2], finally: [{id: z, run: [z]}], steps: [
    {id: p, parallel: {x: [{id: a, run: [a]}], y: [{id: f, for: [1, 2], steps: [{id: b, run: [b]}]}]}},
    {id: r, branch: [{case: x, if: "true", steps: [{id: c, set: 1}]}, {case: y, steps: [{id: d, set: 1}, {id: g, set: 1}]}]}]}`,
			run.Failed, "step e needs at least 22 steps and passes for its 2 items, and the run has 21 left of its limit of 22; raise limits.steps, or use fewer items", ""},
		{"a for that exactly fits the limit on steps runs", `{limits: {steps: 5}, steps: [{id: e, for: [1, 2], steps: [{id: a, set: 1}]}]}`,
			run.Succeeded, "[1,1]", ""},
		{"only declared resources are seen", `{resources: {repo: folder}, steps: [{id: a, set: "{{ resources.repo }}"}]}`,
			run.Succeeded, `"/srv/shop"`, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			fx := newFixture(t, load(t, test.source, subflows), run.Run{Input: []byte(`{"n":3,"text":"{{ 1 + 1 }}"}`)}, nil)
			fx.runUntilBlocked()
			r := fx.stored
			if got := string(r.Output) + r.Error; r.Status != test.status || got != test.result {
				t.Errorf("got %s %s\nwant %s %s", r.Status, got, test.status, test.result)
			}
			if got := strings.Join(fx.started, " "); got != test.started {
				t.Errorf("started %q, want %q", got, test.started)
			}
			for _, step := range fx.steps {
				if !step.Status.Ended() {
					t.Errorf("step %q is left %s", step.Path, step.Status)
				}
			}
		})
	}
}

func start(t *testing.T, source string) *fixture {
	t.Helper()
	fx := newFixture(t, load(t, source, subflows), run.Run{}, nil)
	fx.dispatchAll()
	return fx
}

func TestJudgeSeesTheConditionsAndNamesACase(t *testing.T) {
	t.Parallel()
	for _, verdict := range []string{`"bug"`, `{"case":"bug"}`} {
		fx := start(t, `
steps:
  - {id: report, set: It crashes.}
  - id: sort
    judge: coder
    branch: [{case: bug, when: It reports a defect, steps: [{id: fix, run: [fix]}]}, {case: other}]`)
		task := fx.take("sort")
		for _, part := range []string{"bug: It reports a defect", "other: none of the above", "It crashes."} {
			if !strings.Contains(task.Turn.Prompt, part) {
				t.Errorf("no %q in %q", part, task.Turn.Prompt)
			}
		}
		if task.Schema.Check("feature") == nil {
			t.Error("the schema takes a case that is not listed")
		}
		fx.apply(run.Finish{Attempt: task.Attempt, Output: []byte(verdict)})
		fx.crash(run.Recover{Repeatable: true})
		fx.runUntilBlocked()
		fx.expect(run.Succeeded, `"bug"`)
	}
}

func TestSessionsAreContinuedOnlyWhereNamed(t *testing.T) {
	t.Parallel()
	fx := start(t, `
steps:
  - {id: a, agent: coder, prompt: a}
  - {id: b, agent: coder, prompt: b}
  - {id: c, agent: coder, prompt: c, session: a}
  - {id: e, for: [1, 2], steps: [{id: d, agent: coder, prompt: d, session: d}]}`)
	fx.runUntilBlocked()
	session := func(path string) string { return fx.step(path).Progress.Session }
	if session("a") != session("c") || session("e[0].d") != session("e[1].d") {
		t.Errorf("a named session was not continued: %v", fx.steps)
	}
	if session("a") == session("b") || session("a") == session("e[0].d") {
		t.Errorf("a session was shared unasked: %v", fx.steps)
	}
}

func TestBackoffDoubles(t *testing.T) {
	t.Parallel()
	fx := start(t, `steps: [{id: a, run: [fail], retry: 3, backoff: 2s}]`)
	began := fx.now
	fx.runUntilBlocked()
	if waited := fx.now.Sub(began).Seconds(); waited != 2+4+8 {
		t.Errorf("waited %v s", waited)
	}
}
