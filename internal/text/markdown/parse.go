package markdown

import (
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// A document is parsed Markdown, with the details that the syntax tree does not record.
type document struct {
	src        string
	bytes      []byte
	root       ast.Node
	fences     map[ast.Node]*fence
	markCounts map[markKey]int
	// ambiguous is set when a limit left some syntax unparsed. Another parser may then disagree about which
	// text is inline code.
	ambiguous bool
}

var documentKey = parser.NewContextKey()

func documentOf(pc parser.Context) *document { return pc.Get(documentKey).(*document) }

// chatParser parses GFM with three features turned off. Raw HTML and link reference definitions would hide
// text, and platforms detect bare links themselves.
var chatParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(depthLimitParser{parser.NewListParser()}, 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(fenceRecorder{parser.NewFencedCodeBlockParser()}, 700),
			util.Prioritized(depthLimitParser{parser.NewBlockquoteParser()}, 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(codeSpanParser{parser.NewCodeSpanParser()}, 100),
			util.Prioritized(linkParser{parser.NewLinkParser()}, 200),
			util.Prioritized(autoLinkParser{parser.NewAutoLinkParser()}, 300),
			util.Prioritized(emphasisParser{}, 500),
		),
		parser.WithParagraphTransformers(
			util.Prioritized(tableTransformer{extension.NewTableParagraphTransformer()}, 200),
		),
	)
})

func parse(src string) *document {
	d := &document{src: src, bytes: []byte(src), fences: map[ast.Node]*fence{}, markCounts: map[markKey]int{}}
	pc := parser.NewContext()
	pc.Set(documentKey, d)
	d.root = chatParser().Parse(text.NewReader(d.bytes), parser.WithContext(pc))
	return d
}

// walk visits the descendants of n in document order. It skips a node's children if visit returns false.
func walk(n ast.Node, visit func(ast.Node) bool) {
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		if visit(c) {
			walk(c, visit)
		}
	}
}

// lineAround returns the start and end of the line that contains offset i, without the newline.
func (d *document) lineAround(i int) (start, end int) {
	i = max(0, min(i, len(d.src)))
	line, _, _ := strings.Cut(d.src[i:], "\n")
	return strings.LastIndexByte(d.src[:i], '\n') + 1, i + len(line)
}

// containerPrefixes returns the line prefixes of the quotes and list items that contain n: lead for the first
// line, and indent for the following lines.
func (d *document) containerPrefixes(n ast.Node) (lead, indent string) {
	for p := n.Parent(); p != nil; p = p.Parent() {
		switch p := p.(type) {
		case *ast.Blockquote:
			lead, indent = "> "+lead, "> "+indent
		case *ast.ListItem:
			marker := d.itemNumber(p) + string(p.Parent().(*ast.List).Marker)
			marker += strings.Repeat(" ", max(1, min(p.Offset-len(marker), 4)))
			lead, indent = marker+lead, strings.Repeat(" ", max(len(marker), p.Offset))+indent
		}
	}
	return lead, indent
}

// itemNumber returns a list item's number as it was written, or "" in an unordered list.
func (d *document) itemNumber(item *ast.ListItem) string {
	if !item.Parent().(*ast.List).IsOrdered() {
		return ""
	}
	s := strings.TrimLeft(d.src[max(0, min(item.Pos(), len(d.src))):], " \t")
	if digits := s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]; digits != "" {
		return digits
	}
	return "1"
}

// A fence describes a fenced code block.
type fence struct {
	at     int    // The offset of the opening marker.
	indent int    // The indentation of the marker inside its list item or quote.
	marker string // The backticks or tildes.
	end    int    // The offset after the last line that was read.
	closed bool
}

// fenceRecorder records each fenced code block in document.fences.
type fenceRecorder struct{ parser.BlockParser }

func (p fenceRecorder) Open(parent ast.Node, r text.Reader, pc parser.Context) (ast.Node, parser.State) {
	_, line := r.PeekLine()
	n, state := p.BlockParser.Open(parent, r, pc)
	if n != nil {
		d := documentOf(pc)
		s := strings.TrimLeft(d.src[line.Start:line.Stop], " \t")
		marker := s[:len(s)-len(strings.TrimLeft(s, s[:1]))]
		d.fences[n] = &fence{at: line.Stop - len(s), indent: pc.BlockIndent(), marker: marker, end: line.Stop}
	}
	return n, state
}

func (p fenceRecorder) Continue(n ast.Node, r text.Reader, pc parser.Context) parser.State {
	_, line := r.PeekLine()
	state := p.BlockParser.Continue(n, r, pc)
	f := documentOf(pc).fences[n]
	f.end, f.closed = line.Stop, state&parser.Close != 0
	return state
}

// maxLanguageLength is the maximum length of a code block's language name. A longer word is ignored.
const maxLanguageLength = 64

func (d *document) language(n *ast.FencedCodeBlock) string {
	if name := n.Language(d.bytes); len(name) <= maxLanguageLength {
		return string(name)
	}
	return ""
}
