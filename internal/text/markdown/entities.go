package markdown

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/text/decode"
)

// Entities converts Markdown to plain text and a list of formatted spans.
//
// The text is valid UTF-8 and has no leading or trailing white space. It is blank only if src is blank. Spans
// are sorted by start, outer spans first. They are never empty and they nest properly. A Quote contains no
// other Quote. Code and Pre contain no spans, and only a Quote can contain them. A Link has an http, https or
// mailto URL.
func Entities(src string) (text string, spans []Span) {
	if trimmed := strings.TrimRightFunc(src, unicode.IsSpace); isPlain(trimmed) {
		return trimmed, nil
	}
	return render(src)
}

func render(src string) (string, []Span) {
	src = strings.ReplaceAll(decode.Repair(src), "\r\n", "\n")
	r := renderer{document: parse(strings.TrimRightFunc(src, unicode.IsSpace))}
	r.blocks(r.root, paragraphGap)
	if text, spans := r.finish(); text != "" {
		return text, spans
	}
	return strings.TrimSpace(src), nil
}

// isPlain reports whether s has no Markdown syntax and so needs no parsing. s must not end in white space.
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

// startsBlock reports whether s could start a list, quote, heading or other block if it began a line.
func startsBlock(s string) bool {
	const maxDigits = 9 // CommonMark allows this many digits in a list item's number.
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

// A Style is a kind of formatting.
type Style uint8

// These are the styles of a Span.
const (
	Bold Style = iota + 1
	Italic
	Strike
	Code // Code is inline code.
	Pre  // Pre is a code block or a table.
	Link
	Quote
)

// A Span is a formatted range of text.
type Span struct {
	Style      Style
	Start, End int    // The offsets are in UTF-16 units, and End is exclusive.
	URL        string // URL is set for a Link.
	Language   string // Language is set for a Pre if it is known.
}
