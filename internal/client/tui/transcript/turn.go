package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/prose"
	"errand/internal/text/markdown"
)

// A Turn is a message and all that comes of it.
type Turn struct {
	// Run is as last heard of. It has no id until there is one.
	Run client.Run
	// After is the last event taken.
	After int64
	// Questions are the open ones, oldest first.
	Questions []*Question
	// Activity is what the run is doing, if more is known than that it runs.
	Activity string

	transcript *Transcript
	last       *node
	// said has the texts of the present attempt. answer is the one that is being written, if any.
	said    []*prose.Document
	answer  *prose.Document
	thought *fold
	plan    *fold
	tools   map[string]*tool
	steps   map[string]*step
}

// Append starts a turn at the end.
func (t *Transcript) Append(prompt string) *Turn { return t.begin(t.end.prev, prompt) }

// Prepend starts a turn before all others.
func (t *Transcript) Prepend(prompt string) *Turn { return t.begin(t.end, prompt) }

func (t *Transcript) begin(after *node, prompt string) *Turn {
	text := marked{(cells.Accent | cells.Bold).Span("❯"), prose.Verbatim(prompt, cells.Bold)}
	return &Turn{transcript: t, last: t.insert(after, text, true)}
}

// Prompt returns what a person typed, or would type, to start a run.
func Prompt(r client.Run) string {
	var input struct{ Text string }
	_ = json.Unmarshal(r.Input, &input) // any other input has no text
	return cmp.Or(r.Prompt, input.Text, "/run "+r.Flow)
}

func (u *Turn) add(p part) {
	_, folds := p.(*fold)
	_, afterFold := u.last.part.(*fold)
	u.last = u.transcript.insert(u.last, p, !folds || !afterFold)
}

// Attach shows the names of the prompt's files.
func (u *Turn) Attach(names []string) {
	if len(names) > 0 {
		u.last = u.transcript.insert(u.last, marked{cells.Muted.Span("+"), prose.Verbatim(strings.Join(names, ", "), cells.Muted)}, false)
	}
}

// Reply adds a finished text in Markdown.
func (u *Turn) Reply(text string) { u.add(prose.Markdown(text)) }

// Note adds a remark, beside the sign of a status.
func (u *Turn) Note(status, text string) {
	sign := Sign(status)
	u.add(marked{sign, prose.Verbatim(text, sign.Style)})
}

// Settle shows how the run has ended, or that it is interrupted. Its output replaces what was streamed.
func (u *Turn) Settle(r client.Run) {
	u.Run, u.Questions, u.Activity = r, nil, ""
	u.endTools()
	switch output := Output(r.Output); {
	case output != "" && len(u.said) > 0:
		if last := u.said[len(u.said)-1]; last.Source() != output {
			*last = prose.Document{}
			last.Append(output)
		}
	case output != "":
		u.Reply(output)
	case r.Status == "succeeded" && len(u.said) == 0:
		u.Note(r.Status, "Done.")
	}
	for _, text := range u.said {
		text.Close()
	}
	u.answer = nil
	switch r.Status {
	case "failed":
		u.Note(r.Status, "Failed: "+r.Error)
	case "cancelled":
		u.Note(r.Status, "Stopped.")
	case "interrupted":
		u.Note(r.Status, "Interrupted: "+r.Error+"\nCheck what was done, then /retry "+r.ID+" or /stop "+r.ID+".")
	}
}

// Output returns a run's output as Markdown: a string as it is, and the rest as a block of JSON.
func Output(output json.RawMessage) string {
	text, isText := plain(output)
	if isText {
		return text
	}
	fence, rest, _ := strings.Cut(markdown.CodeBlock(text), "\n")
	return fence + "json\n" + rest
}

func plain(output json.RawMessage) (text string, isText bool) {
	if len(output) == 0 || json.Unmarshal(output, &text) == nil {
		return text, true
	}
	var indented bytes.Buffer
	_ = json.Indent(&indented, output, "", "  ") // it came as JSON
	return indented.String(), false
}

// A Question is one that a run has put.
type Question struct {
	ID, Kind, Step string
	// Text has what is asked, and then what it would allow.
	Text *prose.Document

	fold *fold
}

func (u *Turn) closeQuestion(id, status string) {
	if i := slices.IndexFunc(u.Questions, func(q *Question) bool { return q.ID == id }); i >= 0 {
		u.Questions[i].fold.status, u.Questions[i].fold.detail = status, status
		u.Questions = slices.Delete(u.Questions, i, i+1)
	}
}
