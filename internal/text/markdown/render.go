package markdown

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	extast "github.com/yuin/goldmark/extension/ast"
)

// renderer draws a document on a canvas.
type renderer struct {
	*document
	canvas
}

func (r *renderer) blocks(parent ast.Node, gap int) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if n.PreviousSibling() != nil {
			r.gap = gap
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
		r.pre(string(n.Lines().Value(r.bytes)), "")
	case *ast.FencedCodeBlock:
		r.pre(string(n.Lines().Value(r.bytes)), r.language(n))
	case *extast.Table:
		r.table(n)
	default:
		r.inlines(n)
	}
}

// pre writes a block of code, which a list does not indent.
func (r *renderer) pre(code, language string) {
	indent := r.indent
	if indent != "" {
		r.gap = max(r.gap, lineGap)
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
			r.gap = gap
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

// text writes t and the text nodes that continue it, and returns the last of them.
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
		r.gap = lineGap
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

// link writes a link's label. An address that cannot be a Link is shown as text.
func (r *renderer) link(n ast.Node, address string) {
	switch {
	case isWebLink(address) && !r.within(Link):
		r.styled(Span{Style: Link, URL: address}, func() {
			start := len(r.out)
			if r.inlines(n); isBlank(string(r.out[start:])) {
				r.write(address)
			}
		})
	case !n.HasChildren() && address != "":
		r.write(address)
	case address == "" || r.gap == 0 && len(r.out) > 0 && isAlnum(rune(r.out[len(r.out)-1])):
		r.write("[") // code, such as handlers[name](request)
		r.inlines(n)
		r.write("](" + address + ")")
	default:
		r.inlines(n)
		r.write(" (" + address + ")")
	}
}

// isWebLink reports whether address is for mail or for a web host with a full
// name. Platforms refuse links to other hosts, such as localhost.
func isWebLink(address string) bool {
	u, err := url.Parse(address)
	if err != nil || strings.Contains(address, " ") {
		return false
	}
	return u.Scheme == "mailto" && u.Opaque != "" ||
		(u.Scheme == "http" || u.Scheme == "https") && strings.Contains(u.Hostname(), ".")
}
