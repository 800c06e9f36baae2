package wecomtest

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"

	"errand/internal/channel/channeltest"
)

var (
	invisible = strings.NewReplacer("\n\u200b", "", "\u200b", "", "\u2060", "")
	clientTag = regexp.MustCompile(`(?i)</?(think|font)\b|<@[^>\s]*`)
)

// display returns what WeCom's client shows for Markdown.
func display(markdown string, open bool) channeltest.Frame {
	frame := channeltest.Frame{Text: invisible.Replace(markdown), Open: open}
	if clientTag.MatchString(markdown) {
		frame.Triggered = clientTag.FindAllString(withoutCode(markdown), -1)
	}
	return frame
}

func withoutCode(markdown string) string {
	source := []byte(markdown)
	blank := func(s text.Segment) { copy(source[s.Start:s.Stop], strings.Repeat(" ", s.Stop-s.Start)) }
	document := goldmark.DefaultParser().Parse(text.NewReader([]byte(markdown)))
	_ = ast.Walk(document, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.FencedCodeBlock:
			for i := range node.Lines().Len() {
				blank(node.Lines().At(i))
			}
		case *ast.Text:
			if node.Parent().Kind() == ast.KindCodeSpan {
				blank(node.Segment)
			}
		}
		return ast.WalkContinue, nil
	})
	return string(source)
}
