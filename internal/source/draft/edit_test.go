package draft

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"errand/internal/core/flow"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "300", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func applyAnswer(t rapid.TB, source, change string) (string, error) {
	t.Helper()
	answer, err := parseAnswer(answerSchemas()[sourceRevise], change)
	if err != nil {
		t.Fatal(err)
	}
	return applyRevision(source, answer.Get("replace"), answer.Get("set"))
}

// A generatedStep is a step with the exact text that was generated for it.
type generatedStep struct {
	id string
	// text includes the comments above and beside the step. For a step inside brackets, it runs from { to }.
	text    string
	comment string
	parent  *generatedStep
}

func (s *generatedStep) isIn(other *generatedStep) bool {
	return s != nil && (s == other || s.parent.isIn(other))
}

// A flowGenerator generates a random flow that mixes all YAML styles.
type flowGenerator struct {
	*rapid.T
	steps []*generatedStep
}

func (t *flowGenerator) pick(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(t.T, "")
}

func (t *flowGenerator) newStep(parent *generatedStep) *generatedStep {
	s := &generatedStep{id: fmt.Sprintf("s%d", len(t.steps)), parent: parent}
	t.steps = append(t.steps, s)
	return s
}

// list returns the text of a list of steps, starting after the colon of its key.
func (t *flowGenerator) list(parent *generatedStep, indent string, depth int) (text string) {
	count := rapid.IntRange(1, 3).Draw(t.T, "steps")
	switch t.pick("block", "block", "block", "line", "lines") {
	case "line":
		return " " + t.bracketed(parent, count, depth) + t.pick("", "  # a list") + "\n"
	case "lines":
		for range count {
			s := t.inline(parent, depth)
			s.comment = "# beside " + s.id
			text += indent + "    " + s.text + ", " + s.comment + "\n"
		}
		return " [\n" + text + indent + "  ]\n"
	}
	indent += t.pick("", "  ", "    ")
	for range count {
		text += t.pick("", "", "\n", "\n"+indent+"# ---\n\n") + t.step(parent, indent, depth).text
	}
	return "\n" + text
}

func (t *flowGenerator) bracketed(parent *generatedStep, count, depth int) string {
	var items []string
	for range count {
		items = append(items, t.inline(parent, depth).text)
	}
	return "[" + strings.Join(items, t.pick(", ", ",", " , ")) + "]"
}

func (t *flowGenerator) inline(parent *generatedStep, depth int) *generatedStep {
	s := t.newStep(parent)
	action := t.pick(`approve: "合并 ]}, # \"no\" \u4e2d?"`, `run: [git,   'it''s', a:b]`, `set: {"k": [1, {id: s0}]}`, "send:   好 😀", `"ask": 'x'`, "nested")
	if action == "nested" && depth > 0 {
		action = "for: [甲, 乙], steps: " + t.bracketed(s, 2, depth-1)
	} else if action == "nested" {
		action = "set: 1"
	}
	s.text = "{" + t.pick("", " ") + "id: " + s.id + ", " + action + "}"
	return s
}

func (t *flowGenerator) step(parent *generatedStep, indent string, depth int) (s *generatedStep) {
	if t.pick("block", "block", "inline") == "inline" {
		s = t.inline(parent, depth)
		s.text = indent + "- " + s.text + t.pick("", "   # beside "+s.id) + "\n"
	} else {
		s = t.newStep(parent)
		dash := t.pick("- ", "- ", "-   ", "-\n"+indent+"  ")
		in := indent + strings.Repeat(" ", min(len(dash), len(strings.TrimPrefix(dash, "-\n"+indent))))
		s.text = indent + dash + "id: " + s.id + t.pick("", "  # beside "+s.id) + "\n" + in + t.action(s, in, depth) +
			t.pick("", "", in+"# within "+s.id+"\n", in+"description:   odd  spacing  \n")
	}
	if t.pick("", "comment") != "" {
		s.comment = "# above " + s.id
		s.text = indent + s.comment + "\n" + s.text
	}
	return s
}

func (t *flowGenerator) action(s *generatedStep, in string, depth int) string {
	kinds := []string{
		"approve: 'Go on?'\nby: [007,lisi]\n", "agent: coder\nprompt: |\n  # A heading\n\n  - id: not a step [\n", "send: >-\n   it's\n   folded\n",
		"run:\n- ls\n- \"-l\" # long\n", "ask: \"two\n  # lines\"\n", "set: [\n  1, # one\n  2]\n", "send: plain\n  and continued\n",
	}
	if depth > 0 {
		kinds = append(kinds, "branch", "branch", "lanes", "lanes", "loop", "loop")
	}
	switch kind := t.pick(kinds...); kind {
	case "branch":
		return "branch:\n" + in + "  # the usual way\n" + in + "  - case: a\n" + in + "    if: true\n" + in + "    steps:" + t.list(s, in+"    ", depth-1) +
			in + "  - {case: b, steps: " + t.bracketed(s, 1, depth-1) + "}\n"
	case "lanes":
		return "parallel:\n" + in + "  左:" + t.list(s, in+"  ", depth-1) + in + "  right:" + t.list(s, in+"  ", depth-1)
	case "loop":
		return "until: true\n" + in + "steps:" + t.list(s, in, depth-1) + in + "max: 2\n"
	default:
		return strings.ReplaceAll(strings.TrimSuffix(kind, "\n"), "\n", "\n"+in) + "\n"
	}
}

func unindented(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = strings.TrimLeft(lines[i], " ")
	}
	return strings.Join(lines, "\n")
}

func TestRevisionKeepsUntouchedStepsByteForByte(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		t := &flowGenerator{T: rt}
		head := t.pick("", "# yaml-language-server: x\n\n", "---\n") + "description:   kept as it is\n"
		source := head + "steps:" + t.list(nil, "", 2) + t.pick("", "\n# The end.\n", "output: 1 # one\n")

		replace := map[string][]any{}
		var replaced, moved, gone []*generatedStep
		for i, target := range rapid.SliceOfN(rapid.SampledFrom(t.steps), 1, 3).Draw(rt, "targets") {
			if slices.ContainsFunc(replaced, func(s *generatedStep) bool { return s.isIn(target) || target.isIn(s) }) {
				continue
			}
			replaced = append(replaced, target)
			added := map[string]any{"id": fmt.Sprintf("new%d", i), "send": "Two\n# lines"}
			switch t.pick("after", "before", "swap", "change", "wrap") {
			case "after":
				replace[target.id] = []any{target.id, added}
			case "before":
				replace[target.id] = []any{added, target.id}
			case "swap":
				replace[target.id], gone = []any{added}, append(gone, target)
			case "change":
				added["description"], added["id"] = added["id"], target.id
				replace[target.id], gone = []any{added}, append(gone, target)
			case "wrap":
				wrapper := map[string]any{"id": fmt.Sprintf("loop%d", i), "for": []int{1}, "steps": []any{target.id, added}}
				replace[target.id], moved = []any{wrapper}, append(moved, target)
			}
		}
		change, _ := json.Marshal(map[string]any{"replace": replace})
		revised, err := applyAnswer(rt, source, string(change))
		failf := func(format string, args ...any) {
			rt.Fatalf("%s\n%s\nafter %s is\n%s", fmt.Sprintf(format, args...), source, change, revised)
		}
		if err != nil {
			failf("%v", err)
		}
		if _, err := flow.Load("f.yaml", []byte(revised), flow.CheckEnv{}); err != nil {
			failf("%v", err)
		}
		if !strings.HasPrefix(revised, head) || strings.Count(revised, "# lines\n")+strings.Count(revised, `# lines"`) < len(replace) {
			failf("the head has changed, or a new step is missing")
		}
		for _, s := range t.steps {
			holdsAChange := slices.ContainsFunc(replaced, func(r *generatedStep) bool { return r.parent.isIn(s) })
			switch {
			case slices.ContainsFunc(gone, s.isIn):
				if !slices.Contains(gone, s) && strings.Contains(revised, s.text) {
					failf("step %s is still there", s.id)
				}
			case s.comment != "" && strings.Count(revised, s.comment+"\n") != 1:
				failf("the comment on step %s is not there once", s.id)
			case holdsAChange:
			case slices.ContainsFunc(moved, s.isIn):
				if !strings.Contains(unindented(revised), unindented(s.text)) {
					failf("step %s was moved, and more than its indentation has changed", s.id)
				}
			case !strings.Contains(revised, s.text):
				failf("step %s has changed", s.id)
			}
		}
	})
}

const commentedFlow = `# Releases.
description: Release.

steps:
  # Fast ones only.
  - id: test
    run: go test ./...   # no -race
    retry: 2 # flaky

  # --- decide ---

  # Legal wants this.
  - id: route
    branch:
      # Most are.
      - case: small
        if: "true"
      - {case: big, steps: [{id: gate,   approve: Go?}]} # rare

  - {id: tell, send: Done.}
`

func TestRevisionChangesOnlyTheExpectedLines(t *testing.T) {
	for _, c := range []struct{ name, change, diff string }{
		{"one key", `{"replace": {"test": [{"retry": 3, "timeout": "5m", "run": "go test ./...", "id": "test"}]}}`,
			"-    retry: 2 # flaky\n+    timeout: 5m\n+    retry: 3 # flaky\n"},
		{"the first step is removed", `{"replace": {"test": []}}`,
			"-  # Fast ones only.\n-  - id: test\n-    run: go test ./...   # no -race\n-    retry: 2 # flaky\n-\n"},
		{"a heading stays when the step below it is removed", `{"replace": {"route": []}}`,
			"-\n-  # Legal wants this.\n-  - id: route\n-    branch:\n-      # Most are.\n-      - case: small\n-        if: \"true\"\n" +
				"-      - {case: big, steps: [{id: gate,   approve: Go?}]} # rare\n"},
		{"a step moves into a route", `{"replace": {"tell": [], "gate": ["gate", "tell"]}}`,
			"-      - {case: big, steps: [{id: gate,   approve: Go?}]} # rare\n-\n-  - {id: tell, send: Done.}\n" +
				"+      - case: big # rare\n+        steps:\n+          - {id: gate,   approve: Go?}\n+          - {id: tell, send: Done.}\n"},
		{"a condition", `{"replace": {"route": [{"id": "route", "branch": [{"case": "small", "if": "1 < 2"}, {"case": "big", "steps": ["gate"]}]}]}}`,
			"-        if: \"true\"\n+        if: 1 < 2\n"},
		{"the flow's keys", `{"set": {"description": null, "finally": [{"id": "bye", "send": "Bye."}], "inputs": {"type": "object"}}}`,
			"-description: Release.\n+inputs: {type: object}\n+finally:\n+  - id: bye\n+    send: Bye.\n"},
	} {
		revised, err := applyAnswer(t, commentedFlow, c.change)
		changes := slices.DeleteFunc(slices.Collect(strings.Lines(unifiedDiff("f", commentedFlow, revised))), func(line string) bool {
			return line[0] == ' ' || line[0] == '@'
		})
		if got := strings.TrimPrefix(strings.Join(changes, ""), "--- a/f\n+++ b/f\n"); err != nil || got != c.diff {
			t.Errorf("%s: %v\n%s", c.name, err, got)
		}
	}
}

func TestRevisionOfJSONAndAnchors(t *testing.T) {
	const untouched = "{\n      \"id\": \"a\",\n      \"send\": \"Hi\"\n    }"
	revised, err := applyAnswer(t, "{\n  \"steps\": [\n    "+untouched+"\n  ]\n}", `{"replace": {"a": ["a", {"id": "b", "set": 1}]}}`)
	if want := "steps:\n  - " + untouched + "\n\n  - id: b\n    set: 1\n"; err != nil || revised != want {
		t.Errorf("%v:\n%s", err, revised)
	}

	const anchored = "steps:\n  - &base\n    id: a\n    run: ls\n    env: &env {A: b}\n  - <<: *base\n    id: b\n  - {id: c, run: ls, env: *env}\n"
	revised, err = applyAnswer(t, anchored, `{"replace": {"b": [{"id": "b", "run": "pwd"}]}}`)
	if want := strings.Replace(anchored, "<<: *base\n    id: b\n", "id: b\n    run: pwd\n", 1); err != nil || revised != want {
		t.Errorf("%v:\n%s", err, revised)
	}
	for _, change := range []string{`{"replace": {"a": [{"id": "a", "run": "pwd", "env": {"A": "b"}}]}}`, `{"replace": {"a": []}}`} {
		if _, err = applyAnswer(t, anchored, change); err == nil || !strings.Contains(err.Error(), "&anchor") {
			t.Errorf("a change to what other steps refer to: got %v", err)
		}
	}
}

func TestInvalidRevisionsAreRefused(t *testing.T) {
	for change, want := range map[string]string{
		`{"replace": {"tets": []}}`:              `the flow has no step "tets"`,
		`{"replace": {"test": ["nope"]}}`:        `the flow has no step "nope"`,
		`{"replace": {"test": ["tell"]}}`:        "step tell would be there twice",
		`{"replace": {"gate": ["route"]}}`:       "step route would be there twice",
		`{"replace": {"route": [], "gate": []}}`: "step gate lies in something else that is replaced",
	} {
		if _, err := applyAnswer(t, commentedFlow, change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", change, err, want)
		}
	}
}
