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

// maxCatalogue is how much of a prompt may describe the published flows, in bytes.
const maxCatalogue = 64 << 10

//go:embed prompt.md
var promptText string

var prompts = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Delims("<%", "%>").Parse(promptText))
})

// prompt returns all that the agent is told, by the template of a run's source. It notes in the brief
// what had to be left out.
func (d *Drafter) prompt(source string, b *brief, agents []Agent) (string, error) {
	flows, err := d.published()
	if err != nil {
		return "", err
	}
	flows = slices.DeleteFunc(flows, func(e flowrepo.Entry) bool { return e.Flow.Name == b.Name })
	about := b.Words
	if b.Document != nil {
		about += "\n" + b.Document.Files[0].Text
	}
	shown := catalogue(flows, about)
	if len(shown) < len(flows) {
		b.Note = fmt.Sprintf("Of the %d published flows, the agent was shown the %d nearest to the request.", len(flows), len(shown))
	}
	var faults error
	if source == revising {
		_, faults = d.Flows.Check(fileOf(b.Name), b.Source)
	}
	var prompt strings.Builder
	err = prompts().ExecuteTemplate(&prompt, source, struct {
		Brief           *brief
		Goal, File      string
		Faults          error
		Agents          []Agent
		Channels, Flows []string
		// Fence encloses what other people wrote. They cannot know it, and so cannot close it.
		Fence, Schema string
	}{
		Brief: b, Goal: b.goal(), File: fileOf(b.Name), Faults: faults,
		Agents:   slices.DeleteFunc(slices.Clone(agents), func(a Agent) bool { return a.Problem != "" || a.Name == "echo" }),
		Channels: d.Channels(), Flows: shown,
		Fence: "FENCE-" + rand.Text()[:16], Schema: string(answerSchemas()[source].JSON),
	})
	return prompt.String(), err
}

// catalogue describes flows, a line for each: those most like a text first, and as many as there is room for.
func catalogue(flows []flowrepo.Entry, text string) (lines []string) {
	likes, order := newIndex(flows).compare(text), make([]int, len(flows))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(likes[j].score, likes[i].score) })
	room := maxCatalogue
	for _, i := range order {
		f := flows[i].Flow
		line := fmt.Sprintf("%s: %q", f.Name, f.Description) + schemaAfter("; takes ", f.Inputs) + schemaAfter("; gives ", flows[i].OutputSchema())
		if len(line) < room {
			lines, room = append(lines, line), room-len(line)-1
		}
	}
	return lines
}

func schemaAfter(words string, schema *flow.Schema) string {
	if schema == nil {
		return ""
	}
	return words + string(schema.JSON)
}
