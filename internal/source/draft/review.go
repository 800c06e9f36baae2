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

	"github.com/aymanbagabas/go-udiff"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
)

// maxFaults is the largest number of faults that an agent is shown at once. Refused quotes are not limited.
const maxFaults = 30

// The JSON Schemas of the agent's answers. They omit steps, because the flow checker gives better messages.
const (
	draftAnswerSchema = `{"type": "object", "required": ["name", "summary", "flow"], "additionalProperties": false, "properties": {` +
		`"name": {"type": "string"}, "summary": {"type": "string"}, "flow": {"type": "object", "required": ["steps"]}}}`
	reviseAnswerSchema = `{"type": "object", "minProperties": 1, "additionalProperties": false, "properties": {` +
		`"answer": {"type": "string"}, "summary": {"type": "string"}, ` +
		`"replace": {"type": "object", "additionalProperties": {"type": "array"}}, "set": {"type": "object"}}}`
)

var answerSchemas = sync.OnceValue(func() map[string]*flow.Schema {
	schemas := map[string]*flow.Schema{}
	for source, text := range map[string]string{sourceDraft: draftAnswerSchema, sourceRevise: reviseAnswerSchema} {
		var err error
		if schemas[source], err = flow.NewSchema([]byte(text)); err != nil {
			panic(err)
		}
	}
	return schemas
})

// Review checks an agent's answer and returns a client.Proposal. The runner calls it at the end of the turn,
// and asks the agent again if the error is a refusal.
func (d *Drafter) Review(_ context.Context, r run.Run, text string) (any, error) {
	var t task
	if err := json.Unmarshal(r.Input, &t); err != nil {
		return nil, fmt.Errorf("read the request: %w", err)
	}
	if t.Matching {
		return d.draftByMatching(&t)
	}
	answer, err := parseAnswer(answerSchemas()[r.Origin.Source], text)
	if err != nil {
		return nil, refuse("the answer does not fit the schema: %v", err)
	}
	if r.Origin.Source == sourceRevise {
		return d.reviewChange(&t, answer)
	}
	return d.reviewFlow(&t, "agent", answer)
}

func refuse(format string, args ...any) error { return errs.Refuse(errs.ErrInvalid, format, args...) }

// parseAnswer finds the JSON in an answer and parses it as a YAML tree, which keeps the order of the keys.
func parseAnswer(schema *flow.Schema, text string) (*node, error) {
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

func (d *Drafter) reviewFlow(t *task, made string, answer *node) (p client.Proposal, err error) {
	root := normalize(answer.Get("flow"), flowNode)
	// The file name gives the flow its name.
	root.Entries = slices.DeleteFunc(root.Entries, func(e yamlfile.Entry) bool { return e.Key.Text == "name" })
	p = client.Proposal{Name: t.Name, Made: made, Summary: answer.TextOf("summary"), Source: yamlfile.Format(root)}
	if p.Name == "" {
		if p.Name, err = d.unusedName(answer.TextOf("name")); err != nil {
			return p, err
		}
	}
	return d.checkProposal(t, p)
}

func (d *Drafter) reviewChange(t *task, answer *node) (p client.Proposal, err error) {
	replace, set := answer.Get("replace"), answer.Get("set")
	reply := strings.TrimSpace(answer.TextOf("answer"))
	p = client.Proposal{Name: t.Name, Made: "agent"}
	if len(entriesOf(replace))+len(entriesOf(set)) == 0 {
		p.Answer = reply
		if reply == "" {
			return p, refuse("the answer has neither an answer nor a change; give answer, or summary with replace or set")
		}
		return p, nil
	}
	p.Summary = joinSentences(reply, answer.TextOf("summary"))
	if p.Source, err = applyRevision(t.Source, replace, set); err != nil {
		return p, refuse("the change cannot be made: %v", err)
	}
	p.Diff = unifiedDiff(draftPath(t.Name), t.Source, p.Source)
	if p.Diff == "" {
		return p, refuse("the change leaves the flow as it is; if it needs none, say so under answer")
	}
	return d.checkProposal(t, p)
}

// unifiedDiff returns the diff of two versions of a file, or "" if they are equal.
func unifiedDiff(file, before, after string) string {
	return udiff.Unified("a/"+file, "b/"+file, before, after)
}

func draftPath(name string) string { return "flows/" + name + ".yaml" }

// checkProposal checks a proposal's flow, and adds its quotes and warnings. A refusal lists every problem.
func (d *Drafter) checkProposal(t *task, p client.Proposal) (client.Proposal, error) {
	file := draftPath(p.Name)
	_, err := d.Flows.Check(file, p.Source)
	faults, _ := errors.AsType[yamlfile.Faults](err)
	if err != nil && faults == nil {
		return p, err
	}
	root, _ := yamlfile.Parse(file, []byte(p.Source))
	oldRoot, _ := yamlfile.Parse(file, []byte(t.Source))
	after, before := elementsOf(root), elementsOf(oldRoot)
	problems := describeFaults(faults, p.Source, root, after)

	if t.Document != nil {
		p.Grounding = new(findQuotes(file, after, t.Document, false))
	}
	old := byName(before)
	for i, e := range after {
		previous := old[e.elementName]
		switch {
		case !e.changed(previous):
		case t.Document != nil && p.Grounding.Quotes[i].Problem != "":
			problems = append(problems, p.Grounding.Quotes[i].Problem)
		case t.Document == nil && e.Get("source") != nil && e.differs(previous, "source"):
			problems = append(problems, e.String()+" has a new source, but there is no document to quote; leave it out")
		}
	}
	if problems != nil {
		return p, refuse("the flow cannot be accepted:\n- %s", strings.Join(problems, "\n- "))
	}
	p.Summary, p.Revision = joinSentences(strings.TrimSpace(p.Summary), t.Note), t.Revision
	p.Warnings = d.warnings(before, after)
	return p, nil
}

// describeFaults formats faults for an agent. The agent has not seen the generated file, so each message
// names the step and quotes the line, and gives no line number.
func describeFaults(faults yamlfile.Faults, source string, root *node, elements []*element) (problems []string) {
	owners := map[int]string{} // For the line of each key, the step or top-level key that it belongs to.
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
