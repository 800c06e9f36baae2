package yamlfile

import "strings"

// A survey is what a tree leaves out of a text: its lines, comments and closing brackets. A
// lineScanner fills it in, and tells a nil one nothing.
type survey struct {
	lines []line
	// closes maps the offset of each [ and { to the offset after its partner.
	closes map[int]int
	opened []int
	size   int
}

type line struct {
	// start and comment are offsets in the text. The comment's is -1 if there is none.
	start, comment int
	indent         int
	blank          bool
	// continues marks a line that begins inside quotes, brackets or a | or > block.
	continues bool
}

func (l line) isComment() bool { return l.comment == l.start+l.indent }

func surveyOf(text string) *survey {
	s := &survey{closes: map[int]int{}}
	_, _ = prepare(text, s)     // it has been parsed
	s.line("", 0, false, false) // so that the last line has an end
	return s
}

func (s *survey) line(text string, indent int, inValue, inBrackets bool) {
	if s != nil {
		blank := !inValue && strings.TrimSpace(text) == ""
		s.lines = append(s.lines, line{start: s.size, comment: -1, indent: indent, blank: blank, continues: inValue || inBrackets})
		s.size += len(text) + 1
	}
}

// offset turns a place after the indentation of the current line into one in the text.
func (s *survey) offset(at int) int {
	current := s.lines[len(s.lines)-1]
	return current.start + current.indent + at
}

func (s *survey) comment(at int) {
	if s != nil {
		s.lines[len(s.lines)-1].comment = s.offset(at)
	}
}

func (s *survey) open(at int) {
	if s != nil {
		s.opened = append(s.opened, s.offset(at))
	}
}

func (s *survey) close(at int) {
	if s != nil {
		last := len(s.opened) - 1
		s.closes[s.opened[last]], s.opened = s.offset(at)+1, s.opened[:last]
	}
}
