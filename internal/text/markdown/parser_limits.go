package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// The parser takes quadratic time on some input. Syntax beyond these limits is left as literal text.
const (
	maxDepth              = 24  // Nested blocks. A list and its item count as two.
	maxMarks              = 512 // Brackets, or emphasis marks, in one paragraph.
	maxUnmatchedBackticks = 16  // Backtick sequences that open no code span, in one paragraph.
)

// A markKey identifies the counter for one kind of mark in one block.
type markKey struct {
	block ast.Node
	mark  byte
}

// countMark counts one use of a mark in a block, and reports whether the block is still within maxMarks.
func (d *document) countMark(block ast.Node, mark byte) bool {
	key := markKey{block, mark}
	d.markCounts[key]++
	return d.markCounts[key] <= maxMarks
}

// depthLimitParser does not open lists or quotes deeper than maxDepth.
type depthLimitParser struct{ parser.BlockParser }

func (p depthLimitParser) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth && parent.Kind() != ast.KindList {
		documentOf(pc).ambiguous = true
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, r, pc)
}

// codeSpanParser stops looking for code spans in a block after maxUnmatchedBackticks failed searches. Each
// failed search reads to the end of the block.
type codeSpanParser struct{ parser.InlineParser }

func (p codeSpanParser) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	d, unmatched := documentOf(pc), markKey{parent, '`'}
	if d.markCounts[unmatched] >= maxUnmatchedBackticks {
		return nil
	}
	n := p.InlineParser.Parse(parent, r, pc)
	if n.Kind() != ast.KindCodeSpan {
		d.markCounts[unmatched]++
	}
	return n
}

// linkParser stops looking for links in a block after maxMarks brackets.
type linkParser struct{ parser.InlineParser }

func (p linkParser) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	if d := documentOf(pc); r.Peek() != '!' && !d.countMark(parent, '[') {
		d.ambiguous = true
		return nil
	}
	return p.InlineParser.Parse(parent, r, pc)
}

func (p linkParser) CloseBlock(parent ast.Node, r text.Reader, pc parser.Context) {
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, r, pc)
}

// autoLinkParser parses <https://…> as a link, but not vector<std::string>. It rejects a URL with a backtick,
// because the backtick would start a code span in the output of EscapeTags.
type autoLinkParser struct{ parser.InlineParser }

func (p autoLinkParser) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	line, _ := r.PeekLine()
	end := bytes.IndexAny(line[1:], "<> `") + 1
	if end == 0 || line[end] != '>' || !isWebLink(string(line[1:end])) {
		return nil
	}
	return p.InlineParser.Parse(parent, r, pc)
}

// tableTransformer leaves a malformed table as a paragraph. A table is malformed if a row has more cells than
// the header, because GFM drops those cells, or if padding its short rows would add more than its own length.
type tableTransformer struct{ parser.ParagraphTransformer }

func (t tableTransformer) Transform(n *ast.Paragraph, r text.Reader, pc parser.Context) {
	d, lines := documentOf(pc), n.Lines()
	columns, paddingBudget := 0, 0
	for i := 1; i < lines.Len(); i++ {
		line := bytes.TrimSpace(d.bytes[lines.At(i).Start:lines.At(i).Stop])
		if columns == 0 && isTableRule(line) {
			columns = countCells(line)
		}
		paddingBudget += len(line) + 1 - columns
		if columns > 0 && (paddingBudget < 0 || countCells(line) > columns) {
			d.ambiguous = true
			return
		}
	}
	if columns > 0 {
		t.ParagraphTransformer.Transform(n, r, pc)
	}
}

var pipe = []byte("|")

// isTableRule reports whether line is a table's delimiter row, such as |---|:-:|.
func isTableRule(line []byte) bool {
	if len(bytes.Trim(line, "-")) == 0 {
		return false
	}
	for cell := range bytes.SplitSeq(bytes.TrimSuffix(bytes.TrimPrefix(line, pipe), pipe), pipe) {
		cell = bytes.TrimSuffix(bytes.TrimPrefix(bytes.Trim(cell, " \t"), []byte(":")), []byte(":"))
		if len(cell) == 0 || len(bytes.Trim(cell, "-")) > 0 {
			return false
		}
	}
	return true
}

func countCells(row []byte) int {
	row = bytes.TrimSuffix(bytes.TrimPrefix(row, pipe), pipe)
	return 1 + bytes.Count(row, pipe) - bytes.Count(row, []byte(`\|`))
}
