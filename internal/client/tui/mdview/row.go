package mdview

import (
	"strings"

	"errand/internal/client/tui/cells"
)

type rowKind uint8

const (
	literal rowKind = iota
	paragraph
	rule
	codeStart
	code
	codeEnd
	tableRow
)

// A row is the unit of layout: a paragraph, a line of code, or a row of a table.
type row struct {
	kind  rowKind
	style cells.Style
	// split means that this line of code continues in the next row.
	split bool
	text  string
	// firstPrefix is shown before the row's first screen line, and restPrefix before the others.
	firstPrefix, restPrefix string
	lexer                   lexer
	table                   *table

	cache *rowCache
}

// A rowCache holds a row's screen lines, with the layout and table revision that they were made for.
type rowCache struct {
	ruler    cells.Layout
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

func (r *row) lines(ruler cells.Layout) []cells.Line {
	var revision int
	if r.table != nil {
		revision = r.table.revision
	}
	if r.cache == nil || r.cache.ruler != ruler || r.cache.revision != revision {
		firstPrefix, restPrefix := r.firstPrefix, r.restPrefix
		if ruler.Measure(restPrefix) > ruler.Width/2 { // Drop deep indentation to leave room for the text.
			firstPrefix, restPrefix = "", ""
		}
		lines := r.content(ruler.Narrow(ruler.Measure(restPrefix)))
		r.cache = &rowCache{ruler, revision, cells.Prefix(cells.Muted.Line(firstPrefix), cells.Muted.Line(restPrefix), lines)}
	}
	return r.cache.lines
}

func (r *row) content(ruler cells.Layout) []cells.Line {
	switch r.kind {
	case paragraph:
		return ruler.Wrap(renderInline(r.text).WithStyle(r.style))
	case rule:
		return []cells.Line{cells.Muted.Line(strings.Repeat("─", ruler.Width))}
	case codeStart:
		return []cells.Line{ruler.Truncate(cells.Muted.Line("╭─ " + r.text))}
	case code:
		var line cells.Line
		lexer := r.lexer
		lexer.scan(r.text, func(span cells.Span) { line = append(line, span) })
		return cells.Prefix(cells.Muted.Line("│ "), cells.Muted.Line("┆ "), ruler.Narrow(2).Wrap(line))
	case codeEnd:
		return []cells.Line{cells.Muted.Line("╰─")}
	case tableRow:
		return r.table.lines(r.text, r.style, ruler)
	}
	return ruler.Wrap(r.style.Line(r.text))
}
