package draft

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
	"errand/internal/engine/flowrepo"
)

// A passage is a clause of the goal, or a line of the document. file is set only for a line of the document.
type passage struct{ file, text string }

// A candidate is a capability, with the index and the score of the passage that is most similar to it.
type candidate struct {
	flowrepo.Entry
	passage int
	score   float64
}

// draftByMatching drafts a flow without an agent. The flow runs the capabilities that are most similar to the
// passages, in the order of the passages.
func (d *Drafter) draftByMatching(t *task) (client.Proposal, error) {
	capabilities, err := d.publishedFlows()
	if err != nil {
		return client.Proposal{}, err
	}
	capabilities = slices.DeleteFunc(capabilities, func(e flowrepo.Entry) bool { return !e.IsCapability() })
	passages := t.passages()
	candidates, unmatched := selectCapabilities(passages, newFlowIndex(capabilities))
	if len(candidates) == 0 {
		return client.Proposal{}, errors.New(joinSentences("no agent could be asked, and no published capability matches these words. "+
			"`errand flow list` shows the capabilities, and `errand doctor` checks the agents.", t.Note))
	}

	matched := matchedFlow{Description: t.goal()}
	var names []string
	for _, p := range candidates {
		matched.add(p.Entry, passages[p.passage])
		names = append(names, p.Flow.Name)
	}
	summary := "No agent wrote this. It runs the published capabilities whose words match, in order: " + strings.Join(names, ", ") + "."
	if len(unmatched) > 0 {
		summary += fmt.Sprintf(" Nothing matches %s.", strings.Join(unmatched, ", "))
	}
	encoded, err := flow.Encode(matchedAnswer{Name: strings.Join(names, " ") + " flow", Summary: summary, Flow: matched})
	if err != nil {
		return client.Proposal{}, err
	}
	answer, faults := yamlfile.Parse("", encoded)
	if faults != nil {
		return client.Proposal{}, faults
	}
	proposal, err := d.reviewFlow(t, "matching", answer)
	if err != nil {
		err = errors.New(err.Error()) // A refusal would make the runner ask again, but there is no agent to ask.
	}
	return proposal, err
}

func (t *task) passages() (all []passage) {
	if t.Document == nil {
		for _, clause := range clauseBreak().Split(t.Request, -1) {
			all = append(all, passage{text: strings.TrimSpace(clause)})
		}
		return all
	}
	for _, file := range t.Document.Files {
		for line := range strings.Lines(file.Text) {
			all = append(all, passage{file.Name, strings.TrimSpace(line)})
		}
	}
	return all
}

// selectCapabilities returns the most similar capability for each passage, with no capability twice. It also
// returns the clauses that match nothing. A line of a document must share two terms with a capability,
// because a document has more words that match by chance.
func selectCapabilities(passages []passage, x *flowIndex) (candidates []candidate, unmatched []string) {
	best := map[int]candidate{}
	for at, p := range passages {
		similarities := x.compare(p.text)
		maps.DeleteFunc(similarities, func(_ int, s similarity) bool { return p.file != "" && s.shared < 2 })
		if len(similarities) == 0 {
			if p.file == "" && len(searchTerms(p.text)) > 0 {
				unmatched = append(unmatched, fmt.Sprintf("%q", excerpt(p.text)))
			}
			continue
		}
		i := slices.MaxFunc(slices.Sorted(maps.Keys(similarities)), func(i, j int) int { return cmp.Compare(similarities[i].score, similarities[j].score) })
		if similarities[i].score > best[i].score {
			best[i] = candidate{x.flows[i], at, similarities[i].score}
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b candidate) int { return a.passage - b.passage }), unmatched
}

// A matchedAnswer has the JSON format of an agent's answer, so that both get the same checks.
type matchedAnswer struct {
	Name    string      `json:"name"`
	Summary string      `json:"summary"`
	Flow    matchedFlow `json:"flow"`
}

// A matchedFlow runs capabilities in sequence.
type matchedFlow struct {
	Description string         `json:"description"`
	Inputs      *schemaSummary `json:"inputs,omitempty"`
	Steps       []matchedStep  `json:"steps"`
}

type matchedStep struct {
	ID     string            `json:"id"`
	Source map[string]string `json:"source,omitempty"`
	Use    string            `json:"use"`
	With   map[string]string `json:"with,omitempty"`
	// output is the schema of the step's output.
	output schemaSummary
}

// A schemaSummary has the parts of a JSON Schema that are needed to connect two capabilities.
type schemaSummary struct {
	Type        any                      `json:"type,omitempty"`
	Description string                   `json:"description,omitempty"`
	Enum        json.RawMessage          `json:"enum,omitempty"`
	Default     json.RawMessage          `json:"default,omitempty"`
	Required    []string                 `json:"required,omitempty"`
	Properties  map[string]schemaSummary `json:"properties,omitempty"`
}

func summarizeSchema(schema *flow.Schema, defaultType string) (summary schemaSummary) {
	if schema == nil {
		return schemaSummary{Type: defaultType}
	}
	_ = json.Unmarshal(schema.JSON, &summary) // A part that does not fit, such as the schema true, stays empty.
	return summary
}

// add appends a step that uses a capability. Each required input takes the first of these that exists:
//   - the field of the same name in the previous step's output,
//   - the previous step's text output, for the first text input only,
//   - a new input of the flow.
func (f *matchedFlow) add(entry flowrepo.Entry, from passage) {
	step := matchedStep{ID: f.unusedID(entry.Flow.Name), Use: entry.Flow.Name, With: map[string]string{}, output: summarizeSchema(entry.OutputSchema(), "string")}
	if from.file != "" {
		step.Source = map[string]string{"file": from.file, "quote": from.text}
	}
	var previous matchedStep
	if len(f.Steps) > 0 {
		previous = f.Steps[len(f.Steps)-1]
	}
	inputs, hasText := summarizeSchema(entry.Flow.Inputs, "object"), previous.output.Type == "string"
	for _, name := range inputs.Required {
		property, output := inputs.Properties[name], "steps."+previous.ID+".output"
		_, given := previous.output.Properties[name]
		switch {
		case property.Default != nil:
		case given:
			step.With[name] = fieldTemplate(output, name)
		case hasText && property.Type == "string" && property.Enum == nil:
			step.With[name], hasText = "{{ "+output+" }}", false
		default:
			step.With[name] = fieldTemplate("input", name)
			f.requireInput(name, property)
		}
	}
	f.Steps = append(f.Steps, step)
}

func (f *matchedFlow) requireInput(name string, property schemaSummary) {
	if f.Inputs == nil {
		f.Inputs = &schemaSummary{Type: "object", Properties: map[string]schemaSummary{}}
	}
	if !slices.Contains(f.Inputs.Required, name) {
		f.Inputs.Required, f.Inputs.Properties[name] = append(f.Inputs.Required, name), property
	}
}

func (f *matchedFlow) unusedID(name string) string {
	id := strings.ReplaceAll(name, "-", "_")
	for n := len(f.Steps) + 1; !isIdentifier(id) || slices.ContainsFunc(f.Steps, func(step matchedStep) bool { return step.ID == id }); n++ {
		id = fmt.Sprintf("step_%d", n)
	}
	return id
}

func fieldTemplate(of, name string) string {
	if isIdentifier(name) {
		return fmt.Sprintf("{{ %s.%s }}", of, name)
	}
	return fmt.Sprintf("{{ %s[%q] }}", of, name)
}

func isIdentifier(name string) bool {
	return name != "" && 'a' <= name[0] && name[0] <= 'z' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
