// Package printable makes untrusted text safe to print in a terminal.
package printable

import (
	"strings"
	"unicode"
)

// Text replaces control characters, except newline and tab, with visible symbols. Invalid bytes and the
// characters that override text direction become U+FFFD.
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
