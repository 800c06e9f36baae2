package yamlfile

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A layout says where the values of a tree stand in its text. It numbers lines and columns from 0.
type layout struct {
	*textIndex
	text string
	// blocks has the lists and maps that are written without brackets, and can be edited in place.
	blocks map[*Node]*block
	// named has the items of lists, by the value that they have under nameKey.
	nameKey     string
	itemsByName map[string][]*element
	// commentOwners has, by line, the named item that a comment goes with.
	commentOwners map[int]*element

	// The latest place that was looked up.
	cursorLine, cursorColumn, cursorOffset int
}

// A block is a list or a map with a line, or more, for each of its parts.
type block struct {
	elements []*element
	// from and to are offsets. A block that follows a dash begins in the middle of a line.
	from, to int
	midLine  bool
}

// A element is an entry of a map, or an item of a list.
type element struct {
	key, value *Node
	column     int
	// The lines from gap are blank or comments on nothing in particular, those from lead are the
	// comments on this part, and those from first up to end are the part itself.
	gapLine, commentLine, firstLine, endLine int
	// from and to are its offsets. An item in brackets has no dash, and ends with its own bracket.
	from, to   int
	inBrackets bool
	// owner is the nearest named item around it, or itself.
	owner *element
}

func newLayout(text string, root *Node, nameKey string) *layout {
	l := &layout{
		textIndex: indexText(text), text: text, nameKey: nameKey,
		blocks: map[*Node]*block{}, itemsByName: map[string][]*element{}, commentOwners: map[int]*element{}, cursorLine: -1,
	}
	l.addValue(root, len(l.lines)-1, nil)
	return l
}

// linesText returns the text from the start of one line to the start of another.
func (l *layout) linesText(from, to int) string { return l.text[l.lines[from].start:l.lines[to].start] }

// seek moves on to a node. It reports false for one that lies behind, which an alias stands for.
func (l *layout) seek(n *Node) bool {
	line, column := n.Line-1, n.Column-1
	if line < l.cursorLine || line == l.cursorLine && column <= l.cursorColumn {
		return false
	}
	if line > l.cursorLine {
		l.cursorLine, l.cursorColumn, l.cursorOffset = line, 0, l.lines[line].start
	}
	for ; l.cursorColumn < column; l.cursorColumn++ {
		_, size := utf8.DecodeRuneInString(l.text[l.cursorOffset:])
		l.cursorOffset += size
	}
	return true
}

// addValue finds a value, which ends before the line limit, and all that it holds.
func (l *layout) addValue(n *Node, limit int, owner *element) {
	if n.Kind != List && n.Kind != Map || !l.seek(n) {
		return
	}
	if _, inBrackets := l.bracketEnds[l.cursorOffset]; inBrackets {
		l.addBracketed(n)
		return
	}
	all := l.splitBlock(n.Kind, limit)
	parts := slices.DeleteFunc(slices.Clone(all), func(p *element) bool { return strings.HasPrefix(l.text[p.from:], "<<") })
	merges, count := len(parts) < len(all), len(n.Items)+len(n.Entries)
	if all[0].from >= all[0].to || len(parts) > count || len(parts) < count && !merges {
		return // the parser takes some indentation that YAML does not
	}
	if !merges {
		b := &block{elements: parts, from: l.lines[parts[0].gapLine].start, to: parts[len(parts)-1].to}
		if b.midLine = l.lines[parts[0].firstLine].indent < parts[0].column; b.midLine {
			b.from = parts[0].from
		}
		l.blocks[n] = b
	}
	for i, p := range parts {
		p.owner = owner
		if n.Kind == List {
			p.value = n.Items[i]
			l.addNamedItem(p)
		} else {
			p.key, p.value = n.Entries[i].Key, n.Entries[i].Value
		}
		l.addValue(p.value, p.endLine, p.owner)
	}
}

// splitBlock cuts the block that begins at the current place into its parts.
func (l *layout) splitBlock(kind Kind, limit int) (parts []*element) {
	column, starts := l.cursorColumn, []int{l.cursorLine}
	for i := l.cursorLine + 1; i < limit; i++ {
		line := l.lines[i]
		if line.blank || line.isContinuation || line.isComment() || line.indent > column {
			continue
		}
		rest := l.text[line.start+line.indent:]
		if strings.HasPrefix(rest, "...") || strings.HasPrefix(rest, "---") {
			limit = i
		} else if dashed := strings.HasPrefix(rest, "- ") || strings.HasPrefix(rest, "-\n"); dashed == (kind == List) {
			starts = append(starts, i)
		}
	}
	isComment := func(l lineInfo) bool { return l.isComment() && l.indent <= column }
	isBlankOrComment := func(l lineInfo) bool { return l.blank || isComment(l) }
	for i, first := range starts {
		p := &element{column: column, gapLine: first, commentLine: first, firstLine: first, endLine: limit, from: l.lines[first].start + column}
		if l.lines[first].indent == column && (i > 0 || kind == List) {
			p.gapLine, p.commentLine = l.firstLineAbove(first, isBlankOrComment), l.firstLineAbove(first, isComment)
		}
		if i+1 < len(starts) {
			p.endLine = starts[i+1]
		}
		p.endLine = l.firstLineAbove(p.endLine, isBlankOrComment)
		p.to = l.lines[p.endLine].start
		parts = append(parts, p)
	}
	return parts
}

// firstLineAbove returns the first of the lines of a sort that come directly before a line.
func (l *layout) firstLineAbove(number int, matches func(lineInfo) bool) int {
	for number > 0 && matches(l.lines[number-1]) {
		number--
	}
	return number
}

func (l *layout) addBracketed(n *Node) {
	for _, e := range n.Entries {
		if (e.Value.Kind == List || e.Value.Kind == Map) && l.seek(e.Value) {
			l.addBracketed(e.Value)
		}
	}
	for _, item := range n.Items {
		if item.Kind != List && item.Kind != Map || !l.seek(item) {
			continue
		}
		if to, closed := l.bracketEnds[l.cursorOffset]; closed {
			p := &element{value: item, inBrackets: true, commentLine: l.cursorLine, firstLine: l.cursorLine, from: l.cursorOffset, to: to}
			p.endLine = sort.Search(len(l.lines), func(i int) bool { return l.lines[i].start > to })
			if first := l.lines[p.firstLine]; first.start+first.indent == p.from {
				p.commentLine = l.firstLineAbove(p.firstLine, lineInfo.isComment)
			}
			l.addNamedItem(p)
		}
		l.addBracketed(item)
	}
}

// addNamedItem notes an item that has a name, and makes it the owner of the comments in and around it.
func (l *layout) addNamedItem(p *element) {
	name := p.value.TextOf(l.nameKey)
	if name == "" {
		return
	}
	l.itemsByName[name], p.owner = append(l.itemsByName[name], p), p
	for i := p.commentLine; i < p.endLine; i++ {
		if at := l.lines[i].comment; at >= 0 && (at < p.to || strings.TrimLeft(l.text[p.to:at], " \t,") == "") {
			l.commentOwners[i] = p
		}
	}
}

// commentsOf returns the comments on some lines that have this owner, which may be nil.
func (l *layout) commentsOf(owner *element, from, to int) (comments []string) {
	for i := from; i < to; i++ {
		if at := l.lines[i].comment; at >= 0 && l.commentOwners[i] == owner {
			comments = append(comments, l.text[at:l.lines[i+1].start])
		}
	}
	return comments
}
