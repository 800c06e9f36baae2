// Package markdown fits the Markdown that agents write, often half finished, to
// the size limits and markup of chat platforms.
package markdown

import "strings"

// UTF16Len returns the length of s in UTF-16 code units. An invalid byte counts
// as one, like the replacement character that it is sent as.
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

// CodeBlock returns Markdown that shows text exactly, as a code block.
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

// InlineCode returns Markdown that shows a short text as code within a line. Its white space is evened
// out, and its backticks become apostrophes.
func InlineCode(text string) string {
	return "`" + strings.Join(strings.Fields(strings.ReplaceAll(text, "`", "'")), " ") + "`"
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
