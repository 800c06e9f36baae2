package feishu

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"errand/internal/channel"
	"errand/internal/text/markdown"
)

const (
	// maxText is the most bytes that text may take up in a request. That may have 30 KB, and the rest
	// is for the card around the text, and its buttons.
	maxText = 25_000
	// maxTables is the most that a card takes. tableWeight makes one more exceed maxText.
	maxTables   = 3
	tableWeight = maxText/(maxTables+1) + 1

	zeroWidthSpace = "\u200b"
)

// A draft is content in the platform's dialect.
type draft struct {
	text    string
	plain   bool
	buttons []channel.Button
	to      channel.Address
}

func render(post channel.Post) (draft, error) {
	d := draft{renderText(post.Markdown, post.Plain), post.Plain, post.Buttons, post.To}
	if n := wireSize(d.text); n > maxText {
		return draft{}, channel.Refuse(channel.Rejected, fmt.Errorf("the text takes %d bytes, and a message holds %d", n, maxText))
	}
	return d, nil
}

var mentionTag = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)<(at\b)`) })

// renderText breaks the tag of a mention even in code and in plain text, so that nobody is notified
// if the platform has another idea of where those end.
func renderText(src string, plain bool) string {
	text := strings.ToValidUTF8(src, "\uFFFD")
	if !plain {
		text = markdown.EscapeTags(markdown.ImagesAsLinks(text))
	}
	return mentionTag().ReplaceAllString(text, "<"+zeroWidthSpace+"$1")
}

// wireSize is how many bytes text adds to a request, where it is JSON within a JSON string.
func wireSize(text string) int { return len(encode(encode(text))) - len(`"\"\""`) }

func size(src string) int {
	formatted := renderText(src, false)
	return max(wireSize(formatted), wireSize(renderText(src, true)), markdown.CountTables(formatted)*tableWeight)
}

// summary is the start of the text, for the list of chats and for notifications.
func (d draft) summary() string {
	text := fmt.Sprintf("%.200s", d.text)
	if !d.plain {
		text, _ = markdown.Entities(text)
	}
	return renderText(fmt.Sprintf("%.50s", strings.Join(strings.Fields(text), " ")), true)
}

// richText is the draft as a message of the kind post, which has no buttons.
func (d draft) richText() outgoing {
	type run struct {
		Tag  string `json:"tag"`
		Text string `json:"text"`
	}
	var post struct {
		// A message in one language is shown to everybody.
		Only struct {
			Lines [1][1]run `json:"content"`
		} `json:"zh_cn"`
	}
	post.Only.Lines[0][0] = run{"md", d.text}
	if d.plain {
		post.Only.Lines[0][0].Tag = "text"
	}
	return outgoing{Kind: "post", Content: encode(post)}
}
