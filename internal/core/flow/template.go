package flow

import "strings"

// A templatePart of a template is plain text, or the source of an expression.
type templatePart struct {
	text         string
	offset       int // of text in the template
	isExpression bool
}

// splitTemplate cuts text at each {{ … }}. If one is never closed, unclosed is its offset, and
// otherwise -1.
func splitTemplate(text string) (segments []templatePart, unclosed int) {
	for at := 0; at < len(text); {
		plain, rest, found := strings.Cut(text[at:], "{{")
		if plain != "" {
			segments = append(segments, templatePart{text: plain, offset: at})
		}
		if !found {
			break
		}
		at += len(plain) + len("{{")
		end := closingBraces(rest)
		if end < 0 {
			return segments, at - len("{{")
		}
		segments = append(segments, templatePart{text: rest[:end], offset: at, isExpression: true})
		at += end + len("}}")
	}
	return segments, -1
}

// closingBraces finds the first }} that belongs to no string or map literal.
func closingBraces(source string) int {
	depth := 0
	for i := 0; i < len(source); i++ {
		switch c := source[i]; c {
		case '"', '\'', '`':
			for i++; i < len(source) && source[i] != c; i++ {
				if source[i] == '\\' && c != '`' {
					i++
				}
			}
		case '{':
			depth++
		case '}':
			if depth == 0 && strings.HasPrefix(source[i:], "}}") {
				return i
			}
			depth = max(0, depth-1)
		}
	}
	return -1
}
