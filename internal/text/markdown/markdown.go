// Package markdown adapts an agent's Markdown, which is often incomplete, to the size limits and markup of
// chat platforms.
package markdown

import (
	"regexp"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/clipperhouse/displaywidth"
	"github.com/clipperhouse/uax29/v2/graphemes"
)

// UTF16Len returns the length of s in UTF-16 code units. An invalid byte counts as one unit, because it is
// sent as one replacement character.
func UTF16Len(s string) int {
	n := 0
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// CodeBlock returns a fenced code block that shows text unchanged.
func CodeBlock(text string) string { return CodeBlockIn("", text) }

// CodeBlockIn is like CodeBlock, and names the language of the text.
func CodeBlockIn(language, text string) string {
	longest := 2
	for backticks := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(backticks))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// InlineCode returns a short text as inline code. It collapses white space and replaces backticks with
// apostrophes.
func InlineCode(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}

var (
	lineBreak    = regexp.MustCompile(`\r\n|[\n\r\v\f\x{85}\x{2028}\x{2029}]`)
	inlineMarkup = regexp.MustCompile("[\\\\`*_~\\[]")
)

// BlockQuote returns text as a quotation, which no kind of line break in it can end.
func BlockQuote(text string) string { return "> " + lineBreak.ReplaceAllString(text, "\n> ") }

// Escape returns the rest of a line with its inline markup made literal.
func Escape(text string) string { return inlineMarkup.ReplaceAllString(text, `\$0`) }

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }

// ZeroWidthSpace is invisible. Placed inside a tag or a mention, it stops a platform from recognising it.
const ZeroWidthSpace = "\u200b"

// IsAlnum reports whether r is an ASCII letter or digit.
func IsAlnum(r rune) bool {
	return '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
}

// IsWordChar reports whether r is an ASCII letter, a digit or an underscore.
func IsWordChar(r rune) bool { return r == '_' || IsAlnum(r) }

// isWide reports whether r is an East Asian character or an emoji, which takes two columns.
func isWide(r rune) bool { return displaywidth.Rune(r) == 2 }

// runeStart returns the offset of the character that contains offset i of s.
func runeStart(s string, i int) int {
	for j := i; j < len(s) && j >= 0 && j > i-utf8.UTFMax; j-- {
		if utf8.RuneStart(s[j]) {
			if _, n := utf8.DecodeRuneInString(s[j:]); j+n > i {
				return j
			}
			break
		}
	}
	return i
}

// clusterEnds reports, for each offset in s, whether a grapheme cluster ends there.
func clusterEnds(s string) []bool {
	ends := make([]bool, len(s)+1)
	for clusters := graphemes.FromString(s); clusters.Next(); {
		ends[clusters.End()] = true
	}
	return ends
}
