package markdown

import (
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// An outline lists a document's lines, so that the splitter can rank the possible cuts.
type outline struct {
	*document
	base  int // A cut must be after this offset.
	lines []line
	// insideInline marks each offset that is inside inline code, a link, emphasis or a table row.
	insideInline []bool
	// clusterEnds marks each offset that is between two grapheme clusters.
	clusterEnds []bool
}

type line struct {
	block ast.Node
	// start is the offset of the line, and contentStart the offset after its list and quote markers.
	start, contentStart, end int
	rank                     cutRank
	firstInBlock             bool
}

func newOutline(src string, base int) *outline {
	o := &outline{document: parse(src), base: base, insideInline: make([]bool, len(src)+1), clusterEnds: clusterEnds(src)}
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

// addLine appends the line whose content starts at offset contentStart.
func (o *outline) addLine(block ast.Node, contentStart int, r cutRank) *line {
	start, end := o.lineAround(contentStart)
	l := line{block: block, start: start, contentStart: contentStart, end: end, rank: r, firstInBlock: true}
	if n := len(o.lines); n > 0 {
		previous := o.lines[n-1].block
		l.firstInBlock = previous != block
		if l.firstInBlock && previous.Kind() != ast.KindHeading {
			l.rank = blockRank(block)
		}
	}
	o.lines = append(o.lines, l)
	return &o.lines[len(o.lines)-1]
}

// blockRank returns the rank of a cut before block n. The rank is lower if the next part would have to reopen
// a list item or a quote.
func blockRank(n ast.Node) cutRank {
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
		o.addLine(n, f.at, betweenLines).end = f.at
	}
	for i := range lines.Len() {
		l := o.addLine(n, lines.At(i).Start, betweenLines)
		if f != nil && i == 0 {
			l.rank = noCut // A cut here would leave an empty code block.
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
		o.markInline(c.Pos(), end)
	}
}

// markInline lowers the rank of cuts between two offsets.
func (o *outline) markInline(start, end int) {
	for i := start + 1; i < end; i++ {
		o.insideInline[i] = true
	}
}

func (o *outline) addTable(table ast.Node) {
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		l := o.addLine(table, row.Pos(), betweenLines)
		o.markInline(l.contentStart, l.end)
		if row.PreviousSibling() == table.FirstChild() {
			l.rank = noCut // A cut here would leave a header without rows.
		}
	}
}

// cutBefore returns the cut that makes l the first line of the next part.
func (o *outline) cutBefore(l line) cut {
	c := o.cutWithin(l, l.contentStart)
	c.at = l.start
	if o.fences[l.block] != nil && !l.firstInBlock { // A line of code keeps its indentation.
		c.nextStart, c.reopen = l.start, c.reopen[:strings.LastIndexByte(c.reopen, '\n')+1]
	}
	return c
}

// cutWithin returns the cut at offset at, which is inside l.
func (o *outline) cutWithin(l line, at int) cut {
	lead, indent := o.containerPrefixes(l.block)
	c := cut{at: at, nextStart: at, reopen: lead, trim: true}
	switch n := l.block.(type) {
	case *ast.CodeBlock:
		c.reopen += "    "
	case *ast.Heading:
		if at == l.contentStart && !strings.HasPrefix(o.src[max(n.Pos(), 0):], "#") {
			break
		}
		c.reopen += strings.Repeat("#", n.Level) + " "
	case *ast.FencedCodeBlock:
		f := o.fences[n]
		c.reopen += strings.Repeat(" ", f.indent)
		if !l.firstInBlock {
			c.closingFence = indent + f.marker
			c.reopen += f.marker + o.language(n) + "\n" + indent
		}
	case *extast.Table:
		if !l.firstInBlock {
			header := n.FirstChild().Pos()
			_, headerEnd := o.lineAround(header)
			ruleStart, ruleEnd := o.lineAround(headerEnd + 1)
			rule := strings.TrimLeft(o.src[ruleStart:ruleEnd], "> \t")
			c.reopen += o.src[header:headerEnd] + "\n" + indent + rule + "\n" + indent
		}
	}
	return c
}
