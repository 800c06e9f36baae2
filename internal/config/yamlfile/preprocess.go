package yamlfile

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// These placeholders hide characters of a value from the lexer. Unicode reserves them for internal use.
const (
	tabPlaceholder   = "\ufdd0"
	spacePlaceholder = "\ufdd1"
	colonPlaceholder = "\ufdd2"
)

var placeholderRestorer = strings.NewReplacer(tabPlaceholder, "\t", spacePlaceholder, " ", colonPlaceholder, ":")

// preprocess reports indentation that is not made of spaces, and works around bugs in goccy's lexer. It does not
// move any line or column. Without it, the lexer:
//   - drops a tab from a plain value, miscounts columns after a tab in quotes, and rejects a tab on an empty line;
//   - misplaces a value that has trailing spaces, and drops the spaces at the end of a |- block;
//   - reads {list: [a:b]} as if a were a key.
//
// If the index is not nil, preprocess also fills it in.
//
// go.yaml.in/yaml/v4 lacks these bugs, but it rejects JSON's surrogate pairs, non-ASCII anchors and U+2028 in a
// block. It also has no tokens for checkLimits, and allocated 948 MB for a 1 MiB list.
func preprocess(text string, index *textIndex) (string, Faults) {
	s := lineScanner{index: index}
	var faults Faults
	number := 0
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		number++
		body := strings.TrimLeftFunc(line, unicode.IsSpace)
		spaces := len(line) - len(strings.TrimLeft(line, " "))
		indentText := line[:len(line)-len(body)]
		inBlock := s.inBlock(spaces, body == "")
		index.addLine(line, len(indentText), inBlock || s.quote != 0, s.brackets > 0)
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

// A lineScanner tracks just enough YAML syntax to know whether a character is inside a value.
type lineScanner struct {
	out      strings.Builder
	index    *textIndex
	quote    byte // The open quotation mark, or 0.
	brackets int  // The number of open […] and {…}.
	// blockIndent is the minimum indentation of the open | or > block, or 0 outside a block. It is known after the
	// block's first line, or at once if the block's header states it.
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

// scan copies one line to the output, and inserts placeholders. The caller has removed the line's indentation.
func (s *lineScanner) scan(line string, indent int) {
	if !strings.HasSuffix(strings.TrimRight(line, " \t"), `\`) {
		line = strings.TrimRight(line, " \t")
	}
	atValueStart := true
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
