package yamlfile

import "strings"

// A textIndex is what a tree leaves out of a text: its lines, comments and closing brackets. A
// lineScanner fills it in, and tells a nil one nothing.
type textIndex struct {
	lines []lineInfo
	// bracketEnds maps the offset of each [ and { to the offset after its partner.
	bracketEnds  map[int]int
	openBrackets []int
	size         int
}

type lineInfo struct {
	// start and comment are offsets in the text. The comment's is -1 if there is none.
	start, comment int
	indent         int
	blank          bool
	// isContinuation marks a line that begins inside quotes, brackets or a | or > block.
	isContinuation bool
}

func (l lineInfo) isComment() bool { return l.comment == l.start+l.indent }

func indexText(text string) *textIndex {
	s := &textIndex{bracketEnds: map[int]int{}}
	_, _ = preprocess(text, s)     // it has been parsed
	s.addLine("", 0, false, false) // so that the last line has an end
	return s
}

func (s *textIndex) addLine(text string, indent int, inValue, inBrackets bool) {
	if s != nil {
		blank := !inValue && strings.TrimSpace(text) == ""
		s.lines = append(s.lines, lineInfo{start: s.size, comment: -1, indent: indent, blank: blank, isContinuation: inValue || inBrackets})
		s.size += len(text) + 1
	}
}

// offset turns a place after the indentation of the current line into one in the text.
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
