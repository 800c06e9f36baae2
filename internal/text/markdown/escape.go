package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// EscapeTags puts a zero-width space after every "<" outside code, so that a platform cannot read the text as
// a tag or a mention. The result looks the same as src. Code is not changed, and an open fence is closed.
//
// In a document with a malformed table or extreme nesting, inline code is escaped too, because renderers
// disagree there about which text is code.
func EscapeTags(src string) string {
	if !strings.Contains(src, "<") && !strings.Contains(src, "```") && !strings.Contains(src, "~~~") {
		return src
	}
	return parse(src).escapeTags()
}

// tagEscaper does not add a second zero-width space to text that is already escaped.
var tagEscaper = strings.NewReplacer("<"+ZeroWidthSpace, "<"+ZeroWidthSpace, "<", "<"+ZeroWidthSpace)

func (d *document) escapeTags() string {
	escaped := d.mapOutsideCode(tagEscaper.Replace)
	for block, f := range d.fences {
		if !f.closed && f.end == len(d.src) {
			_, indent := d.containerPrefixes(block)
			return strings.TrimSuffix(escaped, "\n") + "\n" + indent + f.marker
		}
	}
	return escaped
}

// MapOutsideCode applies edit to each piece of src that is not code. It finds code as EscapeTags does.
func MapOutsideCode(src string, edit func(string) string) string {
	return parse(src).mapOutsideCode(edit)
}

func (d *document) mapOutsideCode(edit func(string) string) string {
	var out strings.Builder
	out.Grow(len(d.src) + len(d.src)/16)
	done := 0
	walk(d.root, func(n ast.Node) bool {
		var start, end int
		switch kind := n.Kind(); {
		case (kind == ast.KindCodeBlock || kind == ast.KindFencedCodeBlock) && n.Lines().Len() > 0:
			start, end = n.Lines().At(0).Start, n.Lines().At(n.Lines().Len()-1).Stop
		case kind == ast.KindCodeSpan && !d.ambiguous && n.HasChildren():
			start, end = n.FirstChild().(*ast.Text).Segment.Start, n.LastChild().(*ast.Text).Segment.Stop
		}
		if start >= done && end > start {
			out.WriteString(edit(d.src[done:start]))
			out.WriteString(d.src[start:end])
			done = end
		}
		return true
	})
	out.WriteString(edit(d.src[done:]))
	return out.String()
}

// ShowAll turns off the links and link definitions of a text that a person must read in full, because a renderer
// hides their targets. They stay as they were typed.
func ShowAll(src string) string {
	if !strings.Contains(src, "](") && !strings.Contains(src, "]:") {
		return src
	}
	return MapOutsideCode(src, strings.NewReplacer("](", "]"+ZeroWidthSpace+"(", "]:", "]"+ZeroWidthSpace+":").Replace)
}
