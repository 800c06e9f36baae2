package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

var embedLine = regexp.MustCompile(`^(?:!\[[^\]]*\]\(\s*<?((?:[^<>()]|\([^<>()]*\))+?)>?(?:\s+"[^"]*")?\s*\)|MEDIA:\s*(\S.*))$`)

// ReplaceEmbeds rewrites each line outside code that consists only of an image, or of "MEDIA:" and a path. It
// calls replace with the path or URL. If replace returns false, the line is not changed.
func ReplaceEmbeds(src string, replace func(target string) (line string, ok bool)) string {
	if !strings.Contains(src, "![") && !strings.Contains(src, "MEDIA:") {
		return src
	}
	var rewritten strings.Builder
	done := 0
	walk(parse(src).root, func(n ast.Node) bool {
		if n.Kind() != ast.KindParagraph && n.Kind() != ast.KindTextBlock {
			return n.Type() != ast.TypeInline
		}
		for i := range n.Lines().Len() {
			at := n.Lines().At(i)
			text := strings.TrimRight(src[at.Start:at.Stop], " \t\r\n")
			if found := embedLine.FindStringSubmatch(strings.TrimSpace(text)); found != nil {
				if line, ok := replace(found[1] + found[2]); ok {
					rewritten.WriteString(src[done:at.Start] + line)
					done = at.Start + len(text)
				}
			}
		}
		return false
	})
	return rewritten.String() + src[done:]
}
