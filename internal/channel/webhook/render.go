package webhook

import (
	"strings"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

// render does what can be done without knowing the platform, so that the simplest bridge is safe.
// Only a bridge that has asked for plain text is sent it.
func render(content channel.Content) string {
	src := strings.ToValidUTF8(content.Markdown, "\uFFFD")
	if content.Plain {
		return src
	}
	return markdown.EscapeTags(markdown.MapOutsideCode(src, breakMentions))
}

// size counts bytes of UTF-8, which are never fewer than a platform's characters. Rendering only adds.
func size(src string) int { return len(render(channel.Content{Markdown: src})) }

// breakMentions puts a zero-width space after each "@" that begins a word. That spares an e-mail
// address, and a link such as https://example.com/@name.
func breakMentions(prose string) string {
	var out strings.Builder
	for i := range len(prose) {
		out.WriteByte(prose[i])
		if prose[i] == '@' && i+1 < len(prose) && prose[i+1] > ' ' && (i == 0 || !joinsWord(prose[i-1])) {
			out.WriteString("\u200b")
		}
	}
	return out.String()
}

func joinsWord(c byte) bool {
	return c == '/' || '0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
