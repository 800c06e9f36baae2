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

// A passage is a clause of the goal or, with a file, a line of the document.
type passage struct{ file, text string }

// A pick is a capability, with the passage that is most like it.
type pick struct {
	flowrepo.Entry
	at    int
	score float64
}

// match drafts with no agent: the capabilities that the passages are most like, in their order.
func (d *Drafter) match(b *brief) (client.Proposal, error) {
	capabilities, err := d.published()
	if err != nil {
		return client.Proposal{}, err
	}
	capabilities = slices.DeleteFunc(capabilities, func(e flowrepo.Entry) bool { return !e.IsCapability() })
	passages := b.passages()
	picks, unmatched := pickFor(passages, newIndex(capabilities))
	if len(picks) == 0 {
		return client.Proposal{}, errors.New(sentences("no agent could be asked, and no published capability matches these words. "+
			"`errand flow list` shows the capabilities, and `errand doctor` checks the agents.", b.Note))
	}

	chain := chain{Description: b.goal()}
	var names []string
	for _, p := range picks {
		chain.add(p.Entry, passages[p.at])
		names = append(names, p.Flow.Name)
	}
	summary := "No agent wrote this. It runs the published capabilities whose words match, in order: " + strings.Join(names, ", ") + "."
	if len(unmatched) > 0 {
		summary += fmt.Sprintf(" Nothing matches %s.", strings.Join(unmatched, ", "))
	}
	encoded, err := flow.Encode(map[string]any{"name": strings.Join(names, " ") + " flow", "summary": summary, "flow": chain})
	if err != nil {
		return client.Proposal{}, err
	}
	answer, faults := yamlfile.Parse("", encoded)
	if faults != nil {
		return client.Proposal{}, faults
	}
	proposal, err := d.reviewFlow(b, "matching", answer)
	if err != nil {
		err = errors.New(err.Error()) // no refusal, since there is nobody to ask again
	}
	return proposal, err
}

func (b *brief) passages() (all []passage) {
	if b.Document == nil {
		for _, clause := range clauseBreak().Split(b.Words, -1) {
			all = append(all, passage{text: strings.TrimSpace(clause)})
		}
		return all
	}
	for _, file := range b.Document.Files {
		for line := range strings.Lines(file.Text) {
			all = append(all, passage{file.Name, strings.TrimSpace(line)})
		}
	}
	return all
}

// pickFor takes the capability that is most like each passage, once. It also quotes the clauses that are
// like none. A document has more words that match by chance, so its lines must share two.
func pickFor(passages []passage, x *index) (picks []pick, unmatched []string) {
	best := map[int]pick{}
	for at, p := range passages {
		likes := x.compare(p.text)
		maps.DeleteFunc(likes, func(_ int, l likeness) bool { return p.file != "" && l.shared < 2 })
		if len(likes) == 0 {
			if p.file == "" && len(termsIn(p.text)) > 0 {
				unmatched = append(unmatched, fmt.Sprintf("%q", excerpt(p.text)))
			}
			continue
		}
		i := slices.MaxFunc(slices.Sorted(maps.Keys(likes)), func(i, j int) int { return cmp.Compare(likes[i].score, likes[j].score) })
		if likes[i].score > best[i].score {
			best[i] = pick{x.flows[i], at, likes[i].score}
		}
	}
	return slices.SortedFunc(maps.Values(best), func(a, b pick) int { return a.at - b.at }), unmatched
}

// A chain is a flow of capabilities, as an agent would answer with it.
type chain struct {
	Description string    `json:"description"`
	Inputs      *contract `json:"inputs,omitempty"`
	Steps       []link    `json:"steps"`
}

type link struct {
	ID     string            `json:"id"`
	Source map[string]string `json:"source,omitempty"`
	Use    string            `json:"use"`
	With   map[string]string `json:"with,omitempty"`
	// gives is the contract of its output.
	gives contract
}

// A contract is as much of a schema as it takes to join two capabilities.
type contract struct {
	Type        any                 `json:"type,omitempty"`
	Description string              `json:"description,omitempty"`
	Enum        json.RawMessage     `json:"enum,omitempty"`
	Default     json.RawMessage     `json:"default,omitempty"`
	Required    []string            `json:"required,omitempty"`
	Properties  map[string]contract `json:"properties,omitempty"`
}

func contractOf(schema *flow.Schema, otherwise string) (c contract) {
	if schema == nil {
		return contract{Type: otherwise}
	}
	_ = json.Unmarshal(schema.JSON, &c) // a part of another form, such as true, is left empty
	return c
}

// add appends a capability. Each input that it needs is the field of that name from the step before,
// or that step's text if it is the first input to want text, or else an input of the flow.
func (c *chain) add(entry flowrepo.Entry, from passage) {
	l := link{ID: c.freeID(entry.Flow.Name), Use: entry.Flow.Name, With: map[string]string{}, gives: contractOf(entry.OutputSchema(), "string")}
	if from.file != "" {
		l.Source = map[string]string{"file": from.file, "quote": from.text}
	}
	var previous link
	if len(c.Steps) > 0 {
		previous = c.Steps[len(c.Steps)-1]
	}
	takes, hasText := contractOf(entry.Flow.Inputs, "object"), previous.gives.Type == "string"
	for _, name := range takes.Required {
		wanted, output := takes.Properties[name], "steps."+previous.ID+".output"
		switch _, given := previous.gives.Properties[name]; {
		case wanted.Default != nil:
		case given:
			l.With[name] = field(output, name)
		case hasText && wanted.Type == "string" && wanted.Enum == nil:
			l.With[name], hasText = "{{ "+output+" }}", false
		default:
			l.With[name] = field("input", name)
			c.need(name, wanted)
		}
	}
	c.Steps = append(c.Steps, l)
}

func (c *chain) need(name string, wanted contract) {
	if c.Inputs == nil {
		c.Inputs = &contract{Type: "object", Properties: map[string]contract{}}
	}
	if !slices.Contains(c.Inputs.Required, name) {
		c.Inputs.Required, c.Inputs.Properties[name] = append(c.Inputs.Required, name), wanted
	}
}

func (c *chain) freeID(name string) string {
	id := strings.ReplaceAll(name, "-", "_")
	for n := len(c.Steps) + 1; !isPlain(id) || slices.ContainsFunc(c.Steps, func(l link) bool { return l.ID == id }); n++ {
		id = fmt.Sprintf("step_%d", n)
	}
	return id
}

func field(of, name string) string {
	if isPlain(name) {
		return fmt.Sprintf("{{ %s.%s }}", of, name)
	}
	return fmt.Sprintf("{{ %s[%q] }}", of, name)
}

func isPlain(name string) bool {
	return name != "" && 'a' <= name[0] && name[0] <= 'z' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}
