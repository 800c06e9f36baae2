package redact

import (
	"fmt"
	"strings"
	"unicode"

	"errand/internal/text/decode"
)

// Excerpt returns the start of a text as one line of at most limit characters. It does not cut inside an
// ASCII word, because the first half of a secret would not be masked later.
func Excerpt(text string, limit int) string {
	short := fmt.Sprintf("%.*s", limit, text)
	if len(short) < len(text) {
		short = strings.TrimRightFunc(short, func(r rune) bool { return r > ' ' && r <= '~' && !strings.ContainsRune(`"?&,`, r) })
		short = strings.TrimSpace(short) + "…"
	}
	words := strings.FieldsFunc(decode.Repair(short), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
