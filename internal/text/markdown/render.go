package markdown

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// A renderer converts a document to text and spans.
type renderer struct {
	*document
	spanBuilder
}

func (r *renderer) blocks(parent ast.Node, gap int) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n.PreviousSibling() != nil {
			r.pendingNewlines = gap
		}
		r.block(n)
	}
}

func (r *renderer) block(n ast.Node) {
	switch n := n.(type) {
	case *ast.Heading:
		r.styled(Span{Style: Bold}, func() { r.inlines(n) })
	case *ast.Blockquote:
		r.styled(Span{Style: Quote}, func() { r.blocks(n, paragraphGap) })
	case *ast.List:
		r.list(n)
	case *ast.ThematicBreak:
		r.write("———")
	case *ast.CodeBlock:
		r.codeBlock(string(n.Lines().Value(r.bytes)), "")
	case *ast.FencedCodeBlock:
		r.codeBlock(string(n.Lines().Value(r.bytes)), r.language(n))
	case *extast.Table:
		r.table(n)
	default:
		r.inlines(n)
	}
}

// codeBlock writes a block of code. The code is not indented, even inside a list.
func (r *renderer) codeBlock(code, language string) {
	indent := r.indent
	if indent != "" {
		r.pendingNewlines = max(r.pendingNewlines, lineGap)
	}
	r.indent = ""
	r.code(Span{Style: Pre, Language: language}, strings.Trim(code, "\n"))
	r.indent = indent
}

func (r *renderer) list(list *ast.List) {
	gap, indent, number := paragraphGap, r.indent, list.Start
	if list.IsTight {
		gap = lineGap
	}
	for item := list.FirstChild(); item != nil; item = item.NextSibling() {
		if item.PreviousSibling() != nil {
			r.pendingNewlines = gap
		}
		if list.IsOrdered() {
			r.write(strconv.Itoa(number) + ". ")
			number++
		} else {
			r.write("• ")
		}
		r.indent = indent + "   "
		r.blocks(item, gap)
		r.indent = indent
	}
}

func (r *renderer) inlines(parent ast.Node) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch node := n.(type) {
		case *ast.Text:
			n = r.text(node)
		case *ast.CodeSpan:
			r.code(Span{Style: Code}, r.codeSpan(node))
		case *ast.Emphasis:
			style := Italic
			if node.Level == 2 {
				style = Bold
			}
			r.styled(Span{Style: style}, func() { r.inlines(node) })
		case *extast.Strikethrough:
			r.styled(Span{Style: Strike}, func() { r.inlines(node) })
		case *ast.Link:
			r.link(node, unescape(string(node.Destination)))
		case *ast.Image:
			r.link(node, unescape(string(node.Destination)))
		case *ast.AutoLink:
			r.link(node, string(node.URL(r.bytes)))
		}
	}
}

// text writes t and the adjacent text nodes on the same line, and returns the last of them.
func (r *renderer) text(t *ast.Text) *ast.Text {
	start := t.Segment.Start
	for !t.SoftLineBreak() && !t.HardLineBreak() {
		next, ok := t.NextSibling().(*ast.Text)
		if !ok || next.Segment.Start != t.Segment.Stop {
			break
		}
		t = next
	}
	s := r.src[start:t.Segment.Stop]
	if t.HardLineBreak() && strings.HasPrefix(r.src[t.Segment.Stop:], `\`) && isWindowsPath(s[strings.LastIndexByte(s, ' ')+1:]+`\`) {
		s += `\`
	}
	r.write(unescape(s))
	if t.SoftLineBreak() || t.HardLineBreak() {
		r.pendingNewlines = lineGap
	}
	return t
}

func (r *renderer) codeSpan(n *ast.CodeSpan) string {
	var code []byte
	for c := n.FirstChild(); c != nil; c = c.NextSibling() {
		code = append(code, c.(*ast.Text).Value(r.bytes)...)
	}
	return strings.ReplaceAll(string(code), "\n", " ")
}

// link writes a link's label. If platforms would not accept the address as a link, it is written as text.
func (r *renderer) link(n ast.Node, address string) {
	switch {
	case isWebLink(address) && !r.isOpen(Link):
		r.styled(Span{Style: Link, URL: address}, func() {
			start := len(r.out)
			r.inlines(n)
			if isBlank(string(r.out[start:])) {
				r.write(address)
			}
		})
	case !n.HasChildren() && address != "":
		r.write(address)
	case address == "" || r.pendingNewlines == 0 && len(r.out) > 0 && IsAlnum(rune(r.out[len(r.out)-1])):
		r.write("[") // This is probably code, such as handlers[name](request).
		r.inlines(n)
		r.write("](" + address + ")")
	default:
		r.inlines(n)
		r.write(" (" + address + ")")
	}
}

// isWebLink reports whether address is a mailto URL, or an HTTP URL whose host name has a dot. Platforms
// refuse links to other hosts, such as localhost.
func isWebLink(address string) bool {
	u, err := url.Parse(address)
	if err != nil || strings.Contains(address, " ") {
		return false
	}
	return u.Scheme == "mailto" && u.Opaque != "" ||
		(u.Scheme == "http" || u.Scheme == "https") && strings.Contains(u.Hostname(), ".")
}
