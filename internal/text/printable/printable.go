// Package printable keeps text from an agent or a chat from driving a terminal.
package printable

import (
	"strings"
	"unicode"
)

// Text shows control characters other than newline and tab as symbols. Invalid bytes, and the marks
// that override the direction of text, become U+FFFD.
func Text(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\n' || r == '\t' || ' ' <= r && r <= '~':
			return r
		case r < ' ':
			return '␀' + r
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) && r > '\u200f':
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}
