package draft

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
	"errand/internal/core/run"
)

// maxFaults is how many faults an agent is shown at a time. Every refused quote is shown.
const maxFaults = 30

// The schemas of the answers. They leave the steps to the checker, which explains more.
const (
	draftAnswer = `{"type": "object", "required": ["name", "summary", "flow"], "additionalProperties": false, "properties": {` +
		`"name": {"type": "string"}, "summary": {"type": "string"}, "flow": {"type": "object", "required": ["steps"]}}}`
	reviseAnswer = `{"type": "object", "minProperties": 1, "additionalProperties": false, "properties": {` +
		`"answer": {"type": "string"}, "summary": {"type": "string"}, ` +
		`"replace": {"type": "object", "additionalProperties": {"type": "array"}}, "set": {"type": "object"}}}`
)

var answerSchemas = sync.OnceValue(func() map[string]*flow.Schema {
	schemas := map[string]*flow.Schema{}
	for source, text := range map[string]string{drafting: draftAnswer, revising: reviseAnswer} {
		var err error
		if schemas[source], err = flow.NewSchema([]byte(text)); err != nil {
			panic(err)
		}
	}
	return schemas
})

// Review has the contract of runner.Parts.Review. What it returns is a client.Proposal.
func (d *Drafter) Review(_ context.Context, r run.Run, text string) (any, error) {
	var b brief
	if err := json.Unmarshal(r.Input, &b); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	if b.Matching {
		return d.match(&b)
	}
	answer, err := readAnswer(answerSchemas()[r.Origin.Source], text)
	if err != nil {
		return nil, refuse("the answer does not fit the schema: %v", err)
	}
	if r.Origin.Source == revising {
		return d.reviewChange(&b, answer)
	}
	return d.reviewFlow(&b, "agent", answer)
}

func refuse(format string, args ...any) error { return run.Refuse(run.ErrInvalid, format, args...) }

// readAnswer returns the JSON in an answer as a tree, with its keys in the order that they were written.
func readAnswer(schema *flow.Schema, text string) (*node, error) {
	found, err := schema.FindJSON(text)
	var compact bytes.Buffer
	if err == nil {
		err = json.Compact(&compact, found)
	}
	if err != nil {
		return nil, err
	}
	answer, faults := yamlfile.Parse("", compact.Bytes())
	if faults != nil {
		return nil, errors.New(faults[0].Problem)
	}
	return answer, nil
}

func (d *Drafter) reviewFlow(b *brief, made string, answer *node) (p client.Proposal, err error) {
	root := tidy(answer.Get("flow"), wholeFlow)
	root.Entries = slices.DeleteFunc(root.Entries, func(e yamlfile.Entry) bool { return e.Key.Text == "name" }) // the file's will do
	p = client.Proposal{Name: b.Name, Made: made, Summary: answer.TextOf("summary"), Source: yamlfile.Format(root)}
	if p.Name == "" {
		if p.Name, err = d.freeName(answer.TextOf("name")); err != nil {
			return p, err
		}
	}
	return d.complete(b, p)
}

func (d *Drafter) reviewChange(b *brief, answer *node) (p client.Proposal, err error) {
	replace, set := answer.Get("replace"), answer.Get("set")
	said := strings.TrimSpace(answer.TextOf("answer"))
	p = client.Proposal{Name: b.Name, Made: "agent"}
	if len(entriesOf(replace))+len(entriesOf(set)) == 0 {
		if p.Answer = said; said == "" {
			return p, refuse("the answer has neither an answer nor a change; give answer, or summary with replace or set")
		}
		return p, nil
	}
	p.Summary = sentences(said, answer.TextOf("summary"))
	if p.Source, err = edit(b.Source, replace, set); err != nil {
		return p, refuse("the change cannot be made: %v", err)
	}
	if p.Diff = unifiedDiff(fileOf(b.Name), b.Source, p.Source); p.Diff == "" {
		return p, refuse("the change leaves the flow as it is; if it needs none, say so under answer")
	}
	return d.complete(b, p)
}

func fileOf(name string) string { return "flows/" + name + ".yaml" }

// complete checks the flow of a proposal, and adds what follows from it. A refusal has all that is wrong.
func (d *Drafter) complete(b *brief, p client.Proposal) (client.Proposal, error) {
	file := fileOf(p.Name)
	_, err := d.Flows.Check(file, p.Source)
	faults, _ := errors.AsType[yamlfile.Faults](err)
	if err != nil && faults == nil {
		return p, err
	}
	root, _ := yamlfile.Parse(file, []byte(p.Source))
	oldRoot, _ := yamlfile.Parse(file, []byte(b.Source))
	now, before := elementsOf(root), elementsOf(oldRoot)
	problems := explain(faults, p.Source, root, now)

	if b.Document != nil {
		p.Grounding = new(ground(file, now, b.Document, false))
	}
	old := byName(before)
	for i, e := range now {
		switch was := old[e.elementName]; {
		case !e.changed(was):
		case b.Document != nil && p.Grounding.Quotes[i].Problem != "":
			problems = append(problems, p.Grounding.Quotes[i].Problem)
		case b.Document == nil && e.Get("source") != nil && e.differs(was, "source"):
			problems = append(problems, e.String()+" has a new source, but there is no document to quote; leave it out")
		}
	}
	if problems != nil {
		return p, refuse("the flow cannot be accepted:\n- %s", strings.Join(problems, "\n- "))
	}
	p.Summary, p.Revision = sentences(strings.TrimSpace(p.Summary), b.Note), b.Revision
	p.Warnings = d.warnings(before, now)
	return p, nil
}

// explain words faults for an agent, which has not seen the file: by their step, and the text of their line.
func explain(faults yamlfile.Faults, source string, root *node, elements []*element) (problems []string) {
	owners := map[int]string{} // by the line of each key
	for _, entry := range entriesOf(root) {
		owners[entry.Key.Line] = "the flow's " + entry.Key.Text
	}
	for _, e := range elements {
		for _, entry := range e.Entries {
			owners[entry.Key.Line] = e.String()
		}
	}
	lines := strings.Split(source, "\n")
	for _, fault := range faults[:min(len(faults), maxFaults)] {
		line := fault.Line
		for line > 1 && owners[line] == "" {
			line--
		}
		text := excerpt(lines[min(fault.Line, len(lines))-1])
		problems = append(problems, fmt.Sprintf("%s, at `%s`: %s", cmp.Or(owners[line], "the flow"), text, fault.Problem))
	}
	if len(faults) > maxFaults {
		problems = append(problems, fmt.Sprintf("and %d more faults", len(faults)-maxFaults))
	}
	return problems
}
