package prose

import (
	"strings"

	"errand/internal/client/tui/cells"
)

type kind uint8

const (
	literal kind = iota
	paragraph
	rule
	codeStart
	code
	codeEnd
	tableRow
)

// A row is the unit of layout: a paragraph, a line of code, or a row of a table.
type row struct {
	kind  kind
	style cells.Style
	// split means that this line of code continues in the next row.
	cut  bool
	text string
	// firstPrefix is shown before the row's first screen line, and restPrefix before the others.
	lead, hang string
	lexer      lexer
	table      *table

	laid *layout
}

// A rowCache holds a row's screen lines, with the layout and table revision that they were made for.
type layout struct {
	ruler    cells.Ruler
	revision int
	lines    []cells.Line
}

func (r row) asHeading(level int) row {
	r.style = cells.Bold
	if level <= 2 {
		r.style |= cells.Accent
	}
	return r
}

func (r *row) lines(ruler cells.Ruler) []cells.Line {
	var revision int
	if r.table != nil {
		revision = r.table.revision
	}
	if r.laid == nil || r.laid.ruler != ruler || r.laid.revision != revision {
		lead, hang := r.lead, r.hang
		if ruler.Measure(hang) > ruler.Width/2 { // Drop deep indentation to leave room for the text.
			lead, hang = "", ""
		}
		lines := r.content(ruler.Less(ruler.Measure(hang)))
		r.laid = &layout{ruler, revision, cells.Hang(cells.Muted.Line(lead), cells.Muted.Line(hang), lines)}
	}
	return r.laid.lines
}

func (r *row) content(ruler cells.Ruler) []cells.Line {
	switch r.kind {
	case paragraph:
		return ruler.Wrap(inline(r.text).With(r.style))
	case rule:
		return []cells.Line{cells.Muted.Line(strings.Repeat("─", ruler.Width))}
	case codeStart:
		return []cells.Line{ruler.Fit(cells.Muted.Line("╭─ " + r.text))}
	case code:
		var line cells.Line
		lexer := r.lexer
		lexer.scan(r.text, func(span cells.Span) { line = append(line, span) })
		return cells.Hang(cells.Muted.Line("│ "), cells.Muted.Line("┆ "), ruler.Less(2).Wrap(line))
	case codeEnd:
		return []cells.Line{cells.Muted.Line("╰─")}
	case tableRow:
		return r.table.lines(r.text, r.style, ruler)
	}
	return ruler.Wrap(r.style.Line(r.text))
}
