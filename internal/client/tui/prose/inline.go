package prose

import (
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/client/tui/cells"
	"errand/internal/text/markdown"
)

// opening goes before a text so that none of it, such as a cell that says "# of runs", is taken for a block.
const opening = ". "

var inlineStyles = [...]cells.Style{
	markdown.Bold: cells.Bold, markdown.Italic: cells.Italic, markdown.Strike: cells.Strike,
	markdown.Code: cells.Warn, markdown.Pre: cells.Warn, markdown.Link: cells.Underline | cells.Accent, markdown.Quote: cells.Plain,
}

// inline styles a paragraph's text. A link's address is shown after its label, so that none is hidden.
func inline(source string) (line cells.Line) {
	text, spans := markdown.Entities(opening + source)
	if len(spans) == 0 {
		return cells.Plain.Line(text[min(len(opening), len(text)):])
	}
	units := utf16.Encode([]rune(text))
	edges := []int{len(opening), len(units)}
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
		if line = append(line, style.Span(string(utf16.Decode(units[start:end])))); address != "" {
			line = append(line, cells.Muted.Span(" ("+address+")"))
		}
	}
	return line
}
