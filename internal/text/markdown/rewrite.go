package markdown

import (
	"bytes"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// ImagesAsLinks replaces each image in src with a link to the image. It is for platforms that show only
// images that they host.
func ImagesAsLinks(src string) string {
	const opening = "!["
	if !strings.Contains(src, opening) {
		return src
	}
	var out strings.Builder
	done := 0
	walk(parse(src).root, func(n ast.Node) bool {
		if at := n.Pos(); n.Kind() == ast.KindImage && at >= done && strings.HasPrefix(src[at:], opening) {
			// The zero-width space separates the link from a preceding "!". The icon ensures that the label
			// is not empty.
			out.WriteString(src[done:at] + ZeroWidthSpace + "[🖼 ")
			done = at + len(opening)
		}
		return true
	})
	return out.String() + src[done:]
}

// CountTables returns how many tables a renderer may find in src, including malformed tables.
func CountTables(src string) (count int) {
	if !strings.Contains(src, "-") || !strings.ContainsAny(src, "|:") {
		return 0
	}
	d := parse(src)
	walk(d.root, func(n ast.Node) bool {
		switch n.Kind() {
		case ast.KindList, ast.KindListItem, ast.KindBlockquote:
			return true
		case extast.KindTable:
			count++
		case ast.KindParagraph, ast.KindTextBlock:
			if d.hasTableRule(n) {
				count++
			}
		}
		return false
	})
	return count
}

func (d *document) hasTableRule(paragraph ast.Node) bool {
	lines := paragraph.Lines()
	for i := 1; i < lines.Len(); i++ {
		if isTableRule(bytes.TrimSpace(d.bytes[lines.At(i).Start:lines.At(i).Stop])) {
			return true
		}
	}
	return false
}

// MarkLineBreaks puts mark at the end of each line that is not the last of its paragraph. It is for platforms that
// would join those lines.
func MarkLineBreaks(src, mark string) string {
	if !strings.Contains(src, "\n") {
		return src
	}
	var out strings.Builder
	done := 0
	walk(parse(src).root, func(n ast.Node) bool {
		if text, ok := n.(*ast.Text); ok && text.SoftLineBreak() && text.Segment.Stop >= done {
			out.WriteString(src[done:text.Segment.Stop] + mark)
			done = text.Segment.Stop
		}
		return n.Kind() != ast.KindCodeSpan
	})
	return out.String() + src[done:]
}
