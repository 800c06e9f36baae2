package mdview

import (
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/client/tui/cells"
	"errand/internal/text/markdown"
)

// inlinePrefix is added before inline text, so that a text such as the table cell "# of runs" is not parsed
// as a block.
const inlinePrefix = ". "

var inlineStyles = [...]cells.Style{
	markdown.Bold: cells.Bold, markdown.Italic: cells.Italic, markdown.Strike: cells.Strike,
	markdown.Code: cells.Warning, markdown.Pre: cells.Warning, markdown.Link: cells.Underline | cells.Accent, markdown.Quote: cells.Plain,
}

// renderInline styles a paragraph's text. A link's URL is shown after its label, so that no URL is hidden.
func renderInline(source string) (line cells.Line) {
	text, spans := markdown.Entities(inlinePrefix + source)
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
