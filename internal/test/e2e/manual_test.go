package e2e

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func manualPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile("../../../docs/" + name)
	check(t, err)
	return string(page)
}

func TestTheManualHasEachCommandAndFlag(t *testing.T) {
	t.Parallel()
	f, page := newFixture(t, ""), manualPage(t, "reference/cli.md")
	commandLine, flagLine := regexp.MustCompile(`(?m)^  ([a-z]+) +[A-Z][a-z]`), regexp.MustCompile(`(?m)^ {6}(--[a-z-]+)`)
	var visit func(path ...string) (commands int)
	visit = func(path ...string) (commands int) {
		help, _ := f.run(0, append(slices.Clone(path), "--help")...)
		help, _, _ = strings.Cut(help, "Global Flags:")
		for _, match := range commandLine.FindAllStringSubmatch(help, -1) {
			if name := match[1]; name != "help" && name != "completion" {
				commands += visit(append(slices.Clone(path), name)...)
			}
		}
		if commands > 0 {
			return commands
		}
		row := regexp.MustCompile("(?m)^\\| `errand " + strings.Join(path, " ") + "[ `].*").FindString(page)
		if row == "" {
			t.Errorf("docs/reference/cli.md has no row for errand %s", strings.Join(path, " "))
		}
		for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
			wantContains(t, row, match[1])
		}
		return 1
	}
	wantEqual(t, "commands in the manual", strings.Count(page, "\n| `errand "), visit())
}

func TestManualHasValidFlowsAndEveryKey(t *testing.T) {
	t.Parallel()
	f, page := newFixture(t, "agents: {coder: {kind: echo}}"), manualPage(t, "reference/flows.md")
	f.serve()
	for _, block := range strings.Split(page+manualPage(t, "guides/flows.md"), "```yaml\n")[1:] {
		source, _, _ := strings.Cut(block, "```")
		f.write("draft.yaml", source)
		f.run(0, "flow", "check", "draft.yaml")
	}

	type object struct{ Properties map[string]json.RawMessage }
	schema := runJSON[struct {
		object
		Parts map[string]object `json:"$defs"`
	}](f, 0, "flow", "schema")
	for _, part := range []object{schema.object, schema.Parts["step"], schema.Parts["route"], schema.Parts["source"]} {
		wantEqual(t, "the schema has keys", len(part.Properties) > 0, true)
		for key := range part.Properties {
			if !strings.Contains(page, "`"+key+"`") && !strings.Contains(page, "`"+key+": ") {
				t.Errorf("docs/reference/flows.md lacks the key %s", key)
			}
		}
	}
}
