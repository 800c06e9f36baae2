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

// A row is the unit of layout: a paragraph, a line of code, a row of a table.
type row struct {
	kind  kind
	style cells.Style
	// cut means that the next row is the rest of this line of code.
	cut  bool
	text string
	// lead goes before the first line, and hang before the others.
	lead, hang string
	lexer      lexer
	table      *table

	laid *layout
}

// A layout is a row's lines, and what they depend on.
type layout struct {
	ruler    cells.Ruler
	revision int
	lines    []cells.Line
}

func (r row) asHeading(level int) row {
	if r.style = cells.Bold; level <= 2 {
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
		if ruler.Measure(hang) > ruler.Width/2 { // the text matters more than its depth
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
