package flow

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"errand/internal/config/yamlfile"
)

// sampleEnv returns a CheckEnv with two agents, a channel, and published flows that use each other.
func sampleEnv() CheckEnv {
	published := map[string]string{
		"greet": `{inputs: {required: [who, tone], properties: {who: {type: string}, tone: {default: warm}}},
			outputs: {properties: {text: {type: string}}}, steps: [{id: a, set: 1}]}`,
		"back":  "steps: [{id: a, use: test}]",
		"test":  "steps: [{id: a, set: 1}]",
		"deep0": "steps: [{id: a, set: 1}]",
	}
	for i := 1; i <= MaxUseDepth; i++ {
		published[fmt.Sprint("deep", i)] = fmt.Sprintf("steps: [{id: a, use: deep%d}]", i-1)
	}
	s := CheckEnv{Agents: map[string][]string{"coder": {"read"}, "writer": {"read", "write"}}, Channels: []string{"work"}}
	s.Published = func(name string, version int) (*Flow, error) {
		if published[name] == "" || version > 2 {
			return nil, ErrNotPublished
		}
		return Load(name+".yaml", []byte(published[name]), s)
	}
	return s
}

// In each file, a ‸ marks the position of an expected fault. The want field has a part of each fault's message, in
// the same order and separated by |.
var faultCases = []struct{ file, want string }{
	{"‸", "empty"},
	{"‸- a", "a flow must be keys"},
	{"‸name: x", `needs "steps"`},
	{"steps: ‸[]", "at least one step"},
	{"‸stepz: []", `did you mean "steps"`},
	{"name: ‸Review\nsteps: [{id: a, set: 1}]", "cannot name a flow"},
	{"limits: {concurrency: ‸257, steps: ‸0, ‸time: 1}\nsteps: [{id: a, set: 1}]", "1 to 256|1 to 1000000|unknown key"},
	{"resources: {‸a-b: folder, c: ‸secert}\nsteps: [{id: a, set: 1}]", `cannot name|did you mean "secret"`},
	{"steps:\n‸\t- {id: a, set: 1}", "tab"},
	{"steps:\n  - id: a\n    set: ‸{{ input.x }}", "in quotes"},

	{"steps: [{id: a, run: ls, sandbox: ‸strict}, {id: b, set: 1, ‸sandbox: off}]", "takes off, on|sandbox"},
	{"steps: [{id: a, run: ls, sandbox: {write: [‸'{{ input.dir }}'], network: ‸[none, a.example]}}]", "takes no expressions|not a mixture"},

	{"steps: [{id: a, for: [‸张三，李四], steps: [{id: b, run: [git, ‸add、x, '你好，世界', a; b]}]}]", "ordinary commas|ordinary commas"},
	{"steps: [{id: a, ask: x, schema: {required: [‸a；b], enum: [‸low; high]}}]", "ordinary commas|ordinary commas"},
	{"steps: [{id: a, agent: coder, prompt: x, effects: ‸read write}]", "in brackets"},

	{"steps: [‸x, ‸{id: a}, ‸{set: 1}]", `a step must be|does nothing|needs "id"`},
	{"steps: [{id: ‸A, set: 1}, {id: b, set: 1}, {id: ‸b, set: 1}]", "cannot be an id|already used on line 1"},
	{"steps: [{id: a, ‸agnet: coder, prompt: x}]", `did you mean "agent"`},
	{"steps: [{id: a, agent: coder, ‸promt: x}]", `did you mean "prompt"`},
	{"steps: [‸{id: a, agent: ‸codr}]", `needs "prompt"|did you mean "coder"`},
	{"steps: [{id: a, set: 1, ‸run: x, ‸retry: 1, ‸if: x, ‸timeout: 1s}]", "one thing|only to agent, branch, git, run|on a route|does not apply"},
	{"steps: [{id: a, run: x, retry: ‸101, timeout: ‸10, on_error: ‸ignore, repeatable: ‸maybe}]", "0 to 100|unit|choose from|true or false"},
	{"steps: [{id: a, run: x, ‸backoff: 1s, timeout: ‸0s}]", "add retry|more than zero"},
	{"steps: [{id: a, agent: coder, prompt: x, effects: [read, ‸write, ‸wirte]}]", "never widen|did you mean"},
	{`steps: [{id: a, agent: ‸"{{ input.who }}", prompt: ‸""}]`, "cannot hold|needs a value"},
	{"steps: [{id: a, run: ‸[]}, {id: b, run: [x, ‸[y]], env: {‸A B: 1}}]", "needs a list|single value|environment variable"},
	{"steps:\n  - id: a\n    run: |\n      cd 目录\n      echo ‸{{ input.x }}\n", "pass it in env"},
	{"steps: [{id: a, send: x, to: ‸worc/me}, {id: b, ask: x, to: ‸work}]", `did you mean "work"|CHANNEL/CHAT`},
	{"steps: [{id: a, end: 1}, ‸{id: b, set: 1}]", "can never run"},
	{"steps: [{id: a, branch: [{case: x, if: 'true', steps: [{id: b, end: 1}]}, {case: y, steps: [{id: c, end: 2}]}]}, ‸{id: d, set: 1}]", "can never run"},
	{"steps: [{id: a, set: 1}]\nfinally: [{id: b, for: [1], steps: [{id: c, ‸end: 1}]}]", "in finally"},
	{"steps: [{id: a, approve: x, on_error: ‸continue}, {id: b, set: '{{ steps.a.status }}'}]", "denial"},
	{"steps: [{id: a, set: ‸12345678901234567890123}, {id: b, set: {‸'{{ a }}': 1}}]", "in quotes|a key cannot"},

	{"steps: [{id: a, ‸branch: [{case: x}]}]", "two routes"},
	{"steps: [{id: a, branch: [‸{case: x}, {case: ‸x, if: 'true'}]}]", "must come last|already has"},
	{"steps: [{id: a, ‸retry: 1, branch: [{case: x, if: 'true'}, {case: y, ‸when: z}]}]", "has a judge|add judge"},
	{"steps: [{id: a, judge: ‸nobody, branch: [{case: x, when: z}, {case: y, ‸if: 'true'}]}]", "unknown agent|do not mix"},
	{"steps: [{id: a, join: ‸first, parallel: {x: ‸[]}}, {id: b, parallel: ‸[]}]", "all, any|at least one|each lane"},
	{"steps: [‸{id: a, until: 'true', steps: [{id: b, set: 1}]}]", `needs "max"`},
	{"steps: [{id: a, for: [1], as: ‸steps, concurrency: ‸0, steps: [{id: b, set: 1}]}]", "already means|1 to 256"},

	{`steps: [{id: a, set: "你好 \"x\"\n\u4e2d {{ 1 + ‸* 2 }} ‸{{ x"}]`, "invalid expression|never closed"},
	{"steps: [{id: a, set: 'it''s {{ ‸now() }} {{ ‸uper(1) }} {{ ‸}}'}]", `not available|did you mean "upper"|empty`},
	{"steps: [{id: a, set: '{{ ‸steps[input.x] }} {{ keys(‸resources) }} {{ ‸$env }}'}]", "computed name|computed name|unknown name"},
	{"steps: [{id: a, set: '{{ map([1], {n‸: #}) }}'}]", "needs parentheses"},
	{"steps: [{id: a, set: '{{ input.x | upper ‸}}'}]", "needs its parentheses"},
	{"steps: [{id: a, set: '{{ input.x.‸trim() }}'}]", "no methods"},
	{"steps: [{id: a, for: ‸'{{ input.x }} or y', steps: [{id: b, set: 1}]}]", "leave out"},
	{"steps:\n  - id: a\n    send: >\n      one\n      two {{ '中' + ‸inptu.x }}\n", `did you mean "input"`},
	{"steps: [{id: a, set: '{{ ‸index }}{{ ‸item }}{{ ‸previous.a }}{{ ‸a }}'}]", "only inside|only inside|only inside|steps.a.output"},
	{"steps: [{id: a, for: ‸item, as: x, steps: [{id: b, set: '{{ x }}{{ ‸item }}'}]}]", "only inside|rename"},
	{"steps: [{id: diff, set: '{{ ‸steps.diff }}{{ ‸steps.b }}'}, {id: b, set: '{{ ‸steps.dif }}'}]", `own result|not run|did you mean "diff"`},
	{"steps: [{id: a, for: [1], steps: [{id: b, set: '{{ ‸steps.a }}{{ ‸steps.c }}'}, {id: c, set: 1}]}]\noutput: '{{ ‸steps.b }}'", "holds this|previous.c|within its pass"},
	{"steps: [{id: a, parallel: {x: [{id: b, set: 1}], y: [{id: c, set: '{{ ‸steps.b }}'}]}}]\noutput: '{{ steps.b }}{{ ‸steps.a.output.z }}'", "another lane|no lane"},
	{"steps: [{id: a, branch: [{case: x, if: ‸steps.b.output, steps: [{id: b, set: 1}]}, {case: y, steps: [{id: c, set: '{{ ‸steps.b }}'}]}]}]", "not run|another route"},
	{"steps: [{id: a, set: '{{ ‸steps.z }}'}]\nfinally: [{id: z, set: '{{ steps.a }}'}]\noutput: '{{ ‸steps.z }}'", "not run|after the output"},
	{"steps: [{id: z, set: 1}, {id: a, for: [1], concurrency: 2, steps: [{id: b, set: '{{ ‸previous.b }}{{ ‸previous.z }}'}]}]", "same time|not in the body"},
	{"steps: [{id: a, agent: coder, prompt: x}]\noutput: '{{ ‸steps.a.stderr }}{{ ‸steps.a.ouput }}{{ ‸steps.a.output.x }}'", `only a run step|did you mean "output"|give that step a schema`},
	{"steps: [{id: a, run: x, schema: {properties: {list: {items: {properties: {risk: {type: string}}}}}}}]\n" +
		"output: '{{ ‸steps.a.output.list[0].rsik }}{{ ‸steps.a.output?.list[0].risk.x }}'", `did you mean "risk"|has type string`},
	{"inputs: {properties: {branch: {}, open: {properties: {a: {}}, additionalProperties: true}}}\nsteps: [{id: a, set: '{{ ‸input.brnach }}{{ input.open.b }}{{ ‸branch }}'}]", `did you mean "branch"|input.branch`},
	{"resources: {KEY: secret}\nsteps: [{id: a, run: [x, '{{ ‸resources.KEY }}'], env: {A: '{{ resources.KEY }}', B: '{{ ‸resources.repo }}'}}]", "is a secret|not declared"},

	{"steps: [{id: a, set: 1}, {id: b, agent: coder, prompt: x, session: ‸a}, {id: c, agent: writer, prompt: x, session: ‸b}]", "not an agent step|belongs to"},
	{"steps: [{id: a, agent: coder, prompt: x, session: ‸a}, {id: b, agent: coder, prompt: x, session: ‸c}, {id: c, agent: coder, prompt: x, session: ‸z}]", "only inside|not run|no such step"},
	{"steps: [{id: a, agent: coder, prompt: x}, {id: b, agent: coder, prompt: x, session: a},\n" +
		"  {id: p, parallel: {x: [{id: c, agent: coder, prompt: x, session: a}], y: [{id: d, agent: coder, prompt: x, session: ‸b}]}}]", "cannot share"},
	{"steps: [{id: a, agent: coder, prompt: x}, {id: f, for: [1], concurrency: 2, steps: [\n" +
		"  {id: b, agent: coder, prompt: x, session: ‸a}, {id: c, agent: coder, prompt: x, session: ‸c}]}]", "same time|same time"},

	{"inputs: {‸branch: {type: string}, ‸requireed: [a]}\noutputs: {properties: {a: {type: ‸strng}}, required: ‸a}\nsteps: [{id: a, set: 1}]",
		`under properties|did you mean "required"|did you mean "string"|must be array`},
	{"inputs: ‸{type: string}\noutputs: ‸{$ref: other.json}\nsteps: [{id: a, ask: x, schema: {pattern: ‸'('}}]", "an object|outside itself|invalid schema"},

	{"steps: [{id: a, use: ‸nothing}, {id: b, use: ‸greet@3}, {id: c, use: ‸greet@x}]", "not published|not published|not a version"},
	{"steps: [{id: a, use: ‸test}, {id: b, use: ‸back}]", "itself|test uses back, which uses test"},
	{"steps: [{id: a, use: deep7}, {id: b, use: ‸deep8}]", "chain of 9"},
	{"steps: [{id: a, use: ‸greet, with: {‸woh: x}}, {id: b, use: greet, with: {who: ‸1}}, {id: c, use: greet, with: ‸x}]\noutput: '{{ ‸steps.a.output.txet }}'",
		`with for who|did you mean "who"|must be string|must map|did you mean "text"`},
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, c := range faultCases {
		var want []position
		for i, line := range strings.Split(c.file, "\n") {
			parts, column := strings.Split(line, "‸"), 1
			for _, part := range parts[:len(parts)-1] {
				column += utf8.RuneCountInString(part)
				want = append(want, position{i + 1, column})
			}
		}
		_, err := Load("flows/test.yaml", []byte(strings.ReplaceAll(c.file, "‸", "")), sampleEnv())
		faults, _ := errors.AsType[yamlfile.Faults](err)
		good := len(faults) == len(want)
		for i, description := range strings.Split(c.want, "|") {
			good = good && faults[i].File == "flows/test.yaml" &&
				want[i] == position{faults[i].Line, faults[i].Column} && strings.Contains(faults[i].Problem, description)
		}
		if !good {
			t.Errorf("%s\nwant %v %s\ngot:\n%v", c.file, want, c.want, err)
		}
	}
}

func TestLimits(t *testing.T) {
	t.Parallel()
	nested := "{id: z, set: 1}"
	for i := range MaxNesting {
		nested = fmt.Sprintf("{id: s%d, for: [1], steps: [%s]}", i, nested)
	}
	for want, file := range map[string]string{
		"limit of 5000 steps":    sequentialFlow(MaxSteps + 1),
		"deeper than the limit":  "steps: [" + nested + "]",
		"stops here":             "steps: [{id: a, set: '" + strings.Repeat("{{ x }}", 2*MaxFaults) + "'}]",
		"longer than 16 KiB":     "steps: [{id: a, set: '{{ " + strings.Repeat("x", MaxExpressionSize) + " }}'}]",
		"maximum allowed nodes":  "steps: [{id: a, set: '{{ " + strings.Repeat("1+", MaxExpressionNodes) + "1 }}'}]",
		"limit of 512 KiB":       "steps: [{id: a, set: [&x '{{ 1" + strings.Repeat(" ", 10_000) + "}}'" + strings.Repeat(", *x", 60) + "]}]",
		"limit of 64 KiB":        "steps: [{id: a, ask: x, schema: {title: " + strings.Repeat("x", MaxSchemaSize) + "}}]",
		"larger than the limit ": strings.Repeat("#", yamlfile.MaxSize+1),
	} {
		if _, err := Parse("test.yaml", []byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %.300v", want, err)
		}
	}
}
