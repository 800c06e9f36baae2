package qc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"errand/internal/config/yamlfile"
	"errand/internal/test/testkit/outside"
)

var today = time.Date(2030, 1, 31, 23, 0, 0, 0, time.UTC)

// goodPlan has no faults and no warnings.
const goodPlan = `schema_version: 0.5.0
id: shop
project_profiles: [agent-distribution-release]
risk_level: high
required_gates: [static, distribution-release]
evidence_policy: Masked.
cases:
  - id: unpacks
    project_profile: agent-distribution-release
    target: the archive
    steps: [Unpack it]
    expected: [It runs]
    required_evidence: [log]
    command: [./check]
`

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func mustParse(t *testing.T, text string) *Plan {
	t.Helper()
	plan, err := parse("plan", []byte(text), today)
	check(t, err)
	return plan
}

func editedPlan(t *testing.T, old, replacement string) string {
	t.Helper()
	if !strings.Contains(goodPlan, old) {
		t.Fatalf("the plan has no %q", old)
	}
	return strings.Replace(goodPlan, old, replacement, 1)
}

func waiverUntil(expires string) string {
	return "waiver: {approver: ops, reason: no Mac, scope: this case, expires: " + expires + "}"
}

func TestFaults(t *testing.T) {
	_, oneCase, _ := strings.Cut(goodPlan, "cases:\n")
	for _, c := range []struct{ old, replacement, want string }{
		{goodPlan, "", "1:1: the plan must be"},
		{goodPlan, "{\n  // ours\n  \"id\": \"shop\"\n}\n", "2:1: JSON has no comments"},
		{"0.5.0", "0.3.0", `1:17: schema_version cannot be "0.3.0"; Errand reads 0.4.0 and 0.5.0`},
		{"id: shop\n", "", `1:1: the plan needs "id"`},
		{"risk_level", "risk-level", `4:1: the plan needs "risk_level"; is "risk-level" meant to be that?`},
		{"static,", "statik,", `5:18: an item of required_gates cannot be "statik"; did you mean "static"?`},
		{"[log]", "[]", "13:24: required_evidence needs at least one item"},
		{"[log]", "[" + strings.Repeat("a,", MaxItems+1) + "]", "13:24: required_evidence has 257 items, and the limit is 256"},
		{oneCase, strings.Repeat("  - x\n", MaxCases+1), "8:3: cases has 501 items"},
		{oneCase, oneCase + oneCase, "15:9: the case on line 8 has this id too"},
		{"profile: agent-distribution-release", "profile: agent-sdk-api", "9:22: the plan does not declare agent-sdk-api"},
		{"[./check]", "make test", "14:14: command must be a list"},
		{"[./check]", `[""]`, "14:15: command must begin with a program"},
		{"[./check]", "[a, [b]]", "14:18: an item of command must be text"},
		{"command: [./check]", "timeout: 30", "14:14: timeout needs a unit"},
		{"command: [./check]", "waiver: {approver: ops, reason: r, scope: s}", `14:13: a waiver needs "expires"`},
		{"command: [./check]", waiverUntil("01/02/2030"), "14:72: expires must be a date"},
		{"cases:", "pass_env: [GH_TOKEN]\ncases:", "7:12: GH_TOKEN looks like a credential"},
		{"cases:", "pass_env: [TZ]\ncases:", "7:12: Errand sets TZ"},
		{"cases:", "pass_env: [A=b]\ncases:", "7:12: an item of pass_env must name an environment variable"},
	} {
		_, err := parse("plan", []byte(editedPlan(t, c.old, c.replacement)), today)
		if faults, _ := errors.AsType[yamlfile.Faults](err); len(faults) != 1 || !strings.HasPrefix(err.Error(), "plan:"+c.want) {
			t.Errorf("with %.40q: got %v, want only %s", c.replacement, err, c.want)
		}
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []struct {
		old, replacement string
		want             []string
	}{
		{"0.5.0", "0.4.0", nil},
		{"id: shop", "id: shop\nowner: anyone\ntarget_project:", nil},
		{"command: [./check]", waiverUntil("2030-01-31"), nil},
		{"static, ", "", []string{"3:20 agent-distribution-release calls for gates that required_gates lacks: static"}},
		{"release]", "release, agent-evals-quality]", []string{"lacks: semantic-eval, review", "3:48 no case has the profile agent-evals-quality"}},
		{"    target:", "    required_gates: [static]\n    target:", []string{"5:26 no case has the gate distribution-release"}},
		{"command:", "comand:", []string{"has no command", `did you mean "command"?`}},
		{"    target:", "    status: waived\n    target:", []string{"a status waives nothing"}},
		{"command: [./check]", waiverUntil("2030-01-31T22:59:00Z"), []string{"has no command", "has expired"}},
		{"[log]", "[../log]", []string{"the case cannot pass"}},
	} {
		var got []string
		for _, w := range mustParse(t, editedPlan(t, c.old, c.replacement)).Warnings {
			got = append(got, w.Location+" "+w.Message)
		}
		if !slices.EqualFunc(got, c.want, strings.Contains) {
			t.Errorf("with %q: got %q, want %q", c.replacement, got, c.want)
		}
	}
}

func TestJSONFormattingDoesNotChangeThePlan(t *testing.T) {
	const compact = `{"schema_version":"0.5.0","id":"shop \ud83d\ude00\/\u00e9","project_profiles":["agent-distribution-release"],"risk_level":"high",` +
		`"required_gates":["static","distribution-release"],"evidence_policy":"Masked.","cases":[{"id":"unpacks","project_profile":"agent-distribution-release",` +
		`"target":"the archive","steps":["Unpack it"],"expected":["It runs"],"required_evidence":["log"],"command":["./check"]}]}`
	var tabs bytes.Buffer
	check(t, json.Indent(&tabs, []byte(compact), "", "\t"))
	want := mustParse(t, editedPlan(t, "id: shop", "id: shop 😀/é"))
	for _, text := range []string{compact, tabs.String(), "\uFEFF" + strings.ReplaceAll(tabs.String(), "\n", "\r\n")} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v from %q", got, text)
		}
	}
}

// publishedSchema compiles one of the format's own schemas.
func publishedSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	const site = "https://limecloud.github.io/agentqc/schemas/"
	compiler := jsonschema.NewCompiler()
	for _, file := range []string{"qc-plan.schema.json", "qc-case.schema.json", "qc-verdict.schema.json"} {
		check(t, compiler.AddResource(site+file, readJSON(t, filepath.Join(outside.Shared(t), "data", "agentqc", file))))
	}
	schema, err := compiler.Compile(site + name)
	check(t, err)
	return schema
}

func readJSON(t *testing.T, file string) (object map[string]any) {
	t.Helper()
	data, err := os.ReadFile(file)
	check(t, err)
	check(t, json.Unmarshal(data, &object))
	return object
}

func TestValidationMatchesPublishedSchemas(t *testing.T) {
	schema := publishedSchema(t, "qc-plan.schema.json")
	plan := readJSON(t, filepath.Join(outside.Shared(t), "data", "agentqc", "example-hermes-qc-plan.json"))
	plan["cases"], plan["waiver_policy"] = plan["cases"].([]any)[:1], "None."
	first := plan["cases"].([]any)[0].(map[string]any)
	first["risk_domains"] = []any{"cron"}
	compare := func(change string) {
		text, err := json.Marshal(plan)
		check(t, err)
		_, ours := parse("plan", text, today)
		if theirs := schema.Validate(plan); (ours == nil) != (theirs == nil) {
			t.Errorf("%s: we say %v, and the schema %v", change, ours, theirs)
		}
	}
	for _, object := range []map[string]any{plan, first} {
		for _, key := range slices.Sorted(maps.Keys(object)) {
			was := object[key]
			delete(object, key)
			compare("without " + key)
			for _, value := range []any{nil, 7.0, true, "", "other", []any{}, []any{""}, []any{"other"}, []any{7.0}, map[string]any{}, was} {
				object[key] = value
				compare(fmt.Sprintf("%s as %#v", key, value))
			}
		}
	}

	published := schema.Properties["cases"].Items2020.Ref.Properties
	for key, ours := range map[*jsonschema.Schema][]string{
		published["project_profile"]: profiles(), published["required_gates"].Items2020: gates,
		published["status"]: statuses, published["surface"]: surfaces, schema.Properties["risk_level"]: riskLevels,
	} {
		if theirs := key.Enum.Values; len(theirs) != len(ours) || slices.ContainsFunc(ours, func(word string) bool { return !slices.Contains(theirs, any(word)) }) {
			t.Errorf("we have %v, and the schema %v", ours, theirs)
		}
	}
}
