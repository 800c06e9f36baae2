package forge

import (
	"regexp"
	"strings"
	"sync"
	"unicode"

	"errand/internal/text/markdown"
)

// hiddenMarkup matches an HTML comment, and a link definition that is used as a comment.
var hiddenMarkup = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?sm)<!--.*?-->|^ {0,3}<!--.*|^ {0,3}\[[^\]\n]*\]: *(?:#|<>) [^\n]*`)
})

// visibleText removes what a reader of the page does not see, and so cannot have approved.
func visibleText(body string) string {
	body = strings.Map(func(r rune) rune {
		isJoiner := r == '\u200c' || r == '\u200d' // Some scripts and emoji need these.
		if unicode.Is(unicode.Cf, r) && !isJoiner || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, body)
	if strings.Contains(body, "<!--") || strings.Contains(body, "]:") {
		body = markdown.MapOutsideCode(body, func(text string) string { return hiddenMarkup().ReplaceAllString(text, "") })
	}
	return strings.TrimSpace(body)
}

// mentionName returns what people type after the @. The login of a GitHub App has a suffix.
func mentionName(login string) string { return strings.TrimSuffix(login, "[bot]") }

// parseBody splits off the quotation at the start of a comment, and reports whether the rest mentions the bot.
// A mention in code or in a quotation does not count. A mention at either end of the text is removed.
func parseBody(body, botLogin string) (text, quote string, mentioned bool) {
	text = visibleText(body)
	var quoted strings.Builder
	for strings.HasPrefix(text, ">") {
		var line string
		line, text, _ = strings.Cut(text, "\n")
		quoted.WriteString(strings.TrimPrefix(line[1:], " ") + "\n")
	}
	text, quote = strings.TrimSpace(text), strings.TrimSpace(quoted.String())
	if !strings.Contains(text, "@") {
		return text, quote, false
	}

	// Each @ outside code becomes a NUL, which visibleText has removed.
	marked := markdown.MapOutsideCode(text, func(piece string) string { return strings.ReplaceAll(piece, "@", "\x00") })
	mention := `\x00` + regexp.QuoteMeta(mentionName(botLogin)) + `(?:\[bot\])?`
	anywhere := regexp.MustCompile(`(?i)(?:^|[^\w/])` + mention + `\.*(?:$|[^\w./-])`)
	for line := range strings.Lines(marked) {
		mentioned = mentioned || !strings.HasPrefix(strings.TrimSpace(line), ">") && anywhere.MatchString(line)
	}
	if mentioned {
		atEnds := regexp.MustCompile(`(?i)^` + mention + `(?:$|[\s,:，：]+)|\s` + mention + `$`)
		text = strings.TrimSpace(strings.ReplaceAll(atEnds.ReplaceAllString(marked, ""), "\x00", "@"))
	}
	return text, quote, mentioned
}
