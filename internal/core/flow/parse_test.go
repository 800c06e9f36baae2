package flow

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"errand/internal/config/yamlfile"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sample(name string) []byte { return must(os.ReadFile("testdata/" + name + ".yaml")) }

func equal(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %#v, want %#v", what, got, want)
	}
}

// sequentialFlow returns a flow of n steps, where each step reads the previous step's output.
func sequentialFlow(n int) string {
	var file strings.Builder
	file.WriteString("steps:\n  - {id: s0, set: 0}\n")
	for i := 1; i < n; i++ {
		fmt.Fprintf(&file, "  - id: s%d\n    set: \"{{ steps.s%d.output + 1 }}\"\n", i, i-1)
	}
	return file.String()
}

func TestParseReviewExample(t *testing.T) {
	t.Parallel()
	f := must(Load("any.yaml", sample("review"), sampleEnv()))
	var tree []string
	for step := range f.Walk {
		tree = append(tree, fmt.Sprintf("%s %s %d/%d/%d", step.ID, step.Kind, depth(step), step.Slot, step.Index))
	}
	equal(t, "tree", tree, []string{"diff run 1/0/0", "checks parallel 1/0/1", "test run 2/0/0", "verdict agent 2/1/0",
		"route branch 1/0/2", "gate approve 2/0/0", "tell send 1/0/3"})
	equal(t, "name", f.Name, "review")
	equal(t, "limits", f.Limits, Limits{DefaultConcurrency, DefaultSteps})
	equal(t, "backoff", f.ByID["verdict"].Backoff, time.Second)
	equal(t, "schema", string(f.Inputs.JSON), `{"type":"object","required":["branch"],"properties":{"branch":{"type":"string"}}}`)
	equal(t, "script", f.ByID["test"].Action.(*Run).Script, "go test ./...")
	scope := jsonScope{"steps.verdict": `{"output": {"risk": "low"}}`, "steps.test": `{"status": "failed"}`}
	equal(t, "risky", must(f.ByID["route"].Action.(*Branch).Routes[0].If.Eval(scope)), true)
}

func TestParseEveryKey(t *testing.T) {
	t.Parallel()
	f := must(Load("any.yaml", sample("every_key"), sampleEnv()))
	plan := f.ByID["plan"]
	equal(t, "plan", []any{plan.Retry, plan.Backoff, plan.Timeout, *plan.Repeatable, plan.StopOnInterrupt, *plan.Source},
		[]any{2, 5 * time.Second, 10 * time.Minute, false, true, Source{"SKILL.md", "Plan first."}})
	equal(t, "no effects", plan.Action.(*Agent).Effects, []string{})
	for id, want := range map[string]bool{"plan": true, "edit": true, "more": false} {
		equal(t, id+" continued", f.ByID[id].Action.(*Agent).Continued, want)
	}
	each := f.ByID["each"].Action.(*For)
	equal(t, "for", []any{each.As, each.Concurrency, each.ContinueOnItemError, each.Finally[0].Parent.ID}, []any{"file", 3, true, "each"})
	var argv []any
	for _, argument := range f.ByID["test"].Action.(*Run).Argv {
		argv = append(argv, must(argument.Eval(nil)))
	}
	equal(t, "argv", argv, []any{"go", "test", "-count", "1", "007", "1.10", "~", ""})
	equal(t, "by", must(f.ByID["count"].Action.(*Ask).By.Eval(nil)), []any{"007", "lisi"})
	equal(t, "end", must(f.ByID["stop"].Action.(*End).Value.Eval(nil)), nil)
	use := f.ByID["sub"].Action.(*Use)
	equal(t, "use", []any{use.Version, use.Flow.Name}, []any{2, "greet"})
}

func TestParseAcceptsEditorEncodings(t *testing.T) {
	t.Parallel()
	const clean = "steps:\n  - id: a\n    send: |\n      你好，\n      \t{{ input.名字 }}\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, file := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "CRLF": windows,
		"UTF-16LE": must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)),
		"UTF-16BE": must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)),
	} {
		f := must(Parse("flows/问候.yaml", []byte(file)))
		equal(t, name, []any{f.Name, must(f.Steps[0].Action.(*Send).Text.Eval(jsonScope{"input": `{"名字": "张三"}`}))},
			[]any{"问候", "你好，\n\t张三\n"})
	}
}

func TestLookupErrorIsNotAFault(t *testing.T) {
	t.Parallel()
	broken := errors.New("the disk is gone")
	_, err := Load("a.yaml", []byte("steps: [{id: a, use: b}]"), CheckEnv{Published: func(string, int) (*Flow, error) { return nil, broken }})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}

func TestSplitRef(t *testing.T) {
	t.Parallel()
	name, version, err := SplitRef("周报-2@12")
	equal(t, "split", []any{name, version, err}, []any{"周报-2", 12, nil})
	for _, ref := range []string{"", "@1", "a@", "a@0", "a@+1", "a@1@2", "../a", "-a", "A"} {
		if _, _, err := SplitRef(ref); err == nil {
			t.Errorf("%q is accepted", ref)
		}
	}
}

func TestFormatSchemaMatchesParserKeys(t *testing.T) {
	t.Parallel()
	format := must(NewSchema(FormatSchema()))
	same := func(what string, got []string, want ...[]string) {
		equal(t, what, slices.Sorted(slices.Values(got)), slices.Compact(slices.Sorted(slices.Values(slices.Concat(want...)))))
	}
	step := format.shape().property("steps").item()
	same("flow", format.shape().properties(), flowKeys)
	same("limits", format.shape().property("limits").properties(), limitKeys)
	same("source", step.property("source").properties(), sourceKeys)
	same("route", step.property("branch").item().properties(), routeKeys)
	same("step", step.properties(), append(slices.Collect(maps.Values(kindKeys)), commonKeys, stepKinds())...)
	var described []string
	for _, alternative := range step.alternatives() {
		var keys []string
		for _, key := range alternative[0].PropertyNames.AllOf[0].Enum.Values {
			keys = append(keys, key.(string))
		}
		kind := alternative[0].Required[0]
		same(kind, keys, commonKeys, kindKeys[kind], []string{kind})
		described = append(described, kind)
	}
	same("kinds", described, stepKinds())
	for _, name := range []string{"review", "every_key"} {
		root, _ := yamlfile.Parse(name, sample(name))
		equal(t, name, format.Check(must(Decode(new(parser).appendJSON(nil, root)))), nil)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(sample("review"))
	f.Add(sample("every_key"))
	for _, c := range faultCases {
		f.Add([]byte(strings.ReplaceAll(c.file, "‸", "")))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		parsed, err := Load("test.yaml", file, sampleEnv())
		if err != nil {
			if faults, _ := errors.AsType[yamlfile.Faults](err); len(faults) == 0 || faults[0].Line < 1 || faults[0].Column < 1 {
				t.Fatalf("not a list of faults: %v", err)
			}
			return
		}
		for step := range parsed.Walk {
			if step.Action == nil || parsed.ByID[step.ID] != step {
				t.Fatalf("the step %q is incomplete", step.ID)
			}
		}
	})
}

func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{50, 500, 5000} {
		file := []byte(sequentialFlow(steps))
		b.Run(fmt.Sprint(steps), func(b *testing.B) {
			for b.Loop() {
				must(Parse("chain.yaml", file))
			}
		})
	}
}

func TestAStoredFlowStillLoadsWithALikelyTypingMistake(t *testing.T) {
	t.Parallel()
	_, err := Load("a.yaml", []byte("steps: [{id: a, run: [echo, 你好，世界]}]"), CheckEnv{Stored: true})
	equal(t, "error", err, nil)
}

// Parse loads a flow with only the checks that need nothing outside the file.
func Parse(file string, data []byte) (*Flow, error) { return Load(file, data, CheckEnv{}) }
