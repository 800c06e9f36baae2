package flow

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"errand/internal/text/redact"
)

const (
	riskSchema    = `{"type":"object","required":["risk"],"properties":{"risk":{"enum":["low","high"]}},"examples":[{"risk":"low"}]}`
	verdictSchema = `{"anyOf":[{"type":"object","required":["case"]},{"type":"string","enum":["bug","7"]}]}`
)

func schemaOf(text string) *Schema { return must(NewSchema([]byte(text))) }

// resultText returns data as JSON, or "!" followed by the error.
func resultText(data any, err error) string {
	if err != nil {
		return "!" + err.Error()
	}
	return string(must(Encode(data)))
}

func TestCheck(t *testing.T) {
	t.Parallel()
	schema := schemaOf(`{"required":["id"],"additionalProperties":false,"properties":{"n":{"minimum":3},"list":{"items":{"type":"string"}}}}`)
	equal(t, "mismatches", schema.Check(map[string]any{"n": 1, "x": 1, "list": []any{"a", 2}}).Error(),
		"id is missing; list[1] must be string, not number; n is 1 but must be at least 3; x is not allowed")
	if long := schema.Check(map[string]any{"id": 1, "list": make([]any, 5000)}).Error(); len(long) > 2000 || !strings.HasSuffix(long, "and 4981 more") {
		t.Errorf("got %s", long)
	}
}

func TestWithDefaults(t *testing.T) {
	t.Parallel()
	schema := schemaOf(`{"properties":{"n":{"default":3},"list":{"items":{"$ref":"#"}}}}`)
	const given = `{"list":[{},{"n":null}]}`
	data := must(Decode([]byte(given)))
	equal(t, "filled", Text(must(schema.WithDefaults(data))), `{"list":[{"n":3},{"n":null}],"n":3}`)
	equal(t, "original", Text(data), given)
	equal(t, "from nothing", must(schema.WithDefaults(nil)), map[string]any{"n": 3})
}

func TestFind(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{riskSchema, ` {"risk": "low"} `, `{"risk":"low"}`},
		{riskSchema, "好的：\n```json\n{\"risk\": \"high\"}\n```\nSee [1] and {this}.", `{"risk":"high"}`},
		{riskSchema, `First {"risk":"low"}, then {"risk":"high","why":"a } \" b"}, not {"risk":1}`, `{"risk":"high","why":"a } \" b"}`},
		{riskSchema, `It starts with "{" like {"risk":"low"}`, `{"risk":"low"}`},
		{riskSchema, "Answer to fit " + riskSchema, "!no JSON was found in the answer"},
		{`{"type":"object"}`, `Fit { "type": "object" }`, "!no JSON was found in the answer"},
		{riskSchema, `[1,2,3,4,5,6,7,8,9] {"risk":"mid"} {}`, `!risk is "mid" but must be one of ["low","high"]`},
		{riskSchema, `{"all": [{"risk":"low"}, {"ri`, "!the JSON in the answer is not valid: unexpected EOF"},
		{riskSchema, `{"risk": 1e999}`, "!no JSON was found in the answer"},
		{riskSchema, strings.Repeat("{}", MaxCandidates+1), "!the answer holds over 10000 pieces of JSON; give just one"},
		{`{"required":["a"]}`, `{"a":1}, see [1]`, `{"a":1}`},
		{riskSchema, "", "!no JSON was found in the answer"},
		{`{"type":"array","items":{"enum":["a","b"]}}`, `Both: ["a","b"]`, `["a","b"]`},
		{`{"type":"string"}`, " 42\n", `"42"`},
		{`{"type":"string"}`, "see [1]", `"see [1]"`},
		{`{"type":"integer"}`, "I count:\n**42**", `42`},
		{`{"type":"boolean"}`, "True.", `true`},
		{`{"enum":["low","high"]}`, "```\nlow\n```", `"low"`},
		{verdictSchema, "bug", `"bug"`},
		{verdictSchema, "7", `"7"`},
		{verdictSchema, `So {"case":"bug"}`, `{"case":"bug"}`},
	} {
		equal(t, redact.Truncate(c[1], 80), resultText(schemaOf(c[0]).Find(c[1])), c[2])
	}
}

func TestFromText(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{`{"type":"boolean"}`, " Yes ", "true"},
		{`{"type":"boolean"}`, "否", "false"},
		{`{"type":"string"}`, "007", `"007"`},
		{`{"type":"integer"}`, "007", "7"},
		{`{"type":"number"}`, "NaN", "!the value must be number, not string"},
		{`{"type":"integer","maximum":5}`, "6", "!the value is 6 but must be at most 5"},
		{`{"type":"number","minimum":0.5}`, "0.25", "!the value is 0.25 but must be at least 0.5"},
		{`{"type":"string","maxLength":1}`, "你好", "!the value is too long: its length is 2 and must be at most 1"},
		{`{"type":"array","minItems":2}`, "[1]", "!the value has too few items: it has 1 and needs at least 2"},
		{`{"type":"integer","multipleOf":2}`, "3", "!the value breaks a rule (multipleOf: got 3, want 2)"},
		{`{"enum":[1,"no"]}`, "1", "1"},
		{`{"enum":[1,"no"]}`, "no", `"no"`},
		{riskSchema, `{"risk":"low"}`, `{"risk":"low"}`},
	} {
		equal(t, c[1], resultText(schemaOf(c[0]).FromText(c[1])), c[2])
	}
}

func TestParseInputs(t *testing.T) {
	t.Parallel()
	schema := schemaOf(`{"properties":{"code":{"type":"string"},"count":{"type":"integer"},"tags":{"type":"array"},"free":{}}}`)
	equal(t, "converted", resultText(schema.ParseInputs(map[string]string{"code": "007", "count": "3", "tags": `["a"]`, "free": "1"})),
		`{"code":"007","count":3,"free":"1","tags":["a"]}`)
	equal(t, "refused", resultText(schema.ParseInputs(map[string]string{"cuont": "3", "tags": "a"})),
		"!unknown input \"cuont\"; did you mean \"count\"?\ninput tags must be array, not \"a\"")
}

func TestNilSchema(t *testing.T) {
	t.Parallel()
	var none *Schema
	equal(t, "results", []any{none.Check(1), must(none.WithDefaults(nil)), must(none.Find("1")), must(none.FromText("1")), must(none.ParseInputs(map[string]string{"a": "007"}))},
		[]any{nil, nil, "1", "1", map[string]any{"a": "007"}})
}

func FuzzFind(f *testing.F) {
	f.Add(`a "{" ["\`)
	f.Add("```json\n{\"risk\":\"low\"}\n```")
	schemas := []*Schema{schemaOf(riskSchema), schemaOf(verdictSchema)}
	f.Fuzz(func(t *testing.T, answer string) {
		for _, schema := range schemas {
			if data, err := schema.Find(answer); err == nil {
				equal(t, "what was found", schema.Check(data), nil)
			}
		}
	})
}

func BenchmarkFind(b *testing.B) {
	schema := schemaOf(riskSchema)
	for _, unit := range []string{"prose ", "{", `["`, "{}", `{"a":1}`} {
		for _, size := range []int{MaxAnswerSize / 10, MaxAnswerSize} {
			answer := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprint(unit, size), func(b *testing.B) {
				for b.Loop() {
					if _, err := schema.Find(answer); err == nil {
						b.Fatal("found something")
					}
				}
			})
		}
	}
}

// The number of allocations stands for the time and memory of a refusal.
func TestCheckStopsCollectingMismatches(t *testing.T) {
	repeat := func(item any, n int) []any { return slices.Repeat([]any{item}, n) }
	object := map[string]any{}
	for i := range 400_000 {
		object[strconv.Itoa(i)] = 1
	}
	for schema, data := range map[string]any{
		`{"additionalProperties":{"type":"string"}}`:                                      object,
		`{"items":{"type":"string"}}`:                                                     repeat(1, 990_000),
		`{"items":{"required":["a"]}}`:                                                    repeat(map[string]any{}, 400_000),
		`{"items":{"items":{"type":"string"}}}`:                                           repeat(repeat(1, 990), 1000),
		`{"$schema":"http://json-schema.org/draft-07/schema#","items":{"type":"string"}}`: repeat(1, 990_000),
	} {
		compiled := schemaOf(schema)
		var err error
		if allocations := testing.AllocsPerRun(1, func() { err = compiled.Check(data) }); allocations > 500_000 {
			t.Errorf("%s: %.0f allocations", schema, allocations)
		}
		if err == nil || !strings.HasPrefix(err.Error(), "[") || !strings.HasSuffix(err.Error(), "and many more") {
			t.Errorf("%s: got %.300v", schema, err)
		}
	}
}

func TestCheckSkipsDeclaredItemsAndProperties(t *testing.T) {
	t.Parallel()
	schema := schemaOf(`{"prefixItems":[{"type":"integer"}],"items":{"type":"string"},"unevaluatedItems":false}`)
	equal(t, "a valid list", schema.Check([]any{1, "a"}), nil)
	equal(t, "mismatches", schema.Check([]any{1, "a", 2}).Error(), "[2] must be string, not number")

	schema = schemaOf(`{"properties":{"n":{"type":"integer"}},"additionalProperties":{"type":"string"},"unevaluatedProperties":false}`)
	equal(t, "whether another property is unknown", schema.shape().isUnknownProperty("a"), false)
	equal(t, "a valid object", schema.Check(map[string]any{"n": 1, "a": "a"}), nil)
	equal(t, "mismatches", schema.Check(map[string]any{"n": 1, "a": 2}).Error(), "a must be string, not number")
}
