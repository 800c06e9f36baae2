package markdown

import (
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// hiddenMarkup matches an HTML comment, and a link definition that is used as a comment.
var hiddenMarkup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?sm)<!--.*?-->|^ {0,3}<!--.*|^ {0,3}\[[^\]\n]*\]: *(?:#|<>) [^\n]*`)
})

// VisibleText removes what a reader of the rendered text does not see, and so cannot have approved.
func VisibleText(body string) string {
	body = strings.Map(func(r rune) rune {
		isJoiner := r == '\u200c' || r == '\u200d' // Some scripts and emoji need these.
		isSelector := 0xe0100 <= r && r <= 0xe01ef // A run of these variation selectors can spell any text.
		if unicode.Is(unicode.Cf, r) && !isJoiner || isSelector || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, body)
	if strings.Contains(body, "<!--") || strings.Contains(body, "]:") {
		body = MapOutsideCode(body, func(text string) string { return hiddenMarkup().ReplaceAllString(text, "") })
	}
	return strings.TrimSpace(body)
}
