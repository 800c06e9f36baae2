package yamlfile

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A layout says where the values of a tree stand in its text. It numbers lines and columns from 0.
type layout struct {
	*survey
	text string
	// blocks has the lists and maps that are written without brackets, and can be edited in place.
	blocks map[*Node]*block
	// named has the items of lists, by the value that they have under nameKey.
	nameKey string
	named   map[string][]*part
	// owned has, by line, the named item that a comment goes with.
	owned map[int]*part

	// The latest place that was looked up.
	atLine, atColumn, at int
}

// A block is a list or a map with a line, or more, for each of its parts.
type block struct {
	parts []*part
	// from and to are offsets. A block that follows a dash begins in the middle of a line.
	from, to int
	midLine  bool
}

// A part is an entry of a map, or an item of a list.
type part struct {
	key, value *Node
	column     int
	// The lines from gap are blank or comments on nothing in particular, those from lead are the
	// comments on this part, and those from first up to end are the part itself.
	gap, lead, first, end int
	// from and to are its offsets. An item in brackets has no dash, and ends with its own bracket.
	from, to   int
	inBrackets bool
	// owner is the nearest named item around it, or itself.
	owner *part
}

func layOut(text string, root *Node, nameKey string) *layout {
	l := &layout{
		survey: surveyOf(text), text: text, nameKey: nameKey,
		blocks: map[*Node]*block{}, named: map[string][]*part{}, owned: map[int]*part{}, atLine: -1,
	}
	l.place(root, len(l.lines)-1, nil)
	return l
}

// between returns the text from the start of one line to the start of another.
func (l *layout) between(from, to int) string { return l.text[l.lines[from].start:l.lines[to].start] }

// advance moves on to a node. It reports false for one that lies behind, which an alias stands for.
func (l *layout) advance(n *Node) bool {
	line, column := n.Line-1, n.Column-1
	if line < l.atLine || line == l.atLine && column <= l.atColumn {
		return false
	}
	if line > l.atLine {
		l.atLine, l.atColumn, l.at = line, 0, l.lines[line].start
	}
	for ; l.atColumn < column; l.atColumn++ {
		_, size := utf8.DecodeRuneInString(l.text[l.at:])
		l.at += size
	}
	return true
}

// place finds a value, which ends before the line limit, and all that it holds.
func (l *layout) place(n *Node, limit int, owner *part) {
	if n.Kind != List && n.Kind != Map || !l.advance(n) {
		return
	}
	if _, inBrackets := l.closes[l.at]; inBrackets {
		l.placeInBrackets(n)
		return
	}
	all := l.split(n.Kind, limit)
	parts := slices.DeleteFunc(slices.Clone(all), func(p *part) bool { return strings.HasPrefix(l.text[p.from:], "<<") })
	merges, count := len(parts) < len(all), len(n.Items)+len(n.Entries)
	if all[0].from >= all[0].to || len(parts) > count || len(parts) < count && !merges {
		return // the parser takes some indentation that YAML does not
	}
	if !merges {
		b := &block{parts: parts, from: l.lines[parts[0].gap].start, to: parts[len(parts)-1].to}
		if b.midLine = l.lines[parts[0].first].indent < parts[0].column; b.midLine {
			b.from = parts[0].from
		}
		l.blocks[n] = b
	}
	for i, p := range parts {
		if p.owner = owner; n.Kind == List {
			p.value = n.Items[i]
			l.name(p)
		} else {
			p.key, p.value = n.Entries[i].Key, n.Entries[i].Value
		}
		l.place(p.value, p.end, p.owner)
	}
}

// split cuts the block that begins at the current place into its parts.
func (l *layout) split(kind Kind, limit int) (parts []*part) {
	column, starts := l.atColumn, []int{l.atLine}
	for i := l.atLine + 1; i < limit; i++ {
		line := l.lines[i]
		if line.blank || line.continues || line.isComment() || line.indent > column {
			continue
		}
		rest := l.text[line.start+line.indent:]
		if strings.HasPrefix(rest, "...") || strings.HasPrefix(rest, "---") {
			limit = i
		} else if dashed := strings.HasPrefix(rest, "- ") || strings.HasPrefix(rest, "-\n"); dashed == (kind == List) {
			starts = append(starts, i)
		}
	}
	isComment := func(l line) bool { return l.isComment() && l.indent <= column }
	isLoose := func(l line) bool { return l.blank || isComment(l) }
	for i, first := range starts {
		p := &part{column: column, gap: first, lead: first, first: first, end: limit, from: l.lines[first].start + column}
		if l.lines[first].indent == column && (i > 0 || kind == List) {
			p.gap, p.lead = l.above(first, isLoose), l.above(first, isComment)
		}
		if i+1 < len(starts) {
			p.end = starts[i+1]
		}
		p.end = l.above(p.end, isLoose)
		p.to = l.lines[p.end].start
		parts = append(parts, p)
	}
	return parts
}

// above returns the first of the lines of a sort that come directly before a line.
func (l *layout) above(number int, of func(line) bool) int {
	for number > 0 && of(l.lines[number-1]) {
		number--
	}
	return number
}

func (l *layout) placeInBrackets(n *Node) {
	for _, e := range n.Entries {
		if (e.Value.Kind == List || e.Value.Kind == Map) && l.advance(e.Value) {
			l.placeInBrackets(e.Value)
		}
	}
	for _, item := range n.Items {
		if item.Kind != List && item.Kind != Map || !l.advance(item) {
			continue
		}
		if to, closed := l.closes[l.at]; closed {
			p := &part{value: item, inBrackets: true, lead: l.atLine, first: l.atLine, from: l.at, to: to}
			p.end = sort.Search(len(l.lines), func(i int) bool { return l.lines[i].start > to })
			if first := l.lines[p.first]; first.start+first.indent == p.from {
				p.lead = l.above(p.first, line.isComment)
			}
			l.name(p)
		}
		l.placeInBrackets(item)
	}
}

// name notes an item that has a name, and makes it the owner of the comments in and around it.
func (l *layout) name(p *part) {
	name := p.value.TextOf(l.nameKey)
	if name == "" {
		return
	}
	l.named[name], p.owner = append(l.named[name], p), p
	for i := p.lead; i < p.end; i++ {
		if at := l.lines[i].comment; at >= 0 && (at < p.to || strings.TrimLeft(l.text[p.to:at], " \t,") == "") {
			l.owned[i] = p
		}
	}
}

// commentsOf returns the comments on some lines that have this owner, which may be nil.
func (l *layout) commentsOf(owner *part, from, to int) (comments []string) {
	for i := from; i < to; i++ {
		if at := l.lines[i].comment; at >= 0 && l.owned[i] == owner {
			comments = append(comments, l.text[at:l.lines[i+1].start])
		}
	}
	return comments
}
