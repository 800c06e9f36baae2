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
	s := &textIndex{bracketEnds: map[int]int{}}
	_, _ = preprocess(text, s)     // The text has already been parsed without faults.
	s.addLine("", 0, false, false) // An extra line marks where the last line ends.
	return s
}

func (s *textIndex) addLine(text string, indent int, inValue, inBrackets bool) {
	if s != nil {
		blank := !inValue && strings.TrimSpace(text) == ""
		s.lines = append(s.lines, lineInfo{start: s.size, comment: -1, indent: indent, blank: blank, isContinuation: inValue || inBrackets})
		s.size += len(text) + 1
	}
}

// offset converts a position in the current line, counted from the end of its indentation, to an offset in the
// text.
func (s *textIndex) offset(at int) int {
	current := s.lines[len(s.lines)-1]
	return current.start + current.indent + at
}

func (s *textIndex) addComment(at int) {
	if s != nil {
		s.lines[len(s.lines)-1].comment = s.offset(at)
	}
}

func (s *textIndex) openBracket(at int) {
	if s != nil {
		s.openBrackets = append(s.openBrackets, s.offset(at))
	}
}

func (s *textIndex) closeBracket(at int) {
	if s != nil {
		last := len(s.openBrackets) - 1
		s.bracketEnds[s.openBrackets[last]], s.openBrackets = s.offset(at)+1, s.openBrackets[:last]
	}
}
