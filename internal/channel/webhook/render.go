package webhook

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
)

// render disables tags and mentions as far as possible without knowing the platform, so that even a minimal
// bridge is safe. Plain text is not escaped. A bridge gets it only after it has asked for it.
func render(content channel.Content) string {
	src := decode.Repair(content.Markdown)
	if content.Plain {
		return src
	}
	return markdown.EscapeTags(markdown.MapOutsideCode(src, breakMentions))
}

// size returns the rendered length in UTF-8 bytes, which is at least the length in any platform's characters.
// Plain text is never longer, because rendering only adds characters.
func size(src string) int { return len(render(channel.Content{Markdown: src})) }

// breakMentions puts a zero-width space after each "@" that begins a word. E-mail addresses and links such as
// https://example.com/@name are not changed.
func breakMentions(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		if text[i] == '@' && i+1 < len(text) && text[i+1] > ' ' && (i == 0 || !joinsWord(text[i-1])) {
			out.WriteString("\u200b")
		}
	}
	return out.String()
}

func joinsWord(c byte) bool {
	return c == '/' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
