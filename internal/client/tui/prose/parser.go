package prose

import (
	"cmp"
	"strings"

	"errand/internal/client/tui/cells"
)

// A parser turns lines into rows. It follows CommonMark's blocks and GFM's tables, without raw HTML and
// link definitions. A copy with its own rows and open can go on without touching the original.
type parser struct {
	// verbatim makes each line a row of its own, in style.
	verbatim bool
	style    cells.Style
	// trial marks a copy that reads an unfinished line.
	trial bool

	rows []row
	// open is the quotes and list items around the current line, outermost first.
	open []container
	// At most one of these is under way.
	paragraph row
	code      codeBlock
	table     *table

	// begun means that there has been a row, and blanks counts the empty lines since the last.
	begun  bool
	blanks int
	// cut means that the line before was only the start of this one.
	cut bool
}

// A codeBlock is fenced, or else indented.
type codeBlock struct {
	open   bool
	fence  string
	indent int
	lexer  lexer
}

// line reads the next line, or with cut the next piece of a long one.
func (p *parser) line(text string, cut bool) {
	continued := p.cut
	if p.cut = cut; !cut {
		text = strings.TrimSuffix(text, "\r")
	}
	switch {
	case p.verbatim:
		p.rows = append(p.rows, row{kind: literal, text: text, style: p.style})
	case continued && p.code.open:
		p.codeLine(text)
	case continued:
		p.endLeaf()
		p.paragraph = p.newRow(paragraph, text)
	default:
		p.markdown(text)
	}
}

func (p *parser) markdown(text string) {
	text, depth := p.enter(text)
	inside := depth == len(p.open)
	if inside && p.code.open && p.continueCode(text) {
		return
	}
	if isBlank(text) {
		p.leave(depth)
		p.blanks++
		return
	}
	if p.paragraph.kind == paragraph && p.continueParagraph(text, inside) {
		return
	}
	if inside && p.table != nil && !startsBlock(text, false) {
		p.tableRow(text, cells.Plain)
		return
	}
	p.leave(depth)
	if p.blanks > 0 && p.begun {
		p.add(p.newRow(literal, ""))
	}
	p.blanks = 0
	p.startLeaf(p.openContainers(text))
}

func (p *parser) startLeaf(text string) {
	indent, rest := indentOf(text)
	fence, language := fenceOf(rest)
	switch level, title := headingOf(rest); {
	case rest == "":
		p.add(p.newRow(literal, ""))
	case indent >= codeIndent:
		p.startCode(codeBlock{indent: codeIndent}, "")
		p.codeLine(skip(text, codeIndent))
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

// continueParagraph reports whether a line belongs to the paragraph, or makes a heading or a table of it.
func (p *parser) continueParagraph(text string, inside bool) bool {
	indent, rest := indentOf(text)
	if inside && indent < codeIndent {
		if level := underlineOf(rest); level > 0 && (!p.trial || len(rest) > 2) { // "-" may yet become an item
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
	case len(p.paragraph.text)+len(rest) > maxRow:
		p.endParagraph()
		p.paragraph = p.newRow(paragraph, rest)
	default:
		p.paragraph.text += "\n" + rest
	}
	return true
}

// startTable reports whether text is the rule under a table's head, which is the paragraph's last line.
func (p *parser) startTable(text string) bool {
	start := strings.LastIndexByte(p.paragraph.text, '\n') + 1
	head := p.paragraph.text[start:]
	if p.table = newTable(head, text); p.table == nil {
		return false
	}
	lead := p.paragraph.lead
	if start > 0 {
		p.paragraph.text, lead = p.paragraph.text[:start-1], p.paragraph.hang
		p.endParagraph()
	}
	p.paragraph = row{}
	p.tableRow(head, cells.Bold)
	p.rows[len(p.rows)-1].lead = lead
	return true
}

func (p *parser) tableRow(text string, style cells.Style) {
	r := p.newRow(tableRow, text)
	r.table, r.style = p.table, style
	if isHead := style != cells.Plain; isHead || !p.trial { // a trial has a table of its own only from its head
		p.table.measure(text)
	}
	p.add(r)
}

func (p *parser) startCode(block codeBlock, language string) {
	block.open, block.lexer = true, lexerFor(language)
	p.code = block
	p.add(p.newRow(codeStart, language))
}

// continueCode reports whether a line belongs to the block of code.
func (p *parser) continueCode(text string) bool {
	indent, rest := indentOf(text)
	switch fence := p.code.fence; {
	case fence == "" && rest == "":
		p.blanks++ // part of the block only if more code follows
	case fence == "" && indent < codeIndent:
		return false
	case fence != "" && indent < codeIndent && strings.HasPrefix(rest, fence) && isBlank(strings.TrimLeft(rest, fence[:1])):
		p.endLeaf()
	default:
		for ; p.blanks > 0; p.blanks-- {
			p.codeLine("")
		}
		p.codeLine(skip(text, p.code.indent))
	}
	return true
}

func (p *parser) codeLine(text string) {
	r := p.newRow(code, text)
	r.lexer, r.cut = p.code.lexer, p.cut
	p.code.lexer.scan(text, func(cells.Span) {})
	p.add(r)
}

func (p *parser) endParagraph() {
	if p.paragraph.kind == paragraph {
		p.add(p.paragraph)
	}
	p.paragraph = row{}
}

func (p *parser) endLeaf() {
	if p.endParagraph(); p.code.open {
		p.add(p.newRow(codeEnd, ""))
	}
	p.code, p.table = codeBlock{}, nil
}

// newRow returns a row within the open containers, and gives it the markers that none has shown yet.
func (p *parser) newRow(kind kind, text string) row {
	r := row{kind: kind, text: text}
	for i := range p.open {
		c := &p.open[i]
		r.lead, r.hang, c.marker = r.lead+cmp.Or(c.marker, c.margin), r.hang+c.margin, ""
	}
	return r
}

func (p *parser) add(r row) { p.rows, p.begun = append(p.rows, r), true }
