package yamlfile

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Stand-ins hide characters of a value from the lexer. They are Unicode noncharacters, which exist
// for such private use.
const (
	tabPlaceholder   = "\ufdd0"
	spacePlaceholder = "\ufdd1"
	colonPlaceholder = "\ufdd2"
)

// restorePlaceholders turns the stand-ins in a value back into what was typed.
func restorePlaceholders(value string) string {
	value = strings.ReplaceAll(value, tabPlaceholder, "\t")
	value = strings.ReplaceAll(value, spacePlaceholder, " ")
	return strings.ReplaceAll(value, colonPlaceholder, ":")
}

// preprocess reports indentation that is not spaces, and rewrites what the lexer gets wrong, without
// moving any line or column. Left alone, the lexer
//   - drops a tab from a plain value, loses its place after one in quotes, and refuses one on an
//     empty line;
//   - misplaces a value that has blanks after it, and drops the spaces that end a |- block;
//   - reads {list: [a:b]} as if a were a key.
//
// On its way it fills in a survey, unless that is nil.
func preprocess(text string, seen *textIndex) (string, Faults) {
	s := lineScanner{index: seen}
	var faults Faults
	number := 0
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		number++
		body := strings.TrimLeftFunc(line, unicode.IsSpace)
		spaces := len(line) - len(strings.TrimLeft(line, " "))
		indentText := line[:len(line)-len(body)]
		inBlock := s.inBlock(spaces, body == "")
		seen.addLine(line, len(indentText), inBlock || s.quote != 0, s.brackets > 0)
		switch {
		case inBlock:
			if kept, cut := strings.CutSuffix(line, " "); cut && body != "" {
				line = kept + spacePlaceholder
			}
			s.out.WriteString(line)
		case body == "":
		default:
			if spaces < len(indentText) && s.quote == 0 && body[0] != '#' {
				if line[spaces] != '\t' {
					faults = append(faults, Fault{Line: number, Column: spaces + 1,
						Problem: "this line is indented with a no-break or full-width space; indent with ordinary spaces"})
				} else if s.brackets == 0 {
					faults = append(faults, Fault{Line: number, Column: spaces + 1,
						Problem: "this line is indented with a tab, which YAML does not allow; indent with spaces"})
				}
			}
			s.out.WriteString(strings.Repeat(" ", utf8.RuneCountInString(indentText)))
			s.scan(body, spaces)
		}
		s.out.WriteByte('\n')
	}
	return s.out.String(), faults
}

// lineScanner follows just enough syntax to tell what is inside a value from what is between values.
type lineScanner struct {
	out      strings.Builder
	index    *textIndex
	quote    byte // the open quotation mark, or 0
	brackets int  // open […] and {…}
	// blockIndent is the least indentation of a line of the open | or > block, or 0. It is final once
	// the block's first line has been seen, or if its header gives the indentation.
	blockIndent      int
	blockIndentKnown bool
}

func (s *lineScanner) inBlock(spaces int, blank bool) bool {
	switch {
	case s.blockIndent == 0:
		return false
	case blank:
		return s.blockIndentKnown && spaces >= s.blockIndent
	case spaces < s.blockIndent:
		s.blockIndent = 0
		return false
	case !s.blockIndentKnown:
		s.blockIndent, s.blockIndentKnown = spaces, true
	}
	return true
}

// scan writes out a line, less its indentation.
func (s *lineScanner) scan(line string, indent int) {
	if !strings.HasSuffix(strings.TrimRight(line, " \t"), `\`) {
		line = strings.TrimRight(line, " \t")
	}
	atValueStart := true // a value may start here
	inAnchorOrTag := false
	for i := 0; i < len(line); i++ {
		c := line[i]
		blankFollows := i+1 == len(line) || isBlank(line[i+1])
		switch {
		case isBlank(c):
			rest := strings.TrimLeft(line[i:], " \t")
			tab := " "
			if s.quote != 0 || !atValueStart && !inAnchorOrTag && rest != "" && !s.endsValue(rest[0]) {
				tab = tabPlaceholder
			}
			s.out.WriteString(strings.ReplaceAll(line[i:len(line)-len(rest)], "\t", tab))
			i = len(line) - len(rest) - 1
			atValueStart, inAnchorOrTag = atValueStart || inAnchorOrTag, false
			continue
		case s.quote == '"' && c == '\\' && !blankFollows:
			s.out.WriteByte(c)
			i++
		case s.quote != 0:
			if c == s.quote {
				s.quote, atValueStart = 0, true
			}
		case c == '#' && (i == 0 || isBlank(line[i-1])):
			s.index.addComment(i)
			s.out.WriteString(strings.ReplaceAll(line[i:], "\t", " "))
			return
		case atValueStart && (c == '"' || c == '\''):
			s.quote = c
		case atValueStart && (c == '|' || c == '>'):
			header := line[i:min(i+len("|+2"), len(line))]
			s.blockIndent, s.blockIndentKnown = indent+1, strings.ContainsAny(header, "123456789")
		case atValueStart && (c == '&' || c == '!'):
			atValueStart, inAnchorOrTag = false, true
		case (c == '[' || c == '{') && (atValueStart || s.brackets > 0):
			s.index.openBracket(i)
			s.brackets, atValueStart = s.brackets+1, true
		case (c == ']' || c == '}') && s.brackets > 0:
			s.index.closeBracket(i)
			s.brackets, atValueStart = s.brackets-1, true
		case c == ',' && s.brackets > 0, c == ':' && (blankFollows || endsInQuote(line[:i]) && atValueStart):
			atValueStart = true
		case c == ':' && s.brackets > 0 && strings.IndexByte(",[]{}", line[i+1]) < 0:
			s.out.WriteString(colonPlaceholder)
			atValueStart = false
			continue
		case c != '-' || !blankFollows:
			atValueStart = false
		}
		s.out.WriteByte(line[i])
	}
}

func (s *lineScanner) endsValue(c byte) bool {
	return c == '#' || c == ':' || s.brackets > 0 && (c == ',' || c == ']' || c == '}')
}

func endsInQuote(s string) bool {
	s = strings.TrimRight(s, " \t")
	return strings.HasSuffix(s, `"`) || strings.HasSuffix(s, "'")
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
