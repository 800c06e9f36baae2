// Package markdown adapts an agent's Markdown, which is often incomplete, to the size limits and markup of
// chat platforms.
package markdown

import "strings"

// UTF16Len returns the length of s in UTF-16 code units. An invalid byte counts as one unit, because it is
// sent as one replacement character.
func UTF16Len(s string) int {
	n := 0
	for _, r := range s {
		n++
		if r > 0xFFFF {
			n++
		}
	}
	return n
}

// CodeBlock returns a fenced code block that shows text unchanged.
func CodeBlock(text string) string {
	longest, run := 2, 0
	for i := range len(text) {
		if text[i] != '`' {
			run = 0
			continue
		}
		run++
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// InlineCode returns a short text as inline code. It collapses white space and replaces backticks with
// apostrophes.
func InlineCode(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
