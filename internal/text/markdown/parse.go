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

// document is parsed Markdown, with what the syntax tree does not record.
type document struct {
	src    string
	bytes  []byte
	root   ast.Node
	fences map[ast.Node]*fence
	spent  map[allowance]int
	// strained is set when a guard left syntax unparsed, so that another
	// parser may disagree about where inline code is.
	strained bool
}

var documentKey = parser.NewContextKey()

func documentOf(pc parser.Context) *document { return pc.Get(documentKey).(*document) }

// chatParser reads GFM without raw HTML and link reference definitions, both of
// which would hide text, and without bare links, which platforms find themselves.
var chatParser = sync.OnceValue(func() parser.Parser {
	return parser.NewParser(
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 100),
			util.Prioritized(parser.NewThematicBreakParser(), 200),
			util.Prioritized(shallow{parser.NewListParser()}, 300),
			util.Prioritized(parser.NewListItemParser(), 400),
			util.Prioritized(parser.NewCodeBlockParser(), 500),
			util.Prioritized(parser.NewATXHeadingParser(), 600),
			util.Prioritized(fenceRecorder{parser.NewFencedCodeBlockParser()}, 700),
			util.Prioritized(shallow{parser.NewBlockquoteParser()}, 800),
			util.Prioritized(parser.NewParagraphParser(), 1000),
		),
		parser.WithInlineParsers(
			util.Prioritized(codeSpans{parser.NewCodeSpanParser()}, 100),
			util.Prioritized(links{parser.NewLinkParser()}, 200),
			util.Prioritized(webAutoLinks{parser.NewAutoLinkParser()}, 300),
			util.Prioritized(emphasis{}, 500),
		),
		parser.WithParagraphTransformers(
			util.Prioritized(regularTables{extension.NewTableParagraphTransformer()}, 200),
		),
	)
})

func parse(src string) *document {
	d := &document{src: src, bytes: []byte(src), fences: map[ast.Node]*fence{}, spent: map[allowance]int{}}
	pc := parser.NewContext()
	pc.Set(documentKey, d)
	d.root = chatParser().Parse(text.NewReader(d.bytes), parser.WithContext(pc))
	return d
}

// walk visits the nodes under n in order, and the children of those for which
// visit returns true.
func walk(n ast.Node, visit func(ast.Node) bool) {
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		if visit(c) {
			walk(c, visit)
		}
	}
}

// lineAround returns the bounds of the line that holds offset i, less its newline.
func (d *document) lineAround(i int) (start, end int) {
	i = max(0, min(i, len(d.src)))
	line, _, _ := strings.Cut(d.src[i:], "\n")
	return strings.LastIndexByte(d.src[:i], '\n') + 1, i + len(line)
}

// containers returns what opens the quotes and list items around n on a first
// line, and what continues them on the next.
func (d *document) containers(n ast.Node) (lead, indent string) {
	for p := n.Parent(); p != nil; p = p.Parent() {
		switch p := p.(type) {
		case *ast.Blockquote:
			lead, indent = "> "+lead, "> "+indent
		case *ast.ListItem:
			marker := d.number(p) + string(p.Parent().(*ast.List).Marker)
			marker += strings.Repeat(" ", max(1, min(p.Offset-len(marker), 4)))
			lead, indent = marker+lead, strings.Repeat(" ", max(len(marker), p.Offset))+indent
		}
	}
	return lead, indent
}

// number returns the digits that a list item was written with, if any.
func (d *document) number(item *ast.ListItem) string {
	if !item.Parent().(*ast.List).IsOrdered() {
		return ""
	}
	s := strings.TrimLeft(d.src[max(0, min(item.Pos(), len(d.src))):], " \t")
	if digits := s[:len(s)-len(strings.TrimLeft(s, "0123456789"))]; digits != "" {
		return digits
	}
	return "1"
}

// fence describes a fenced code block.
type fence struct {
	at     int    // offset of the opening marker
	indent int    // of the marker, within its container
	marker string // the run of backticks or tildes
	end    int    // offset after the last line read
	closed bool
}

// fenceRecorder notes each fence in the document.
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

// maxLanguage is the longest word after a fence that is taken for a language.
const maxLanguage = 64

func (d *document) language(n *ast.FencedCodeBlock) string {
	if name := n.Language(d.bytes); len(name) <= maxLanguage {
		return string(name)
	}
	return ""
}
