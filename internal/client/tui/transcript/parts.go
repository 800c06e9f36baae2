package transcript

import (
	"strings"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/prose"
)

// A markedText is a text with a symbol before it, such as a prompt or an error.
type marked struct {
	sign cells.Span
	*prose.Document
}

func (m marked) Row(i int, ruler cells.Ruler) []cells.Line {
	margin := cells.Line{cells.Spaces(2)}
	lead := margin
	if i == 0 {
		lead = cells.Line{m.sign, cells.Spaces(1)}
	}
	return cells.Hang(lead, margin, m.Document.Row(i, ruler.Less(2)))
}

// A fold is one line that can be expanded: a tool call, a thought, a plan, a question or a step.
type fold struct {
	status, title, detail string
	// preview is shown instead of the body while the fold is closed.
	preview string
	body    *prose.Document
	open    bool
}

func newFold(status, title string) *fold {
	return &fold{status: status, title: cells.Gist(title), body: prose.Verbatim("", cells.Muted)}
}

// setBody replaces the body with the non-empty texts, each on its own lines.
func (f *fold) setBody(texts ...string) {
	f.body = prose.Verbatim("", cells.Muted)
	for _, text := range texts {
		f.addLine(text)
	}
}

// addLine appends a text to the body on a new line. It ignores an empty text.
func (f *fold) addLine(text string) {
	if text != "" {
		f.body.Close()
		f.body.Append(text)
		f.body.Close()
	}
}

func (f *fold) Len() int {
	if f.open {
		return 1 + f.body.Len()
	}
	return 1
}

func (f *fold) Row(i int, ruler cells.Ruler) []cells.Line {
	if i > 0 {
		margin := cells.Line{cells.Spaces(4)}
		return cells.Hang(margin, margin, f.body.Row(i-1, ruler.Less(4)))
	}
	handle, about := "▸ ", strings.TrimSpace(f.detail+"  "+f.preview)
	if f.body.Len() == 0 {
		handle = "  "
	} else if f.open {
		handle, about = "▾ ", f.detail
	}
	return []cells.Line{ruler.Fit(cells.Line{cells.Muted.Span(handle), Sign(f.status), cells.Plain.Span(" " + f.title), cells.Muted.Span("  " + about)})}
}

// StatusSymbol returns the symbol for the status of a run, a step, a tool call or a question.
func Sign(status string) cells.Span {
	switch status {
	case "running", "retrying":
		return cells.Accent.Span("●")
	case "waiting":
		return cells.Warn.Span("?")
	case "succeeded", "allowed", "answered":
		return cells.Good.Span("✓")
	case "failed", "denied":
		return cells.Bad.Span("✗")
	case "interrupted":
		return cells.Warn.Span("!")
	}
	return cells.Muted.Span("·")
}
