package flow

import "strings"

// A templatePart is either plain text or the source of one expression.
type templatePart struct {
	text         string
	offset       int // The byte offset of text in the template.
	isExpression bool
}

// splitTemplate splits text into plain text and {{ … }} expressions. Unclosed is the offset of a {{ that is never
// closed, or -1.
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

// closingBraces returns the offset of the first }} outside any string or map literal, or -1.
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
