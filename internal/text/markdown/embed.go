package markdown

import (
	"path"
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"
)

const linkTarget = `\[[^\]]*\]\(\s*<?((?:[^<>()]|\([^<>()]*\))+?)>?(?:\s+"[^"]*")?\s*\)`

var (
	imageLine = regexp.MustCompile(`^[*_]*!` + linkTarget + `[*_]*$`)
	linkOnly  = regexp.MustCompile(`^!?` + linkTarget + `$`)
	// mediaLine matches the text before the marker, the marks that open around it, and the rest.
	mediaLine = regexp.MustCompile("^(|.*?[\\s:：。，])([*_`\\[]*)MEDIA([*_`]*) ?[:：](.+)$")
)

// ReplaceEmbeds rewrites each file that src embeds outside code: an image on a line of its own, or "MEDIA:" and a
// path at the end of a line. It calls replace with the path or URL. If replace returns false, nothing is changed.
func ReplaceEmbeds(src string, replace func(target string) (text string, ok bool)) string {
	if !strings.Contains(src, "![") && !strings.Contains(src, "MEDIA") {
		return src
	}
	var rewritten strings.Builder
	done := 0
	walk(parse(src).root, func(n ast.Node) bool {
		if n.Kind() != ast.KindParagraph && n.Kind() != ast.KindTextBlock && n.Kind() != ast.KindHeading {
			return n.Type() != ast.TypeInline
		}
		for i := range n.Lines().Len() {
			at := n.Lines().At(i)
			line := strings.TrimRight(src[at.Start:at.Stop], " \t\r\n")
			if before, target := findEmbed(line); target != "" {
				if text, ok := replace(target); ok {
					rewritten.WriteString(src[done:at.Start] + before + text)
					done = at.Start + len(line)
				}
			}
		}
		return false
	})
	return rewritten.String() + src[done:]
}

// findEmbed returns the target of the embed that ends a line, or "", and the text before the embed. Models often
// put the marker or the path in emphasis, code or quotes.
func findEmbed(line string) (before, target string) {
	if found := imageLine.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
		return "", found[1]
	}
	found := mediaLine.FindStringSubmatch(line)
	if found == nil {
		return "", ""
	}
	before, opened, target := found[1], found[2], strings.TrimRight(found[4], ".。")
	if closed := found[3]; closed != "" {
		opened = strings.TrimSuffix(opened, closed)
	}
	for _, mark := range []byte(opened) {
		closing := strings.Replace(string(mark), "[", "]", 1)
		if rest, ok := strings.CutPrefix(target, closing); ok { // as in **MEDIA:** a.txt
			target = rest
		} else {
			target = strings.TrimSuffix(target, closing)
		}
	}
	target = unwrap(target)
	if link := linkOnly.FindStringSubmatch(target); link != nil {
		target = link[1]
	}
	// A sentence may only be about the marker, so there it needs a plain file name and must not be code.
	if !isBlank(before) && (strings.Count(before+found[2], "`")%2 == 1 || path.Ext(target) == "" || strings.ContainsAny(target, " `")) {
		return "", ""
	}
	return before, target
}

var wrappers = [][2]string{{"*", "*"}, {"`", "`"}, {`"`, `"`}, {"'", "'"}, {"“", "”"}, {"「", "」"}, {"<", ">"}}

// unwrap removes the pairs of emphasis marks, backticks and quotes around text.
func unwrap(text string) string {
	for changed := true; changed; {
		text, changed = strings.TrimSpace(text), false
		for _, w := range wrappers {
			if len(text) > len(w[0])+len(w[1]) && strings.HasPrefix(text, w[0]) && strings.HasSuffix(text, w[1]) {
				text, changed = text[len(w[0]):len(text)-len(w[1])], true
			}
		}
	}
	return text
}
