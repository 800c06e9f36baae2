package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/mdview"
	"errand/internal/core/trace"
	"errand/internal/text/markdown"
)

// A Turn shows one message and the run that it started.
type Turn struct {
	// Run is the run's last known state. Its ID is empty until the server has started the run.
	Run client.Run
	// LastSeq is the sequence number of the last event that was applied.
	LastSeq int64
	// Questions holds the open questions, oldest first.
	Questions []*Question
	// Activity describes what the run is doing. It is empty if that is unknown.
	Activity string

	transcript *Transcript
	last       *node
	// attemptTexts holds the agent's texts in the current attempt. answer is the text that is being streamed,
	// or nil.
	attemptTexts []*mdview.Document
	answer       *mdview.Document
	thought      *fold
	plan         *fold
	tools        map[string]*tool
	steps        map[string]*step
}

// Append adds a turn after all other turns.
func (t *Transcript) Append(prompt string) *Turn { return t.insertTurn(t.sentinel.prev, prompt) }

// Prepend adds a turn before all other turns.
func (t *Transcript) Prepend(prompt string) *Turn { return t.insertTurn(t.sentinel, prompt) }

func (t *Transcript) insertTurn(after *node, prompt string) *Turn {
	text := markedText{(cells.Accent | cells.Bold).Span("❯"), mdview.Verbatim(prompt, cells.Bold)}
	return &Turn{transcript: t, last: t.insert(after, text, true), tools: map[string]*tool{}, steps: map[string]*step{}}
}

// Prompt returns the text that a person typed, or would type, to start a run.
func Prompt(r client.Run) string {
	var input struct{ Text string }
	_ = json.Unmarshal(r.Input, &input) // Other kinds of input have no text.
	return cmp.Or(r.Prompt, input.Text, "/run "+r.Flow)
}

func (turn *Turn) add(b block) {
	_, isFold := b.(*fold)
	_, afterFold := turn.last.block.(*fold)
	turn.last = turn.transcript.insert(turn.last, b, !isFold || !afterFold)
}

// AddFiles shows the names of the prompt's attachments.
func (turn *Turn) AddFiles(names []string) {
	if len(names) > 0 {
		turn.last = turn.transcript.insert(turn.last, markedText{cells.Muted.Span("+"), mdview.Verbatim(strings.Join(names, ", "), cells.Muted)}, false)
	}
}

// AddReply adds a complete Markdown text.
func (turn *Turn) AddReply(text string) { turn.add(mdview.Markdown(text)) }

// AddNote adds a remark with the symbol of a status.
func (turn *Turn) AddNote(status, text string) {
	symbol := StatusSymbol(status)
	turn.add(markedText{symbol, mdview.Verbatim(text, symbol.Style)})
}

// Finish shows how the run ended, or that it is interrupted. The run's output replaces the streamed answer.
func (turn *Turn) Finish(r client.Run) {
	turn.Run, turn.Questions, turn.Activity = r, nil, ""
	turn.endTools()
	switch output := outputMarkdown(r.Output); {
	case output != "" && len(turn.attemptTexts) > 0:
		if last := turn.attemptTexts[len(turn.attemptTexts)-1]; !strings.HasSuffix(output, last.Source()) {
			*last = mdview.Document{}
			last.Append(output)
		}
	case output != "":
		turn.AddReply(output)
	case r.Status == "succeeded" && len(turn.attemptTexts) == 0:
		turn.AddNote(r.Status, "Done.")
	}
	for _, text := range turn.attemptTexts {
		text.Close()
	}
	turn.answer = nil
	switch r.Status {
	case "failed":
		turn.AddNote(r.Status, "Failed: "+r.Error)
	case "cancelled":
		turn.AddNote(r.Status, "Stopped.")
	case "interrupted":
		turn.AddNote(r.Status, "Interrupted: "+r.Error+"\nCheck what was done, then /retry "+r.ID+" or /stop "+r.ID+".")
	}
}

// outputMarkdown returns a run's output as Markdown. A string is unchanged, and other values become a JSON
// code block.
func outputMarkdown(output json.RawMessage) string {
	text := client.OutputText(output)
	if text == "" || output[0] == '"' {
		return text
	}
	return markdown.CodeBlockIn("json", text)
}

// A Question is an open question of a run.
type Question struct {
	ID, Kind, Step string
	// Text holds the question, followed by the details of what would be allowed.
	Text *mdview.Document

	// HasChoices means that Text ends with numbered choices. Multiple allows several of them.
	HasChoices, Multiple bool

	fold *fold
}

func (turn *Turn) closeQuestion(e trace.Event) {
	if i := slices.IndexFunc(turn.Questions, func(q *Question) bool { return q.ID == e.ID }); i >= 0 {
		closed := turn.Questions[i].fold
		closed.status, closed.detail, closed.preview = e.Status, e.Status, cells.Preview(e.Result)
		if e.By != "" {
			closed.detail += " by " + cells.Preview(e.By)
		}
		turn.Questions = slices.Delete(turn.Questions, i, i+1)
	}
}
