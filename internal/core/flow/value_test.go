package flow

import (
	"strings"
	"testing"
)

// A jsonScope is a Scope whose variables are JSON texts. It panics if a variable is missing.
type jsonScope map[string]string

func (w jsonScope) Variable(name string) any {
	text, ok := w[name]
	if !ok {
		panic("read " + name)
	}
	return must(Decode([]byte(text)))
}
func (w jsonScope) Step(id string) any     { return w.Variable("steps." + id) }
func (w jsonScope) Previous(id string) any { return w.Variable("previous." + id) }

var sampleScope = jsonScope{
	"input":      `{"n": 7, "name": "张三丰", "list": [3, 1, 2], "map": {"b": 2, "c": 3, "a": 1}, "trap": "{{ 1 }}"}`,
	"steps.a":    `{"status": "skipped", "output": null}`,
	"previous.b": `null`, "index": `0`,
}

// setValue parses yaml as the value of a set step inside a loop. The value starts on line 6.
func setValue(yaml string) (*Value, error) {
	f, err := Parse("test.yaml", []byte("steps:\n- {id: a, set: 1}\n- id: loop\n  steps:\n  - id: b\n    set: "+yaml+"\n  for: [1]\n"))
	if err != nil {
		return nil, err
	}
	return f.ByID["b"].Action.(*Set).Value, nil
}

func TestValues(t *testing.T) {
	t.Parallel()
	for yaml, want := range map[string]string{
		`[1, -2.5, 1e3, 007, "3", true, no, ~, 1.2.3, 2026-01-02, 0x1F]`: `[1,-2.5,1000,"007","3",true,"no",null,"1.2.3","2026-01-02","0x1F"]`,
		`{a: ["{{ input.n }}"], b: "n={{ input.n }}{{ nil }}"}`:          `{"a":[7],"b":"n=7"}`,
		`" {{ input.list }}"`:              `" [3,1,2]"`,
		"|\n      {{ input.list }}":        `[3,1,2]`,
		`'{{ {a: {b: "}}"}} }}'`:           `{"a":{"b":"}}"}}`,
		`'{{ "{{" }}.Name}} {{ "\"}}" }}'`: `"{{.Name}} \"}}"`,
		`"{{ input.trap }}!"`:              `"{{ 1 }}!"`,

		`"{{ [previous.b.output.x[0], steps.a.output.x[index].y, steps.a.output?.x ?? 5, steps.a.output == null] }}"`: `[null,null,5,true]`,
		`"{{ [keys(input.map), values(input.map), toPairs(input.map)[0]] }}"`:                                         `[["a","b","c"],[1,2,3],["a",1]]`,
		`"{{ [input.n % 2, 4 / 2, 1..2, input.list[-1], input.list[1:], input.name[:2], len(input.name)] }}"`:         `[1,2,[1,2],2,[1,2],"张三",3]`,
		`"{{ [groupBy(input.list, # % 2), merge(input.map, {a: 0}).a, fromPairs([['k', 1]])] }}"`:                     `[{"0":[2],"1":[3,1]},0,{"k":1}]`,
		`"{{ [toJSON(input.map), string(input.list), fromJSON('9007199254740993'), uniq([1, 1.0, '1'])] }}"`:          `["{\"a\":1,\"b\":2,\"c\":3}","[3,1,2]",9007199254740993,[1,"1"]]`,
		`"{{ input.list | filter(# > 1) | map(({n: #})) | sortBy(.n) | map(string(.n)) | join('+') }}"`:               `"2+3"`,
		`"{{ let input = input.n; input in [7] && 'a' not in split('b,c', ',') ? sum(1..input) : 0 }}"`:               `28`,
		`"{{ [date('2026-01-02') + duration('1h'), reduce(input.list, #acc + #), input.name matches '^张'] }}"`:        `["2026-01-02T01:00:00Z",6,true]`,
		`"{{ true || item }}"`: `true`, // The scope has no item, so reading it would panic.
	} {
		value, err := setValue(yaml)
		if err != nil {
			t.Errorf("%s: %v", yaml, err)
			continue
		}
		got, err := value.Eval(sampleScope)
		equal(t, yaml, []any{got, err}, []any{must(Decode([]byte(want))), nil})
	}
}

func TestEvaluationErrors(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"input.name.x":       `text has no field "x"`,
		"input.list[9]":      "out of range",
		"input.n + input.no": "int + null",
		"upper(input.no)":    "is null where string is needed",
		"map(input.no, #)":   "a list is needed",
		"input.n / 0":        "not a finite number",
		"input.n % index":    "divide by zero",
		"1..100000000":       "too much memory",

		"let a = 1..9000; count(a, # in a)":          "too much work",
		"toJSON(reduce(1..60, [#acc, #acc], 1))":     "too much work",
		"let s = repeat('x', 999999); map(1..20, s)": "larger than 16 MiB",
		"reduce(1..300, [#acc], 1)":                  "nested more than",
	} {
		_, err := must(setValue(`"{{ ` + source + ` }}"`)).Eval(sampleScope)
		if err == nil || !strings.HasPrefix(err.Error(), "line 6: `"+source+"`: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want %q, got %v", source, want, err)
		}
	}
}

func TestAConditionMustBeBoolean(t *testing.T) {
	t.Parallel()
	f := must(Parse("a.yaml", []byte("steps: [{id: a, until: input.name, max: 1, steps: [{id: b, set: 1}]}]")))
	_, err := f.Steps[0].Action.(*Until).Condition.Eval(sampleScope)
	equal(t, "error", err.Error(), "line 1: `input.name`: it must yield true or false, not text")
}

func TestSendersMayBeSeparatedInAnyWay(t *testing.T) {
	t.Parallel()
	for _, by := range []string{"ann, bob", "ann，bob", "ann bob", "【ann、bob】", "[ann bob]", `"{{ 'ann; bob' }}"`, `"{{ ['ann', 'bob'] }}"`} {
		f := must(Parse("a.yaml", []byte("steps:\n- id: a\n  approve: x\n  by: "+by)))
		equal(t, by, must(f.Steps[0].Action.(*Approve).By.Eval(nil)), any([]any{"ann", "bob"}))
	}
}

func TestErrorOmitsSecret(t *testing.T) {
	t.Parallel()
	f := must(Parse("a.yaml", []byte("resources: {KEY: secret}\nsteps: [{id: a, run: x, env: {A: '{{ int(resources.KEY) }}'}}]")))
	_, err := f.Steps[0].Action.(*Run).Env["A"].Eval(jsonScope{"resources": `{"KEY": "hunter2"}`})
	if err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func FuzzEval(f *testing.F) {
	for _, seed := range []string{"input.list[1:]", "groupBy(input.list, # / 2)", `{a: "}}"}`, "let x = 1; x ?? steps.a?.output", "b'x'"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		value, err := setValue(string(must(Encode("{{ " + source + " }}"))))
		if err != nil {
			return
		}
		if data, err := value.Eval(sampleScope); err == nil {
			equal(t, "after storage", must(Decode(must(Encode(data)))), data)
			equal(t, "a second time", must(value.Eval(sampleScope)), data)
		}
	})
}

// A constantScope returns the same data for every variable.
type constantScope struct{ data any }

func (f constantScope) Variable(string) any { return f.data }
func (f constantScope) Step(string) any     { return f.data }
func (f constantScope) Previous(string) any { return f.data }

func BenchmarkEval(b *testing.B) {
	var scope Scope = constantScope{map[string]any{"output": 1000, "status": "succeeded"}}
	for name, yaml := range map[string]string{
		"sum":    `"{{ steps.a.output + 1 }}"`,
		"object": `{n: "{{ (previous.b.output ?? 0) * 2 }}", text: "a is {{ steps.a.status }}"}`,
	} {
		value := must(setValue(yaml))
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				must(value.Eval(scope))
			}
		})
	}
}

func TestBriefJSONKeepsNoHalfOfASecret(t *testing.T) {
	secret := "sk-" + strings.Repeat("0", 60)
	for _, data := range []any{"key " + secret, map[string]any{"key": secret}} {
		if got := briefJSON(data); strings.Contains(got, "sk-") || !strings.Contains(got, "key") {
			t.Errorf("got %s", got)
		}
	}
}
