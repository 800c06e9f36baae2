package yamlfile

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A layout records where each node of a tree is in the source text. Its lines and columns start at 0.
type layout struct {
	*textIndex
	text string
	// blocks holds the lists and maps that are written without brackets. Only these can be edited in place.
	blocks map[*Node]*block
	// itemsByName indexes list items by the value of their nameKey.
	nameKey     string
	itemsByName map[string][]*element
	// commentOwners maps a line to the named item that owns the comment on that line.
	commentOwners map[int]*element

	// The cursor is the position of the last node that was visited.
	cursorLine, cursorColumn, cursorOffset int
}

// A block is a list or a map in block style, where each element starts a line.
type block struct {
	elements []*element
	// from and to are byte offsets. midLine is true if the block starts after a list item's dash.
	from, to int
	midLine  bool
}

// An element is one entry of a map, or one item of a list.
type element struct {
	key, value *Node
	column     int
	// Blank lines and standalone comments start at gapLine. The comments directly above the element start at
	// commentLine. The element itself runs from firstLine up to endLine.
	gapLine, commentLine, firstLine, endLine int
	// from and to are byte offsets. An item inside brackets has no dash, and ends at its own closing bracket.
	from, to   int
	inBrackets bool
	// owner is the nearest named item that contains this element. It may be the element itself.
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

// seek moves the cursor forward to a node. It returns false if the node is behind the cursor, which means that it
// was reached through an alias.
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

// addValue records the layout of n and its children. The value ends before the line number limit.
func (l *layout) addValue(n *Node, limit int, owner *element) {
	if n.Kind != List && n.Kind != Map || !l.seek(n) {
		return
	}
	if _, inBrackets := l.bracketEnds[l.cursorOffset]; inBrackets {
		l.addBracketed(n)
		return
	}
	all := l.splitBlock(n.Kind, limit)
	elements := slices.DeleteFunc(slices.Clone(all), func(p *element) bool { return strings.HasPrefix(l.text[p.from:], "<<") })
	merges, count := len(elements) < len(all), len(n.Items)+len(n.Entries)
	if all[0].from >= all[0].to || len(elements) > count || len(elements) < count && !merges {
		return // The parser accepts some indentation that is not valid YAML.
	}
	if !merges {
		b := &block{elements: elements, from: l.lines[elements[0].gapLine].start, to: elements[len(elements)-1].to}
		if b.midLine = l.lines[elements[0].firstLine].indent < elements[0].column; b.midLine {
			b.from = elements[0].from
		}
		l.blocks[n] = b
	}
	for i, p := range elements {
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

// splitBlock splits the block that starts at the cursor into its elements.
func (l *layout) splitBlock(kind Kind, limit int) (elements []*element) {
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
		elements = append(elements, p)
	}
	return elements
}

// firstLineAbove moves up from a line while the lines match, and returns the topmost line that it reached.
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

// addNamedItem indexes an item that has a name, and makes it the owner of the comments inside and above it.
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

// commentsOf returns owner's comments in a range of lines. A nil owner selects the comments with no owner.
func (l *layout) commentsOf(owner *element, from, to int) (comments []string) {
	for i := from; i < to; i++ {
		if at := l.lines[i].comment; at >= 0 && l.commentOwners[i] == owner {
			comments = append(comments, l.text[at:l.lines[i+1].start])
		}
	}
	return comments
}
