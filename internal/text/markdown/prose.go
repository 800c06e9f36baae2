package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// MapOutsideCode returns src with edit applied to each stretch that Inert would not take for code.
func MapOutsideCode(src string, edit func(string) string) string {
	var out strings.Builder
	d, done := parse(src), 0
	walk(d.root, func(n ast.Node) bool {
		var start, end int
		switch kind := n.Kind(); {
		case (kind == ast.KindCodeBlock || kind == ast.KindFencedCodeBlock) && n.Lines().Len() > 0:
			start, end = n.Lines().At(0).Start, n.Lines().At(n.Lines().Len()-1).Stop
		case kind == ast.KindCodeSpan && !d.strained && n.HasChildren():
			start, end = n.FirstChild().(*ast.Text).Segment.Start, n.LastChild().(*ast.Text).Segment.Stop
		}
		if start >= done && end > start {
			out.WriteString(edit(src[done:start]) + src[start:end])
			done = end
		}
		return true
	})
	return out.String() + edit(src[done:])
}
