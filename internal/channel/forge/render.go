package forge

import (
	"regexp"
	"strings"
	"sync"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
)

const (
	// markerPrefix starts an HTML comment with the post's key, by which a retry finds its earlier attempt.
	markerPrefix = "<!-- errand "
	// markerSize leaves room for the longest key.
	markerSize = 64
)

func marker(key string) string { return markerPrefix + key + " -->" }

var (
	// slashCommand matches a line that GitLab would run as a quick action, and that other bots may obey.
	slashCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)^([ \t]*)(/[\w-]+(?:[ \t]|$))`) })
	// mentionStart matches an @ in a URL, in an email address or at the start of a word, and an @ as an HTML entity.
	mentionStart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)https?://[a-z0-9./-]+/@|[a-z0-9]?@|&(?:#0*64|#x0*40|commat)`)
	})
)

// render returns a comment's text. It mentions nobody, runs no command, and loads no image from elsewhere.
func render(content channel.Content) string {
	text := strings.ReplaceAll(decode.Repair(content.Markdown), "\r", "")
	if content.Plain {
		text = markdown.CodeBlock(text)
	} else {
		text = markdown.EscapeTags(markdown.MapOutsideCode(markdown.ImagesAsLinks(text), breakMentions))
	}
	if !strings.Contains(text, "/") {
		return text
	}
	// This applies in code too, because not every version of GitLab finds code as Markdown does.
	return slashCommand().ReplaceAllString(text, "$1"+markdown.ZeroWidthSpace+"$2")
}

func breakMentions(text string) string {
	if !strings.ContainsAny(text, "@&") {
		return text
	}
	return mentionStart().ReplaceAllStringFunc(text, func(match string) string {
		if match[0] == '@' || match[0] == '&' {
			return match[:1] + markdown.ZeroWidthSpace + match[1:]
		}
		return strings.Replace(match, "/@", "/%40", 1)
	})
}

func size(src string) int {
	formatted, plain := render(channel.Content{Markdown: src}), render(channel.Content{Markdown: src, Plain: true})
	return markerSize + max(markdown.UTF16Len(formatted), markdown.UTF16Len(plain))
}
