package i18n

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Errors are written, stored and logged in English. They are translated clause by clause when a chat shows them,
// so what a program or a server has said in between stays as it is.

// A Clause is a part of an error message, and its translation. In English, %d is a number, %q a quoted text, %s one
// word, and %w any text on the same line. The translation gets each of them as a string.
type Clause struct{ English, Translated string }

var (
	verbPattern = regexp.MustCompile(`%[dqsw]`)
	verbMatches = strings.NewReplacer("%d", `([\d.]+)`, "%q", `("(?:[^"\\]|\\.)*")`, "%s", `([^\s()（）：；]*[^\s()（）：；:;,])`, "%w", `(.+?)`)
	// A separator beside a Chinese character becomes a full-width one.
	separatorPattern = regexp.MustCompile(`\p{Han}[:;] |[:;] \p{Han}`)
	fullWidth        = strings.NewReplacer(": ", "：", "; ", "；")
)

// Translate returns an error message with the clauses that the language knows translated.
func (p *Phrases) Translate(message string) string {
	translated := message
	for _, clause := range p.Clauses {
		translated = clause.replaceIn(translated)
	}
	if translated == message {
		return message
	}
	return separatorPattern.ReplaceAllStringFunc(translated, fullWidth.Replace)
}

func (c Clause) replaceIn(message string) string {
	if slices.ContainsFunc(verbPattern.Split(c.English, -1), func(words string) bool { return !strings.Contains(message, words) }) {
		return message
	}
	start := `(?m)(^|[:;] |[(：；（])`
	if strings.ContainsAny(c.English[:1], " ;") { // It continues another clause.
		start = `()`
	}
	pattern := regexp.MustCompile(start + verbMatches.Replace(regexp.QuoteMeta(c.English)))
	return pattern.ReplaceAllStringFunc(message, func(match string) string {
		groups := pattern.FindStringSubmatch(match)
		var args []any
		for _, group := range groups[2:] {
			args = append(args, group)
		}
		return groups[1] + fmt.Sprintf(c.Translated, args...)
	})
}
