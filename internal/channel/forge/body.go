package forge

import (
	"regexp"
	"strings"

	"errand/internal/text/markdown"
)

// mentionName returns what people type after the @. The login of a GitHub App has a suffix.
func mentionName(login string) string { return strings.TrimSuffix(login, "[bot]") }

// parseBody splits off the quotation at the start of a comment, and reports whether the rest mentions the bot.
// A mention in code or in a quotation does not count. A mention at either end of the text is removed.
func parseBody(body, botLogin string) (text, quote string, mentioned bool) {
	text = markdown.VisibleText(body)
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

	// Each @ outside code becomes a NUL, which VisibleText has removed.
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
