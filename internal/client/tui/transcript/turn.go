package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/prose"
	"errand/internal/text/markdown"
)

// A Turn shows one message and the run that it started.
type Turn struct {
	// Run is the run's last known state. Its ID is empty until the server has started the run.
	Run client.Run
	// LastSeq is the sequence number of the last event that was applied.
	After int64
	// Questions holds the open questions, oldest first.
	Questions []*Question
	// Activity describes what the run is doing. It is empty if that is unknown.
	Activity string

	transcript *Transcript
	last       *node
	// attemptTexts holds the agent's texts in the current attempt. answer is the text that is being streamed,
	// or nil.
	said    []*prose.Document
	answer  *prose.Document
	thought *fold
	plan    *fold
	tools   map[string]*tool
	steps   map[string]*step
}

// Append adds a turn after all other turns.
func (t *Transcript) Append(prompt string) *Turn { return t.begin(t.end.prev, prompt) }

// Prepend adds a turn before all other turns.
func (t *Transcript) Prepend(prompt string) *Turn { return t.begin(t.end, prompt) }

func (t *Transcript) begin(after *node, prompt string) *Turn {
	text := marked{(cells.Accent | cells.Bold).Span("❯"), prose.Verbatim(prompt, cells.Bold)}
	return &Turn{transcript: t, last: t.insert(after, text, true)}
}

// Prompt returns the text that a person typed, or would type, to start a run.
func Prompt(r client.Run) string {
	var input struct{ Text string }
	_ = json.Unmarshal(r.Input, &input) // Other kinds of input have no text.
	return cmp.Or(r.Prompt, input.Text, "/run "+r.Flow)
}

func (u *Turn) add(p part) {
	_, folds := p.(*fold)
	_, afterFold := u.last.part.(*fold)
	u.last = u.transcript.insert(u.last, p, !folds || !afterFold)
}

// AddFiles shows the names of the prompt's attachments.
func (u *Turn) Attach(names []string) {
	if len(names) > 0 {
		u.last = u.transcript.insert(u.last, marked{cells.Muted.Span("+"), prose.Verbatim(strings.Join(names, ", "), cells.Muted)}, false)
	}
}

// AddReply adds a complete Markdown text.
func (u *Turn) Reply(text string) { u.add(prose.Markdown(text)) }

// AddNote adds a remark with the symbol of a status.
func (u *Turn) Note(status, text string) {
	sign := Sign(status)
	u.add(marked{sign, prose.Verbatim(text, sign.Style)})
}

// Finish shows how the run ended, or that it is interrupted. The run's output replaces the streamed answer.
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

// outputMarkdown returns a run's output as Markdown. A string is unchanged, and other values become a JSON
// code block.
func Output(output json.RawMessage) string {
	text := client.OutputText(output)
	if text == "" || output[0] == '"' {
		return text
	}
	fence, rest, _ := strings.Cut(markdown.CodeBlock(text), "\n")
	return fence + "json\n" + rest
}

// A Question is an open question of a run.
type Question struct {
	ID, Kind, Step string
	// Text holds the question, followed by the details of what would be allowed.
	Text *prose.Document

	fold *fold
}

func (u *Turn) closeQuestion(id, status string) {
	if i := slices.IndexFunc(u.Questions, func(q *Question) bool { return q.ID == id }); i >= 0 {
		u.Questions[i].fold.status, u.Questions[i].fold.detail = status, status
		u.Questions = slices.Delete(u.Questions, i, i+1)
	}
}
