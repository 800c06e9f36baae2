package printable

import "strings"

// maxEscape is the length in bytes above which an unfinished escape sequence is no longer held back.
const maxEscape = 256

// StripEscapes removes color codes and other escape sequences, and keeps all other characters.
func StripEscapes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapeSequence().ReplaceAllString(text, "")
}

// An EscapeFilter is StripEscapes for a text that arrives in pieces.
type EscapeFilter struct{ held string }

// Write returns a piece without its escape sequences. It holds back a color code that has not ended.
func (f *EscapeFilter) Write(piece string) string {
	piece, f.held = f.held+piece, ""
	if i := strings.LastIndexByte(piece, '\x1b'); i >= 0 && len(piece)-i < maxEscape && strings.Trim(piece[i+1:], "[0123456789;:?") == "" {
		piece, f.held = piece[:i], piece[i:]
	}
	return StripEscapes(piece)
}
