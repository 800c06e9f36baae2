package mdview

import (
	"strings"
	"unicode/utf8"
)

// maxDepth limits the nesting of quotes and lists. Deeper markers are shown as plain text.
const maxDepth = 12

// A container is a block quote or a list item.
type container struct {
	// indent is the indentation of a list item's text in the source. It is zero for a quote.
	indent int
	// marker is shown before the container's first line, and margin before its other lines.
	marker, margin string
}

// matchContainers removes the prefixes of the open containers from a line. It returns the rest, and the
// number of containers that the line continues.
func (p *parser) matchContainers(text string) (string, int) {
	for depth, c := range p.open {
		switch indent, rest := splitIndent(text); {
		case c.indent > 0 && (indent >= c.indent || rest == ""):
			text = trimIndent(text, c.indent)
		case c.indent == 0 && indent < codeIndent && strings.HasPrefix(rest, ">"):
			text = trimIndent(rest[1:], 1)
		default:
			return text, depth
		}
	}
	return text, len(p.open)
}

// closeContainers ends the current block, and closes all containers except the outermost depth.
func (p *parser) closeContainers(depth int) {
	p.endBlock()
	p.open = p.open[:depth]
}

// openContainers opens a container for each marker at the start of a line, and returns the rest of the line.
func (p *parser) openContainers(text string) string {
	for len(p.open) < maxDepth {
		indent, rest := splitIndent(text)
		switch marker := listMarker(rest); {
		case indent >= codeIndent || isRule(rest):
			return text
		case strings.HasPrefix(rest, ">"):
			p.open, text = append(p.open, container{margin: "▎ "}), trimIndent(rest[1:], 1)
		case marker != "":
			gap, content := splitIndent(rest[len(marker):])
			if gap > codeIndent || content == "" {
				gap = 1
			}
			shown := marker + " "
			if len(marker) == 1 {
				shown = "• "
			}
			p.open = append(p.open, container{indent + len(marker) + gap, shown, strings.Repeat(" ", utf8.RuneCountInString(shown))})
			text = trimIndent(rest[len(marker):], gap)
		default:
			return text
		}
	}
	return text
}
