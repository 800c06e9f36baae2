package feishu

import (
	"fmt"
	"regexp"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
)

const (
	// maxTextBytes is how many bytes of a request the text may use. A request may have 30 KB, and the rest is
	// for the card around the text and for its buttons.
	maxTextBytes = 25_000
	// maxTables is how many tables a card may have. Each table counts as tableWeight bytes, so that one table
	// too many exceeds maxTextBytes and the text is split.
	maxTables   = 3
	tableWeight = maxTextBytes/(maxTables+1) + 1
)

// A renderedMessage is a message whose text has been converted to Feishu's Markdown dialect.
type renderedMessage struct {
	text    string
	plain   bool
	buttons []channel.Button
	to      channel.Address
}

func render(post channel.Post) (renderedMessage, error) {
	m := renderedMessage{renderText(post.Markdown, post.Plain), post.Plain, post.Buttons, post.To}
	if n := wireSize(m.text); n > maxTextBytes {
		return renderedMessage{}, channel.Refuse(channel.Rejected, fmt.Errorf("the text takes %d bytes, and a message holds %d", n, maxTextBytes))
	}
	return m, nil
}

var mentionTag = regexp.MustCompile(`(?i)<(at\b)`)

// renderText converts text to Feishu's dialect. It breaks mention tags even in code and in plain text, so
// that nobody is notified if Feishu parses the text differently.
func renderText(src string, plain bool) string {
	text := decode.Repair(src)
	if !plain {
		text = markdown.EscapeTags(markdown.ImagesAsLinks(text))
	}
	return mentionTag.ReplaceAllString(text, "<"+markdown.ZeroWidthSpace+"$1")
}

// wireSize returns how many bytes text adds to a request, where it is JSON inside a JSON string.
func wireSize(text string) int {
	return len(channel.EncodeJSON(channel.EncodeJSON(text))) - len(`"\"\""`)
}

func renderedSize(src string) int {
	formatted := renderText(src, false)
	return max(wireSize(formatted), wireSize(renderText(src, true)), markdown.CountTables(formatted)*tableWeight)
}

// summary returns the start of the text, which Feishu shows in the chat list and in notifications.
func (m renderedMessage) summary() string {
	text := fmt.Sprintf("%.200s", m.text)
	if !m.plain {
		text, _ = markdown.Entities(text)
	}
	return renderText(fmt.Sprintf("%.50s", strings.Join(strings.Fields(text), " ")), true)
}

// richText returns the message in Feishu's "post" format, which has no buttons.
func (m renderedMessage) richText() outgoingMessage {
	type run struct {
		Tag  string `json:"tag"`
		Text string `json:"text"`
	}
	var post struct {
		// If a post has only one language, Feishu shows it to everybody.
		Only struct {
			Lines [1][1]run `json:"content"`
		} `json:"zh_cn"`
	}
	post.Only.Lines[0][0] = run{"md", m.text}
	if m.plain {
		post.Only.Lines[0][0].Tag = "text"
	}
	return outgoingMessage{Kind: "post", Content: channel.EncodeJSON(post)}
}
