package transcript

import (
	"strings"

	"errand/internal/client/tui/cells"
	"errand/internal/client/tui/mdview"
)

// A markedText is a text with a symbol before it, such as a prompt or an error.
type markedText struct {
	symbol cells.Span
	*mdview.Document
}

func (m markedText) Row(i int, layout cells.Layout) []cells.Line {
	margin := cells.Line{cells.Spaces(2)}
	first := margin
	if i == 0 {
		first = cells.Line{m.symbol, cells.Spaces(1)}
	}
	return cells.Prefix(first, margin, m.Document.Row(i, layout.Narrow(2)))
}

// A fold is one line that can be expanded: a tool call, a thought, a plan, a question or a step.
type fold struct {
	status, title, detail string
	// preview is shown instead of the body while the fold is closed.
	preview string
	body    *mdview.Document
	open    bool
	// nextBody, if set, returns a text that replaces the body. It is called only when the body is needed.
	nextBody func() string
}

func newFold(status, title string) *fold {
	return &fold{status: status, title: cells.Preview(title), body: mdview.Verbatim("", cells.Muted)}
}

// setBody replaces the body with the non-empty texts, each on its own lines.
func (f *fold) setBody(texts ...string) {
	f.body, f.nextBody = mdview.Verbatim("", cells.Muted), nil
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
		if f.nextBody != nil {
			f.setBody(f.nextBody())
		}
		return 1 + f.body.Len()
	}
	return 1
}

func (f *fold) Row(i int, layout cells.Layout) []cells.Line {
	if i > 0 {
		margin := cells.Line{cells.Spaces(4)}
		return cells.Prefix(margin, margin, f.body.Row(i-1, layout.Narrow(4)))
	}
	arrow, summary := "▸ ", strings.TrimSpace(f.detail+"  "+f.preview)
	if f.body.Len() == 0 && f.nextBody == nil {
		arrow = "  "
	} else if f.open {
		arrow, summary = "▾ ", f.detail
	}
	return []cells.Line{layout.Truncate(cells.Line{cells.Muted.Span(arrow), StatusSymbol(f.status), cells.Plain.Span(" " + f.title), cells.Muted.Span("  " + summary)})}
}

// StatusSymbol returns the symbol for the status of a run, a step, a tool call or a question.
func StatusSymbol(status string) cells.Span {
	switch status {
	case "running", "retrying":
		return cells.Accent.Span("●")
	case "waiting":
		return cells.Warning.Span("?")
	case "succeeded", "allowed", "answered":
		return cells.Success.Span("✓")
	case "failed", "denied":
		return cells.Error.Span("✗")
	case "interrupted":
		return cells.Warning.Span("!")
	}
	return cells.Muted.Span("·")
}
