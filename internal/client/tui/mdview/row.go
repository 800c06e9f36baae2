package mdview

import (
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/client/tui/cells"
	"errand/internal/text/markdown"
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
	layout   cells.Layout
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

func (r *row) lines(layout cells.Layout) []cells.Line {
	var revision int
	if r.table != nil {
		revision = r.table.revision
	}
	if r.cache == nil || r.cache.layout != layout || r.cache.revision != revision {
		firstPrefix, restPrefix := r.firstPrefix, r.restPrefix
		if layout.Measure(restPrefix) > layout.Width/2 { // Drop deep indentation to leave room for the text.
			firstPrefix, restPrefix = "", ""
		}
		lines := r.content(layout.Narrow(layout.Measure(restPrefix)))
		r.cache = &rowCache{layout, revision, cells.Prefix(cells.Muted.Line(firstPrefix), cells.Muted.Line(restPrefix), lines)}
	}
	return r.cache.lines
}

func (r *row) content(layout cells.Layout) []cells.Line {
	switch r.kind {
	case paragraph:
		return layout.Wrap(renderInline(r.text).WithStyle(r.style))
	case rule:
		return []cells.Line{cells.Muted.Line(strings.Repeat("─", layout.Width))}
	case codeStart:
		return []cells.Line{layout.Truncate(cells.Muted.Line("╭─ " + r.text))}
	case code:
		var line cells.Line
		lexer := r.lexer
		lexer.scan(r.text, func(span cells.Span) { line = append(line, span) })
		return cells.Prefix(cells.Muted.Line("│ "), cells.Muted.Line("┆ "), layout.Narrow(2).Wrap(line))
	case codeEnd:
		return []cells.Line{cells.Muted.Line("╰─")}
	case tableRow:
		return r.table.lines(r.text, r.style, layout)
	}
	return layout.Wrap(r.style.Line(r.text))
}

// inlinePrefix is added before inline text, so that a text such as the table cell "# of runs" is not parsed
// as a block.
const inlinePrefix = ". "

var inlineStyles = [...]cells.Style{
	markdown.Bold: cells.Bold, markdown.Italic: cells.Italic, markdown.Strike: cells.Strike,
	markdown.Code: cells.Warning, markdown.Pre: cells.Warning, markdown.Link: cells.Underline | cells.Accent, markdown.Quote: cells.Plain,
}

// renderInline styles a paragraph's text. A link's URL is shown after its label, so that no URL is hidden.
func renderInline(source string) (line cells.Line) {
	text, spans := markdown.Entities(inlinePrefix + markdown.FormulasAsCode(source))
	if len(spans) == 0 {
		return cells.Plain.Line(text[min(len(inlinePrefix), len(text)):])
	}
	units := utf16.Encode([]rune(text))
	edges := []int{len(inlinePrefix), len(units)}
	for _, span := range spans {
		edges = append(edges, span.Start, span.End)
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i, end := range edges[1:] {
		start, style, address := edges[i], cells.Plain, ""
		for _, span := range spans {
			if span.Start <= start && end <= span.End {
				style |= inlineStyles[span.Style]
			}
			if span.End == end && span.URL != "" && strings.TrimPrefix(span.URL, "mailto:") != string(utf16.Decode(units[span.Start:end])) {
				address = span.URL
			}
		}
		line = append(line, style.Span(string(utf16.Decode(units[start:end]))))
		if address != "" {
			line = append(line, cells.Muted.Span(" ("+address+")"))
		}
	}
	return line
}
