package browser

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"errand/internal/text/redact"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// A small crafted page can make the parser and the converter do a huge amount of work. These limits, and the
// code in this file, keep the work proportional to the size of the page.
const (
	maxTags = 300_000
	// maxDepth limits the nesting of elements, and maxNesting the nesting of lists and quotations. Deeper
	// content becomes plain text.
	maxDepth, maxNesting = 64, 8
	// maxSpan limits the rows or columns that one table cell covers.
	maxSpan = 50
)

var errTooComplex = fmt.Errorf("it has more than %d tags or %d MiB of links", maxTags, maxPage>>20)

// A document is a page reduced to what Markdown can show.
type document struct {
	root  *html.Node
	title string
	base  *url.URL
	// searchCost sums each node's size times its depth, because the search for an article reads a node once
	// for each ancestor.
	searchCost int
	linkBytes  int
}

// A contextReader fails when its context is done. This is the only way to cancel the HTML parser.
type contextReader struct {
	ctx context.Context
	io.Reader
}

func (r contextReader) Read(buf []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(buf[:min(len(buf), 4<<10)])
}

func parseHTML(ctx context.Context, source string, location *url.URL) (d *document, err error) {
	d = &document{base: location}
	if source, err = d.filterTokens(source); err != nil {
		return nil, err
	}
	if d.root, err = html.Parse(contextReader{ctx, strings.NewReader(source)}); err != nil {
		return nil, fmt.Errorf("its HTML cannot be read (%w); open it in the browser", err)
	}
	d.simplify(d.root, 0, 0)
	if d.linkBytes > maxPage {
		return nil, errTooComplex
	}
	return d, nil
}

// filterTokens extracts the title and the base URL, and drops the tokens that Markdown cannot show. It also
// drops nested emphasis of one kind, because the parser repeats all open emphasis in every later paragraph.
func (d *document) filterTokens(source string) (string, error) {
	var kept strings.Builder
	var inside atom.Atom // the element whose raw text comes next
	open := map[atom.Atom]bool{}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tags := 0; tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		starts, raw := token.Type == html.StartTagToken, inside
		inside = 0
		if token.Type == html.SelfClosingTagToken || token.DataAtom == atom.Noscript {
			tokens.NextIsNotRawText()
		}
		switch token.DataAtom {
		case atom.Script, atom.Style, atom.Title, atom.Iframe, atom.Textarea, atom.Noembed, atom.Noframes:
			if starts {
				inside = token.DataAtom
			}
			continue
		case atom.Noscript, atom.Meta, atom.Link, atom.Input, atom.Font, atom.U, atom.Big, atom.Small, atom.Nobr:
			continue
		case atom.Base:
			if base, err := d.base.Parse(attribute(token.Attr, "href")); err == nil && len(base.String()) <= maxURL {
				d.base = base
			}
			continue
		case atom.B, atom.Strong, atom.I, atom.Em, atom.Code, atom.Tt, atom.S, atom.Strike:
			opens := token.Type != html.EndTagToken
			if opens && open[token.DataAtom] {
				continue
			}
			open[token.DataAtom] = opens
		}
		switch {
		case raw == atom.Title && d.title == "" && token.Type == html.TextToken:
			d.title = redact.Excerpt(token.Data, maxLine)
		case raw != 0 && token.Type == html.TextToken || token.Type == html.CommentToken:
		default:
			if token.Type != html.TextToken && token.Type != html.EndTagToken {
				tags++
			}
			if tags > maxTags {
				return "", errTooComplex
			}
			token.Attr = slices.DeleteFunc(token.Attr, isDroppedAttribute)
			token.Attr = token.Attr[:min(len(token.Attr), 8)]
			kept.WriteString(token.String())
		}
	}
	return kept.String(), nil
}

func isDroppedAttribute(a html.Attribute) bool {
	switch a.Key {
	case "href", "src":
		return len(a.Val) > maxURL
	case "alt", "class", "id", "role", "style", "hidden", "colspan", "rowspan", "start":
		return len(a.Val) > 1<<10
	}
	return true
}

// simplify empties hidden elements, makes links absolute, and flattens deep nesting and layout tables.
func (d *document) simplify(parent *html.Node, depth, nesting int) {
	for _, n := range slices.Collect(parent.ChildNodes()) {
		d.searchCost += depth * (len(n.Data) + 50)
		if n.Type != html.ElementNode || d.linkBytes > maxPage {
			continue
		}
		if isHidden(n) {
			*n = html.Node{Type: html.ElementNode, Data: "span", DataAtom: atom.Span, Parent: parent, PrevSibling: n.PrevSibling, NextSibling: n.NextSibling}
			continue
		}
		d.resolveLinks(n)
		nested := nesting
		switch n.DataAtom {
		case atom.Ul, atom.Ol, atom.Blockquote:
			nested++
			if nested > maxNesting {
				n.Data, n.DataAtom = "div", atom.Div
			}
		case atom.Table:
			if fitsMarkdownTable(n) {
				escapePipes(n)
			} else {
				tableToParagraphs(n)
			}
		}
		if depth < maxDepth {
			d.simplify(n, depth+1, nested)
		} else {
			flatten(n)
		}
	}
}

func isHidden(n *html.Node) bool {
	if n.DataAtom == atom.Html || n.DataAtom == atom.Body { // Some pages hide these until a script has run.
		return false
	}
	return n.DataAtom == atom.Svg || n.DataAtom == atom.Template ||
		slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "hidden" && a.Val != "until-found" }) ||
		strings.Contains(strings.ReplaceAll(attribute(n.Attr, "style"), " ", ""), "display:none")
}

func (d *document) resolveLinks(n *html.Node) {
	for i, a := range n.Attr {
		if a.Key != "href" && a.Key != "src" {
			continue
		}
		n.Attr[i].Val = ""
		if u, err := d.base.Parse(strings.TrimSpace(a.Val)); err == nil && u.Scheme != "data" && u.Scheme != "javascript" {
			n.Attr[i].Val = u.String()
			d.linkBytes += len(n.Attr[i].Val)
		}
	}
}

// fitsMarkdownTable reports whether a table can become Markdown of a size proportional to its cell count.
func fitsMarkdownTable(table *html.Node) bool {
	var rows, cells, width, widest, covered int
	for n := range table.Descendants() {
		switch n.DataAtom {
		case atom.Table, atom.Ul, atom.Ol, atom.Blockquote, atom.Pre, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
			return false
		case atom.Tr:
			rows, width = rows+1, 0
		case atom.Td, atom.Th:
			across, down := cellSpan(n, "colspan"), cellSpan(n, "rowspan")
			if across > maxSpan || down > maxSpan {
				return false
			}
			cells, width, covered = cells+1, width+across, covered+across*down
			widest = max(widest, width)
		}
	}
	return attribute(table.Attr, "role") != "presentation" && max(rows*widest, covered) <= 8*cells
}

func cellSpan(cell *html.Node, key string) int {
	n, _ := strconv.Atoi(attribute(cell.Attr, key))
	return max(n, 1)
}

func escapePipes(table *html.Node) {
	for n := range table.Descendants() {
		if n.Type == html.TextNode {
			n.Data = strings.ReplaceAll(n.Data, "|", `\|`)
		}
	}
}

// tableToParagraphs turns each row of a table into a paragraph.
func tableToParagraphs(n *html.Node) {
	if n.DataAtom == atom.Td || n.DataAtom == atom.Th {
		n.Data, n.DataAtom = "span", atom.Span
		n.AppendChild(&html.Node{Type: html.TextNode, Data: " "})
		return
	}
	n.Data, n.DataAtom = "div", atom.Div
	for child := range n.ChildNodes() {
		switch child.DataAtom {
		case atom.Thead, atom.Tbody, atom.Tfoot, atom.Tr, atom.Td, atom.Th:
			tableToParagraphs(child)
		}
	}
}

// flatten replaces the children of an element with their text.
func flatten(n *html.Node) {
	var text strings.Builder
	for inner := range n.Descendants() {
		if inner.Type == html.TextNode {
			text.WriteString(inner.Data + " ")
		}
	}
	n.FirstChild, n.LastChild = nil, nil
	n.AppendChild(&html.Node{Type: html.TextNode, Data: text.String()})
}

func attribute(attributes []html.Attribute, key string) string {
	for _, a := range attributes {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}
