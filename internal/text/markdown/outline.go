package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// outline lists the lines of a document that a cut may precede or divide.
type outline struct {
	*document
	base   int // a cut must fall after this offset
	lines  []line
	inline []bool // by offset: within inline code, a link, emphasis or a table row
}

type line struct {
	block     ast.Node
	start     int // of the line, before the markers of lists and quotes
	text, end int // of its content
	rank      rank
	opens     bool // whether it is the first of its block
}

func newOutline(src string, base int) *outline {
	o := &outline{document: parse(src), base: base, inline: make([]bool, len(src)+1)}
	walk(o.root, func(n ast.Node) bool {
		switch n.Kind() {
		case ast.KindList, ast.KindListItem, ast.KindBlockquote:
			return true
		case extast.KindTable:
			o.addTable(n)
		default:
			o.addLeaf(n)
		}
		return false
	})
	return o
}

// add appends the line whose content starts at text.
func (o *outline) add(block ast.Node, text int, r rank) *line {
	start, end := o.lineAround(text)
	l := line{block: block, start: start, text: text, end: end, rank: r, opens: true}
	if n := len(o.lines); n > 0 {
		previous := o.lines[n-1].block
		l.opens = previous != block
		if l.opens && previous.Kind() != ast.KindHeading {
			l.rank = blockRank(block)
		}
	}
	o.lines = append(o.lines, l)
	return &o.lines[len(o.lines)-1]
}

// blockRank prefers a cut that leaves no list item or quote to be reopened.
func blockRank(n ast.Node) rank {
	for ; n.Parent().Kind() != ast.KindDocument; n = n.Parent() {
		if n.PreviousSibling() != nil && (n.Kind() != ast.KindListItem || n.Parent().Parent().Kind() != ast.KindDocument) {
			return betweenInnerBlocks
		}
	}
	return betweenBlocks
}

func (o *outline) addLeaf(n ast.Node) {
	lines := n.Lines()
	f := o.fences[n]
	if f != nil {
		o.add(n, f.at, betweenLines).end = f.at
	}
	for i := range lines.Len() {
		l := o.add(n, lines.At(i).Start, betweenLines)
		if f != nil && i == 0 {
			l.rank = never // it would leave an empty block
		}
	}
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		if c.Kind() == ast.KindText {
			continue
		}
		end := lines.At(lines.Len() - 1).Stop
		if next := c.NextSibling(); next != nil {
			end = next.Pos()
		}
		o.protect(c.Pos(), end)
	}
}

// protect discourages cuts between two offsets.
func (o *outline) protect(start, end int) {
	for i := start + 1; i < end; i++ {
		o.inline[i] = true
	}
}

func (o *outline) addTable(table ast.Node) {
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		l := o.add(table, row.Pos(), betweenLines)
		o.protect(l.text, l.end)
		if row.PreviousSibling() == table.FirstChild() {
			l.rank = never // it would leave a header alone
		}
	}
}

// before returns the cut that ends a part with the line above l.
func (o *outline) before(l line) cut {
	c := o.within(l, l.text)
	c.at = l.start
	if o.fences[l.block] != nil && !l.opens { // code keeps its own indentation
		c.resume, c.reopen = l.start, c.reopen[:strings.LastIndexByte(c.reopen, '\n')+1]
	}
	return c
}

// within returns the cut at offset at of l.
func (o *outline) within(l line, at int) cut {
	lead, indent := o.containers(l.block)
	c := cut{at: at, resume: at, reopen: lead, trim: true}
	switch n := l.block.(type) {
	case *ast.CodeBlock:
		c.reopen += "    "
	case *ast.Heading:
		if at == l.text && !strings.HasPrefix(o.src[max(n.Pos(), 0):], "#") {
			break
		}
		c.reopen += strings.Repeat("#", n.Level) + " "
	case *ast.FencedCodeBlock:
		f := o.fences[n]
		c.reopen += strings.Repeat(" ", f.indent)
		if !l.opens {
			c.closing = indent + f.marker
			c.reopen += f.marker + o.language(n) + "\n" + indent
		}
	case *extast.Table:
		if !l.opens {
			header := n.FirstChild().Pos()
			_, headerEnd := o.lineAround(header)
			ruleStart, ruleEnd := o.lineAround(headerEnd + 1)
			rule := strings.TrimLeft(o.src[ruleStart:ruleEnd], "> \t")
			c.reopen += o.src[header:headerEnd] + "\n" + indent + rule + "\n" + indent
		}
	}
	return c
}
