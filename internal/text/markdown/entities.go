package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// Entities returns src as a person should see it, and its formatting.
//
// The text is valid UTF-8, neither starts nor ends with white space, and is blank
// only if src is. Spans are ordered by start, outer first. They are never empty
// and nest properly; a Quote holds no Quote; Code and Pre hold nothing and lie
// within nothing but a Quote; a Link leads to an http, https or mailto address.
func Entities(src string) (text string, spans []Span) {
	if trimmed := strings.TrimRightFunc(src, unicode.IsSpace); isPlain(trimmed) {
		return trimmed, nil
	}
	return render(src)
}

func render(src string) (string, []Span) {
	src = strings.ReplaceAll(strings.ToValidUTF8(src, "\ufffd"), "\r\n", "\n")
	r := renderer{document: parse(strings.TrimRightFunc(src, unicode.IsSpace))}
	r.blocks(r.root, paragraphGap)
	if text, spans := r.finish(); text != "" {
		return text, spans
	}
	return strings.TrimSpace(src), nil
}

// isPlain reports whether s, which ends in no white space, renders as itself.
func isPlain(s string) bool {
	if first, _ := utf8.DecodeRuneInString(s); unicode.IsSpace(first) || startsBlock(s) {
		return false
	}
	for i := range len(s) {
		switch s[i] {
		case '*', '_', '~', '`', '[', '<', '&', '\\', '\r', '\t', '\v', '\f':
			return false
		case '\n':
			if s[i-1] == ' ' || strings.HasPrefix(s[i:], "\n\n\n") || startsBlock(s[i+1:]) {
				return false
			}
		}
	}
	return utf8.ValidString(s)
}

// startsBlock reports whether s, at the start of a line, may be block syntax.
func startsBlock(s string) bool {
	const maxDigits = 9 // of a list item's number
	i := 0
	for i < len(s) && i < maxDigits && '0' <= s[i] && s[i] <= '9' {
		i++
	}
	if i > 0 {
		return i < len(s) && (s[i] == '.' || s[i] == ')')
	}
	return s != "" && strings.IndexByte(" \t#>-+=:|", s[0]) >= 0 ||
		strings.HasPrefix(s, "* ") || strings.HasPrefix(s, "```") || strings.HasPrefix(s, "~~~")
}
