package redact

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"errand/internal/text/decode"
)

// maxWordLength is the length in bytes above which a word is taken to be a URL or a list, not one secret.
const maxWordLength = 128

// Truncate cuts text to at most limit bytes, and adds "…" if it cut anything. Use it for any text that is masked
// later: it does not cut inside an ASCII word, because the first half of a secret would not be masked. Only a
// very long word, or the only word, may be cut after one of ? & and a comma.
func Truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	for limit > 0 && !utf8.RuneStart(text[limit]) {
		limit--
	}
	end := len(strings.TrimRightFunc(text[:limit], func(r rune) bool { return r > ' ' && r <= '~' && r != '"' }))
	if word := text[end:limit]; end == 0 || len(word) > maxWordLength {
		end += strings.LastIndexAny(word, "?&,") + 1
	}
	return strings.TrimRightFunc(text[:end], unicode.IsSpace) + "…"
}

// Excerpt returns the start of a text as one line of at most limit characters. It cuts as Truncate does.
func Excerpt(text string, limit int) string {
	text = strings.TrimSpace(text)
	short := Truncate(text, len(fmt.Sprintf("%.*s", limit, text)))
	words := strings.FieldsFunc(decode.Repair(short), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
