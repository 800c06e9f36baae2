package flow

import (
	"fmt"
	"strings"
	"testing"

	"errand/internal/test/testkit/outside"
)

// Without the work limit, each of these expressions takes seconds or hours, or hundreds of megabytes.
// In them, big and same are equal strings of 3 MB.
var expensiveExpressions = map[string]string{
	"matches":                 "big matches '(a{30}){30}b'",
	"computed pattern":        "big matches repeat('(a|b)?', 2000) + 'c'",
	"pattern compilation":     "count(1..99999, 'x' matches string(#) + repeat('a{999}', 99))",
	"case-folded ranges":      "'x' matches '(?i)' + repeat('[B-𞥂]', 99999)",
	"Unicode classes":         `'x' matches repeat('\\pL', 99999)`,
	"trim":                    "trim(repeat('é', 999999), repeat('è', 499999) + 'é')",
	"contains":                "let p = repeat('abbbbbbbbbbbbbbb', 99999); p + p contains p + 'c'",
	"indexOf":                 "let p = repeat('abbbbbbbbbbbbbbb', 99999); indexOf(p + p, p + 'c')",
	"comparison":              "count(1..999999, big < same)",
	"startsWith":              "count(1..999999, big startsWith same)",
	"in":                      "let list = map(1..999999, big + ''); same in list",
	"in, with repeated items": "let a = 1..99999; let b = concat(1..99998, [0]); b in map(1..99999, a)",
	"sortBy":                  "sortBy(1..999999, # % 2 == 0 ? big : same)",
	"sort":                    "sort(1..3999999)",
	"groupBy":                 "groupBy(1..999999, big)",
	"map key":                 "let m = fromPairs(map(1..99, [string(#), 1])); count(1..999999, m[big] == 1)",
	"get":                     "let m = fromPairs(map(1..99, [string(#), 1])); count(1..999999, get(m, big) == 1)",
	"nested list as a key":    "input[reduce(1..60, [#acc, #acc], 1)]",
	"long keys":               "let m = {(big): 1}; let n = {(same): 1}; count(1..999999, m == n)",
	"keys that read the same": "let g = groupBy([1, '1', reduce(1..60, [#acc, #acc], 1)], # == '1' ? '1' : 1); g == g",
	"long literal":            "count(1..999999, len('" + strings.Repeat("é", 7000) + "') > 0)",
	"long predicate":          "count(1..4000000, " + strings.Repeat("# * ", 900) + "1 > 0)",
	"objects in a loop":       "len(map(1..3000000, ({a: #})))",
	"inner loops":             "count(1..4000000, all([], true))",
	"fromJSON":                "let text = '[' + repeat('{},', 999999) + '{}]'; len(map(1..40, fromJSON(text)))",
	"split":                   "len(split(input.huge, ''))",
	"concat":                  "let a = 1..6000000; len(concat(a, a, a))",
	"flatten":                 "len(flatten(reduce(1..190, [#acc], 1..4000000)))",
	"date with a zone":        "count(1..999999, date('2026', '2006', 'Asia/Shanghai') == nil)",
	"several in one template": strings.Repeat("count(1..2000000, # > 0) }} {{ ", 20) + "1",
}

func TestExpensiveExpressionsAreStopped(t *testing.T) {
	t.Parallel()
	outside.Slow(t)
	scope := constantScope{map[string]any{"big": strings.Repeat("a", 3e6), "same": strings.Repeat("a", 3e6), "huge": strings.Repeat("a", 16e6)}}
	for name, source := range expensiveExpressions {
		t.Run(name, func(t *testing.T) {
			value := must(setValue(string(must(Encode("{{ let big = input.big; let same = input.same; " + source + " }}")))))
			if _, err := value.Eval(scope); err == nil || !strings.Contains(err.Error(), "too much work") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOrdinaryWorkOnLargeDataIsAllowed(t *testing.T) {
	t.Parallel()
	const line = "ok  example.com/shop/cart 0.1s, coverage\n" // 100,000 of these lines are just under the limit on a command's output.
	records := "[" + strings.Repeat(`{"id":1,"name":"ann"},`, 99_999) + "{}]"
	scope := constantScope{map[string]any{"log": strings.Repeat(line, 100_000), "json": records}}
	for source, want := range map[string]any{
		`input.log matches 'FAIL|panic: runtime error|DATA RACE'`:           false,
		`input.log matches '^[a-f0-9]{40}$'`:                                false,
		`count(split(input.log, '\n'), # matches '^ok +\\S+ [0-9.]+s')`:     100_000,
		`len(uniq(sort(map(split(input.log, '\n'), upper(trim(#, '。'))))))`: 2,
		`input.log contains 'DATA RACE' || input.no matches 'a'`:            false,
		`len(replace(input.log, 'ok', ''))`:                                 100_000 * (len(line) - 2),
		`len(sortBy(map(fromJSON(input.json), ({n: .id ?? 0})), .n))`:       100_000,
	} {
		got, err := must(setValue(string(must(Encode("{{ " + source + " }}"))))).Eval(scope)
		equal(t, source, []any{got, err}, []any{want, nil})
	}
	schema := schemaOf(`{"items":{"type":"object","properties":{"id":{"minimum":0},"name":{"pattern":"^[a-z]+$"}}}}`)
	equal(t, "100,000 records", schema.Check(must(Decode([]byte(records)))), nil)
}

func TestExpensivePatternsAreRefusedWhenParsed(t *testing.T) {
	t.Parallel()
	pattern := strings.Repeat("a{999}", 2000)
	for _, source := range []string{`set: "{{ 'x' matches '` + pattern + `' }}"`, `ask: x, schema: {pattern: '` + pattern + `'}`} {
		if _, err := Parse("a.yaml", []byte("steps: [{id: a, "+source+"}]")); err == nil || !strings.Contains(err.Error(), "too much work") {
			t.Errorf("%.30s: got %.200v", source, err)
		}
	}
}

// chainedSchema returns a schema with n definitions. In link, each NEXT is a reference to the following definition.
func chainedSchema(n int, link string) string {
	var definitions strings.Builder
	for i := range n {
		fmt.Fprintf(&definitions, `"d%d":%s,`, i, strings.ReplaceAll(link, "NEXT", fmt.Sprintf(`{"$ref":"#/$defs/d%d"}`, i+1)))
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s"d%d":{}}}`, &definitions, n)
}

func TestExpensiveSchemasAreRefused(t *testing.T) {
	t.Parallel()
	for _, c := range [][2]string{
		{chainedSchema(40, `{"allOf":[NEXT,NEXT]}`), "one value"},
		{chainedSchema(40, `{"if":NEXT,"then":NEXT}`), "one value"},
		{chainedSchema(1000, `NEXT`), "one value"},
		{`{"anyOf":[{"$ref":"#"}]}`, "one value"},
		{`{"$dynamicAnchor":"a","items":{"$dynamicRef":"#a"}}`, "use $ref"},
		{`{"multipleOf":1e-999999}`, "out of range"},
		{`{"allOf":[` + strings.Repeat("{},", 20_000) + `{}]}`, "more than 5000"},
		{strings.Repeat(`{"items":`, 1000) + "{}" + strings.Repeat("}", 1000), "nested"},
	} {
		if _, err := NewSchema([]byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.60s: got %v, want %s", c[0], err, c[1])
		}
	}
}

func TestExpensiveSchemaChecksAreStopped(t *testing.T) {
	t.Parallel()
	outside.Slow(t)
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	longText := `"` + strings.Repeat("a", 3e6) + `"`
	for name, c := range map[string][2]string{
		"recursion":         {`{"allOf":[{"items":{"$ref":"#"}},{"items":{"$ref":"#"}}]}`, strings.Repeat("[", 60) + strings.Repeat("]", 60)},
		"pattern":           {`{"pattern":"(a{30}){30}b"}`, longText},
		"patternProperties": {`{"patternProperties":{"(a{30}){30}b":{}}}`, "{" + longText + ":1}"},
		"enum":              {`{"items":{"enum":` + list("1", 10_000) + `}}`, list("2", 100_000)},
		"alternatives":      {`{"items":{"anyOf":` + list(`{"type":"string"}`, 2000) + `}}`, list("1", 100_000)},
		"length":            {`{"allOf":` + list(`{"minLength":1}`, 3000) + `}`, longText},
		"deep mismatches":   {`{"type":"array","items":{"$ref":"#"}}`, strings.Repeat("[", 5000) + list("1", 100_000) + strings.Repeat("]", 5000)},
		"many candidates":   {`{"items":{"enum":` + list("1", 10_000) + `}}`, strings.Repeat("[2,2,2] ", 9000)},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := schemaOf(c[0]).Find(c[1]); err == nil || !strings.Contains(err.Error(), "too much work") {
				t.Errorf("got %.200v", err)
			}
		})
	}
}

// The library's hash ignores the sign of a number, so it compares each of these lists with all the others.
func TestUniqueItemsTakesLinearTime(t *testing.T) {
	t.Parallel()
	lists := make([]any, 1<<15)
	for i := range lists {
		signs := make([]any, 15)
		for bit := range signs {
			signs[bit] = i>>bit&1*2 - 1
		}
		lists[i] = signs
	}
	schema := schemaOf(`{"uniqueItems":true}`)
	equal(t, "unique", schema.Check(lists), nil)
	equal(t, "repeated", schema.Check([]any{1, "1", 1.0}).Error(), "the value breaks a rule (items at 0 and 2 are equal)")
}

func TestExpensiveDefaultsAreStopped(t *testing.T) {
	t.Parallel()
	schema := schemaOf(`{"items":{"properties":{"a":{"default":"` + strings.Repeat("a", 60_000) + `"}}}}`)
	_, err := schema.WithDefaults(must(Decode([]byte("[" + strings.Repeat("{},", 100_000) + "{}]"))))
	equal(t, "error", err, errSchemaTooMuchWork)
}
