package yamlfile

import "strings"

// A textIndex records what the Node tree omits: lines, comments and closing brackets. A lineScanner fills it in.
// The methods that record something do nothing on a nil textIndex.
type textIndex struct {
	lines []lineInfo
	// bracketEnds maps the offset of each [ and { to the offset just after its closing bracket.
	bracketEnds  map[int]int
	openBrackets []int
	size         int
}

type lineInfo struct {
	// start and comment are byte offsets in the text. comment is -1 if the line has no comment.
	start, comment int
	indent         int
	blank          bool
	// isContinuation is true if the line starts inside quotes, brackets or a | or > block.
	isContinuation bool
}

func (l lineInfo) isComment() bool { return l.comment == l.start+l.indent }

func indexText(text string) *textIndex {
	x := &textIndex{bracketEnds: map[int]int{}}
	_, _ = preprocess(text, x)     // The text has already been parsed without faults.
	x.addLine("", 0, false, false) // An extra line marks where the last line ends.
	return x
}

func (x *textIndex) addLine(text string, indent int, inValue, inBrackets bool) {
	if x != nil {
		blank := !inValue && strings.TrimSpace(text) == ""
		x.lines = append(x.lines, lineInfo{start: x.size, comment: -1, indent: indent, blank: blank, isContinuation: inValue || inBrackets})
		x.size += len(text) + 1
	}
}

// offset converts a position after the current line's indentation to an offset in the text.
func (x *textIndex) offset(at int) int {
	current := x.lines[len(x.lines)-1]
	return current.start + current.indent + at
}

func (x *textIndex) addComment(at int) {
	if x != nil {
		x.lines[len(x.lines)-1].comment = x.offset(at)
	}
}

func (x *textIndex) openBracket(at int) {
	if x != nil {
		x.openBrackets = append(x.openBrackets, x.offset(at))
	}
}

func (x *textIndex) closeBracket(at int) {
	if x != nil {
		last := len(x.openBrackets) - 1
		x.bracketEnds[x.openBrackets[last]], x.openBrackets = x.offset(at)+1, x.openBrackets[:last]
	}
}
