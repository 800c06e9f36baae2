package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
)

// EscapeTags returns Markdown that looks like src but in which, outside code, nothing
// can be read as a tag or a mention: a zero-width space follows every "<". Code
// is left byte for byte, and an open fence is closed.
//
// Inline code is treated as text in a document with a malformed table or absurd
// nesting, where renderers disagree about what is code.
func EscapeTags(src string) string {
	if !strings.Contains(src, "<") && !strings.Contains(src, "```") && !strings.Contains(src, "~~~") {
		return src
	}
	return parse(src).inert()
}

func (d *document) inert() string {
	var out strings.Builder
	out.Grow(len(d.src) + len(d.src)/16)
	done, closing := 0, ""
	keep := func(start, end int) {
		if start >= done && end > start {
			defuse(&out, d.src[done:start])
			out.WriteString(d.src[start:end])
			done = end
		}
	}
	walk(d.root, func(n ast.Node) bool {
		switch n.Kind() {
		case ast.KindCodeBlock, ast.KindFencedCodeBlock:
			if lines := n.Lines(); lines.Len() > 0 {
				keep(lines.At(0).Start, lines.At(lines.Len()-1).Stop)
			}
			if f := d.fences[n]; f != nil && !f.closed && f.end == len(d.src) {
				_, indent := d.containers(n)
				closing = indent + f.marker
			}
		case ast.KindCodeSpan:
			if !d.strained && n.HasChildren() {
				keep(n.FirstChild().(*ast.Text).Segment.Start, n.LastChild().(*ast.Text).Segment.Stop)
			}
		}
		return true
	})
	defuse(&out, d.src[done:])
	if closing != "" && !strings.HasSuffix(d.src, "\n") {
		out.WriteByte('\n')
	}
	out.WriteString(closing)
	return out.String()
}

func defuse(out *strings.Builder, text string) {
	for {
		before, after, found := strings.Cut(text, "<")
		out.WriteString(before)
		if !found {
			return
		}
		out.WriteString("<" + zeroWidthSpace)
		text = strings.TrimPrefix(after, zeroWidthSpace)
	}
}
