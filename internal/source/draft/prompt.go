package draft

import (
	"cmp"
	"crypto/rand"
	_ "embed" // for the prompts
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"errand/internal/core/flow"
	"errand/internal/engine/flowrepo"
)

// maxCatalogueSize is the largest size of the list of published flows in a prompt, in bytes.
const maxCatalogueSize = 64 << 10

//go:embed prompt.md
var promptText string

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Delims("<%", "%>").Parse(promptText))
})

// prompt builds the agent's prompt from the template that is named after the run's source. If some published
// flows do not fit, it says so in the task's Note.
func (d *Drafter) prompt(source string, t *task, agents []Agent) (string, error) {
	flows, err := d.publishedFlows()
	if err != nil {
		return "", err
	}
	flows = slices.DeleteFunc(flows, func(e flowrepo.Entry) bool { return e.Flow.Name == t.Name })
	query := t.Request
	if t.Document != nil {
		query += "\n" + t.Document.Files[0].Text
	}
	shown := catalogue(flows, query)
	if len(shown) < len(flows) {
		t.Note = fmt.Sprintf("Of the %d published flows, the agent was shown the %d nearest to the request.", len(flows), len(shown))
	}
	var faults error
	if source == sourceRevise {
		_, faults = d.Flows.Check(draftPath(t.Name), t.Source)
	}
	var prompt strings.Builder
	err = prompts().ExecuteTemplate(&prompt, source, struct {
		Task            *task
		Goal, File      string
		Faults          error
		Agents          []Agent
		Channels, Flows []string
		// Fence marks the start and end of untrusted text. It is random, so that text cannot forge it.
		Fence, Schema string
	}{
		Task: t, Goal: t.goal(), File: draftPath(t.Name), Faults: faults,
		Agents:   slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return a.Problem != "" || a.Name == "echo" }),
		Channels: d.Channels(), Flows: shown,
		Fence: "FENCE-" + rand.Text()[:16], Schema: string(answerSchemas()[source].JSON),
	})
	return prompt.String(), err
}

// catalogue returns one line for each flow, with the flows most similar to text first. It leaves out the
// flows that do not fit in maxCatalogueSize.
func catalogue(flows []flowrepo.Entry, text string) (lines []string) {
	similarities, order := newFlowIndex(flows).compare(text), make([]int, len(flows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(similarities[j].score, similarities[i].score) })
	remaining := maxCatalogueSize
	for _, i := range order {
		f := flows[i].Flow
		line := fmt.Sprintf("%s: %q", f.Name, f.Description) + labelledSchema("; takes ", f.Inputs) + labelledSchema("; gives ", flows[i].OutputSchema())
		if len(line) < remaining {
			lines, remaining = append(lines, line), remaining-len(line)-1
		}
	}
	return lines
}

func labelledSchema(label string, schema *flow.Schema) string {
	if schema == nil {
		return ""
	}
	return label + string(schema.JSON)
}
