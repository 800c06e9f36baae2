package dingtalk

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

// A message's parameters may have 15,000 bytes of JSON, and its text is reported to be cut at 5,000 characters.
// Each character counts as at least minCharacterBytes, so that one limit covers both.
const (
	maxTextBytes      = 14_400
	minCharacterBytes = 3
	// titleLength is how many characters of a message its notification shows.
	titleLength = 60
)

// DingTalk joins the lines of a paragraph, unless they end with these.
const messageLineBreak, cardLineBreak = "  ", "<br>"

// render converts content to DingTalk's Markdown. Plain text becomes code if it has any markup.
func render(content channel.Content, lineBreak string) string {
	src := decode.Repair(content.Markdown)
	if content.Plain && strings.ContainsAny(src, "\\`*_~[<>#|&\n") {
		return markdown.CodeBlock(src)
	}
	return markdown.MarkLineBreaks(markdown.EscapeTags(markdown.ImagesAsLinks(src)), lineBreak)
}

func renderedSize(src string) (size int) {
	for _, plain := range []bool{false, true} {
		text := render(channel.Content{Markdown: src, Plain: plain}, cardLineBreak)
		size = max(size, len(channel.EncodeJSON(text)), minCharacterBytes*utf8.RuneCountInString(text))
	}
	return size
}

// checkSize returns a Refusal if content is too long for one message.
func checkSize(content channel.Content) error {
	if size := renderedSize(content.Markdown); size > maxTextBytes {
		return channel.Refuse(channel.Rejected, fmt.Errorf("the text takes %d bytes, and a message holds %d", size, maxTextBytes))
	}
	return nil
}

// title returns the start of a text, which DingTalk shows in the chat list and in notifications.
func title(src string) string {
	text, _ := markdown.Entities(fmt.Sprintf("%.*s", 4*titleLength, src))
	return redact.Excerpt(text, titleLength)
}
