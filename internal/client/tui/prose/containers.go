package prose

import (
	"strings"
	"unicode/utf8"
)

// maxDepth bounds how deep quotes and lists nest. Deeper markers are shown as they are.
const maxDepth = 12

// A container is a quote or a list item.
type container struct {
	// indent is how far an item's text is indented in the source. A quote has none.
	indent int
	// marker goes before its first line, and margin before the others.
	marker, margin string
}

// enter takes from a line what continues the open containers, and returns how many it continues.
func (p *parser) enter(text string) (string, int) {
	for depth, c := range p.open {
		switch indent, rest := indentOf(text); {
		case c.indent > 0 && (indent >= c.indent || rest == ""):
			text = skip(text, c.indent)
		case c.indent == 0 && indent < codeIndent && strings.HasPrefix(rest, ">"):
			text = skip(rest[1:], 1)
		default:
			return text, depth
		}
	}
	return text, len(p.open)
}

// leave ends the block that is under way, and all but the outermost containers.
func (p *parser) leave(depth int) {
	p.endLeaf()
	p.open = p.open[:depth]
}

// openContainers takes from a line the markers of the containers that it begins.
func (p *parser) openContainers(text string) string {
	for len(p.open) < maxDepth {
		indent, rest := indentOf(text)
		switch marker := markerOf(rest); {
		case indent >= codeIndent || isRule(rest):
			return text
		case strings.HasPrefix(rest, ">"):
			p.open, text = append(p.open, container{margin: "▎ "}), skip(rest[1:], 1)
		case marker != "":
			gap, content := indentOf(rest[len(marker):])
			if gap > codeIndent || content == "" {
				gap = 1
			}
			shown := marker + " "
			if len(marker) == 1 {
				shown = "• "
			}
			p.open = append(p.open, container{indent + len(marker) + gap, shown, strings.Repeat(" ", utf8.RuneCountInString(shown))})
			text = skip(rest[len(marker):], gap)
		default:
			return text
		}
	}
	return text
}
