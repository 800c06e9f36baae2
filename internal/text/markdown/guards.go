package markdown

import (
	"bytes"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
)

// The parser takes quadratic time on some input. Past these limits, syntax is
// left as literal text.
const (
	maxDepth          = 24  // nested blocks; a list and its item count as two
	maxMarks          = 512 // brackets, or emphasis delimiters, in one paragraph
	maxStrayBackticks = 16  // runs that open no code span, in one paragraph
)

// allowance names one kind of syntax within one block.
type allowance struct {
	block ast.Node
	mark  byte
}

// spend counts one use of a mark in a block, and reports whether it is allowed.
func (d *document) spend(block ast.Node, mark byte) bool {
	a := allowance{block, mark}
	d.spent[a]++
	return d.spent[a] <= maxMarks
}

// shallow opens no container deeper than maxDepth.
type shallow struct{ parser.BlockParser }

func (p shallow) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	depth := 0
	for n := parent; n != nil; n = n.Parent() {
		depth++
	}
	if depth > maxDepth && parent.Kind() != ast.KindList {
		documentOf(pc).strained = true
		return nil, parser.NoChildren
	}
	return p.BlockParser.Open(parent, r, pc)
}

// codeSpans gives up on a block after maxStrayBackticks searches to its end.
type codeSpans struct{ parser.InlineParser }

func (p codeSpans) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	d, strays := documentOf(pc), allowance{parent, '`'}
	if d.spent[strays] >= maxStrayBackticks {
		return nil
	}
	n := p.InlineParser.Parse(parent, r, pc)
	if n.Kind() != ast.KindCodeSpan {
		d.spent[strays]++
	}
	return n
}

// links gives up on a block after maxMarks brackets.
type links struct{ parser.InlineParser }

func (p links) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	if d := documentOf(pc); r.Peek() != '!' && !d.spend(parent, '[') {
		d.strained = true
		return nil
	}
	return p.InlineParser.Parse(parent, r, pc)
}

func (p links) CloseBlock(parent ast.Node, r text.Reader, pc parser.Context) {
	p.InlineParser.(parser.CloseBlocker).CloseBlock(parent, r, pc)
}

// webAutoLinks takes <https://…> for a link, but not vector<std::string>. It
// leaves backticks to code spans, as a parser of Inert's output would.
type webAutoLinks struct{ parser.InlineParser }

func (p webAutoLinks) Parse(parent ast.Node, r text.Reader, pc parser.Context) ast.Node {
	line, _ := r.PeekLine()
	end := bytes.IndexAny(line[1:], "<> `") + 1
	if end == 0 || line[end] != '>' || !isWebLink(string(line[1:end])) {
		return nil
	}
	return p.InlineParser.Parse(parent, r, pc)
}

// regularTables leaves a table as a paragraph if a row has cells beyond the
// header's, which GFM drops, or if padding its short rows would outgrow its text.
type regularTables struct{ parser.ParagraphTransformer }

func (t regularTables) Transform(n *ast.Paragraph, r text.Reader, pc parser.Context) {
	d, lines := documentOf(pc), n.Lines()
	columns, leeway := 0, 0
	for i := 1; i < lines.Len(); i++ {
		line := bytes.TrimSpace(d.bytes[lines.At(i).Start:lines.At(i).Stop])
		if columns == 0 && isTableRule(line) {
			columns = countCells(line)
		}
		leeway += len(line) + 1 - columns
		if columns > 0 && (leeway < 0 || countCells(line) > columns) {
			d.strained = true
			return
		}
	}
	if columns > 0 {
		t.ParagraphTransformer.Transform(n, r, pc)
	}
}

var pipe = []byte("|")

// isTableRule reports whether line is like |---|:-:|.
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
