package markdown

import (
	"regexp"
	"strings"
	"unicode"
)

// maxFormula is the length of the longest formula, in bytes. It bounds the search for a closing delimiter.
const maxFormula = 2000

// FormulasAsCode makes each TeX formula inline code. Chat platforms do not show formulas, and would take their
// backslashes, stars and underscores for Markdown.
func FormulasAsCode(src string) string {
	if !strings.ContainsAny(src, `$\`) {
		return src
	}
	return MapOutsideCode(src, formulasAsCode)
}

func formulasAsCode(text string) string {
	var out strings.Builder
	done := 0
	for i := 0; i < len(text); i++ {
		if text[i] != '$' && text[i] != '\\' {
			continue
		}
		n := formulaLen(text[:i], text[i:min(len(text), i+maxFormula)])
		if n == 0 {
			i++ // Skip an escaped character, or the second half of "$$".
			continue
		}
		out.WriteString(text[done:i])
		if strings.HasSuffix(out.String(), "`") { // Backticks that touch would count as one delimiter.
			out.WriteString(ZeroWidthSpace)
		}
		lines := plainLine
		if lineStart := text[max(0, i-maxFormula):i]; quotePrefix.MatchString(lineStart[strings.LastIndexByte(lineStart, '\n')+1:]) {
			lines = quotedLine
		}
		out.WriteString(lines.ReplaceAllString(text[i:i+n], "$1`$2`"))
		done, i = i+n, i+n-1
		if strings.HasPrefix(text[done:], "`") {
			out.WriteString(ZeroWidthSpace)
		}
	}
	return out.String() + text[done:]
}

var (
	// These match a line's indentation or quote markers, and then its content. Each line becomes code of its
	// own, which unlike a code block can be anywhere in a list or a quote.
	plainLine   = regexp.MustCompile(`(?m)^([ \t]*)([^\r\n]*\S)`)
	quotedLine  = regexp.MustCompile(`(?m)^([ \t>]*)([^\s>](?:[^\r\n]*\S)?)`)
	quotePrefix = regexp.MustCompile(`^[ \t]*>`)
	environment = regexp.MustCompile(`^\\begin(\{[a-zA-Z]{1,20}\*?\})`)
)

// formulaLen returns the length of the formula at the start of text, or 0. before is what precedes text.
func formulaLen(before, text string) int {
	opening, closing := "$", "$"
	switch {
	case strings.HasPrefix(text, "$$"):
		opening, closing = "$$", "$$"
	case strings.HasPrefix(text, `\(`):
		opening, closing = `\(`, `\)`
	case strings.HasPrefix(text, `\[`):
		opening, closing = `\[`, `\]`
	case strings.HasPrefix(text, `\begin{`) && environment.MatchString(text):
		opening = environment.FindString(text)
		closing = `\end` + strings.TrimPrefix(opening, `\begin`)
	case text[0] != '$':
		return 0
	}
	inside, after, closed := strings.Cut(text[len(opening):], closing)
	switch {
	case !closed || isBlank(inside) || strings.Contains(inside, "`") || strings.Contains(inside, "\n\n"):
		return 0
	case opening == `\[` && !strings.ContainsAny(inside, "\\^_=*+{\n"): // These are escaped brackets, as in \[1\].
		return 0
	case opening == "$" && !isDollarFormula(before, inside, after):
		return 0
	}
	return len(opening) + len(inside) + len(closing)
}

// isDollarFormula tells a formula that Markdown could harm from prices, shell variables and parts of a URL.
func isDollarFormula(before, inside, after string) bool {
	touchesWord := before != "" && (IsAlnum(rune(before[len(before)-1])) || strings.ContainsAny(before[len(before)-1:], "/?&")) ||
		after != "" && (IsAlnum(rune(after[0])) || after[0] == '{')
	return !touchesWord && strings.ContainsAny(inside, `\_*`) && inside == strings.TrimFunc(inside, unicode.IsSpace) &&
		!strings.Contains(inside, "\n") && !strings.Contains(inside, "**") && !strings.Contains(inside, " | ")
}
