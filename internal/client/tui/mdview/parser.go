package mdview

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"errand/internal/client/tui/cells"
)

// A parser turns lines into rows. It supports CommonMark blocks and GFM tables, but not raw HTML or link
// definitions. A copy of a parser is independent if it gets its own rows and open slices.
type parser struct {
	// verbatim turns off Markdown: each line becomes one row, in the given style.
	verbatim bool
	style    cells.Style
	// lookahead marks a temporary copy that parses an incomplete line.
	lookahead bool

	rows []row
	// open holds the quotes and list items around the current line, outermost first.
	open []container
	// At most one of these three blocks is open at a time.
	paragraph row
	code      codeBlock
	table     *table

	// hasRows means that a row has been added. blanks counts the blank lines since the last row.
	hasRows bool
	blanks  int
	// split means that the previous call to parseLine got only the start of the current line.
	split bool
}

// A codeBlock is a fenced code block, or an indented one if fence is empty.
type codeBlock struct {
	open   bool
	fence  string
	indent int
	lexer  lexer
}

// parseLine parses the next line. If split is set, text is only a part of a long line, and the next call
// continues it.
func (p *parser) parseLine(text string, split bool) {
	continued := p.split
	p.split = split
	if !split {
		text = strings.TrimSuffix(text, "\r")
	}
	switch {
	case p.verbatim:
		p.rows = append(p.rows, row{kind: literal, text: text, style: p.style})
	case continued && p.code.open:
		p.addCodeLine(text)
	case continued:
		p.endBlock()
		p.paragraph = p.newRow(paragraph, text)
	default:
		p.parseMarkdown(text)
	}
}

func (p *parser) parseMarkdown(text string) {
	text, depth := p.matchContainers(text)
	inside := depth == len(p.open)
	if inside && p.code.open && p.continueCode(text) {
		return
	}
	if isBlank(text) {
		p.closeContainers(depth)
		p.blanks++
		return
	}
	if p.paragraph.kind == paragraph && p.continueParagraph(text, inside) {
		return
	}
	if inside && p.table != nil && !startsBlock(text, false) {
		p.addTableRow(text, cells.Plain)
		return
	}
	p.closeContainers(depth)
	if p.blanks > 0 && p.hasRows {
		p.add(p.newRow(literal, ""))
	}
	p.blanks = 0
	p.startBlock(p.openContainers(text))
}

func (p *parser) startBlock(text string) {
	indent, rest := splitIndent(text)
	fence, language := parseFence(rest)
	switch level, title := parseHeading(rest); {
	case rest == "":
		p.add(p.newRow(literal, ""))
	case indent >= codeIndent:
		p.startCode(codeBlock{indent: codeIndent}, "")
		p.addCodeLine(trimIndent(text, codeIndent))
	case fence != "":
		p.startCode(codeBlock{fence: fence, indent: indent}, language)
	case level > 0:
		p.add(p.newRow(paragraph, title).asHeading(level))
	case isRule(rest):
		p.add(p.newRow(rule, ""))
	default:
		p.paragraph = p.newRow(paragraph, rest)
	}
}

// continueParagraph reports whether a line continues the open paragraph, or turns it into a heading or a
// table.
func (p *parser) continueParagraph(text string, inside bool) bool {
	indent, rest := splitIndent(text)
	if inside && indent < codeIndent {
		// An incomplete line "-" may still become a list item.
		if level := underlineLevel(rest); level > 0 && (!p.lookahead || len(rest) > 2) {
			p.paragraph = p.paragraph.asHeading(level)
			p.endParagraph()
			return true
		}
		if p.startTable(rest) {
			return true
		}
	}
	switch {
	case startsBlock(text, inside):
		return false
	case len(p.paragraph.text)+len(rest) > maxRowBytes:
		p.endParagraph()
		p.paragraph = p.newRow(paragraph, rest)
	default:
		p.paragraph.text += "\n" + rest
	}
	return true
}

// startTable starts a table if text is a delimiter row. The paragraph's last line then becomes the table's
// header.
func (p *parser) startTable(text string) bool {
	start := strings.LastIndexByte(p.paragraph.text, '\n') + 1
	head := p.paragraph.text[start:]
	if p.table = newTable(head, text); p.table == nil {
		return false
	}
	firstPrefix := p.paragraph.firstPrefix
	if start > 0 {
		p.paragraph.text, firstPrefix = p.paragraph.text[:start-1], p.paragraph.restPrefix
		p.endParagraph()
	}
	p.paragraph = row{}
	p.addTableRow(head, cells.Bold)
	p.rows[len(p.rows)-1].firstPrefix = firstPrefix
	return true
}

func (p *parser) addTableRow(text string, style cells.Style) {
	r := p.newRow(tableRow, text)
	r.table, r.style = p.table, style
	// A lookahead parser may only change a table that it has created itself.
	if isHead := style != cells.Plain; isHead || !p.lookahead {
		p.table.measure(text)
	}
	p.add(r)
}

func (p *parser) startCode(block codeBlock, language string) {
	block.open, block.lexer = true, lexerFor(language)
	p.code = block
	p.add(p.newRow(codeStart, language))
}

// continueCode reports whether a line belongs to the open code block.
func (p *parser) continueCode(text string) bool {
	indent, rest := splitIndent(text)
	switch fence := p.code.fence; {
	case fence == "" && rest == "":
		p.blanks++ // Blank lines belong to the block only if more code follows.
	case fence == "" && indent < codeIndent:
		return false
	case fence != "" && indent < codeIndent && strings.HasPrefix(rest, fence) && isBlank(strings.TrimLeft(rest, fence[:1])):
		p.endBlock()
	default:
		for ; p.blanks > 0; p.blanks-- {
			p.addCodeLine("")
		}
		p.addCodeLine(trimIndent(text, p.code.indent))
	}
	return true
}

func (p *parser) addCodeLine(text string) {
	r := p.newRow(code, text)
	r.lexer, r.split = p.code.lexer, p.split
	p.code.lexer.scan(text, func(cells.Span) {})
	p.add(r)
}

func (p *parser) endParagraph() {
	if p.paragraph.kind == paragraph {
		p.add(p.paragraph)
	}
	p.paragraph = row{}
}

func (p *parser) endBlock() {
	p.endParagraph()
	if p.code.open {
		p.add(p.newRow(codeEnd, ""))
	}
	p.code, p.table = codeBlock{}, nil
}

// newRow returns a row inside the open containers. The first row of a container gets its marker.
func (p *parser) newRow(kind rowKind, text string) row {
	r := row{kind: kind, text: text}
	for i := range p.open {
		c := &p.open[i]
		r.firstPrefix, r.restPrefix, c.marker = r.firstPrefix+cmp.Or(c.marker, c.margin), r.restPrefix+c.margin, ""
	}
	return r
}

func (p *parser) add(r row) { p.rows, p.hasRows = append(p.rows, r), true }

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
