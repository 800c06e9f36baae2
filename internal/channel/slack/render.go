package slack

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/decode"
	"errand/internal/text/markdown"
)

const (
	// maxSummaryLength is how many characters of a message its notification shows.
	maxSummaryLength = 300
)

var (
	// mentionTag matches the start of a mention in Slack's own syntax, but not <!DOCTYPE or <!--. These
	// mentions are broken even in code, because Slack does not promise to leave code unparsed.
	mentionTag = regexp.MustCompile(`<(?:@\w|#[CGD]|!(?i:here|channel|everyone|group|subteam|date))`)
	// implicitMention matches text that Slack may turn into a mention: a bare @here, or a link whose target
	// is a mention.
	implicitMention = regexp.MustCompile(`@(?i:here|channel|everyone)|\]\(\s*(?:!|@)`)
	escaper         = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
)

// mayHaveImplicitMention is a quick check that lets most texts skip the slow regular expression.
func mayHaveImplicitMention(text string) bool {
	return strings.Contains(text, "@") || strings.Contains(text, "](") && strings.Contains(text, "!")
}

// breakImplicitMentions inserts a zero-width space before the last character of each implicit mention.
// Appending more text never changes that position, so the result is safe to stream.
func breakImplicitMentions(text string) string {
	if !mayHaveImplicitMention(text) {
		return text
	}
	for range 2 { // Two matches can overlap, as in "](@here".
		text = implicitMention.ReplaceAllStringFunc(text, func(match string) string {
			return match[:len(match)-1] + markdown.ZeroWidthSpace + match[len(match)-1:]
		})
	}
	return text
}

// render converts a complete message to Slack's Markdown.
func render(src string) string {
	src = decode.Repair(src)
	if mayHaveImplicitMention(src) && implicitMention.MatchString(src) {
		src = markdown.MapOutsideCode(src, breakImplicitMentions)
	}
	src = markdown.EscapeTags(src)
	if !strings.Contains(src, "<@") && !strings.Contains(src, "<#") && !strings.Contains(src, "<!") {
		return src
	}
	return mentionTag.ReplaceAllStringFunc(src, func(match string) string { return "<" + markdown.ZeroWidthSpace + match[1:] })
}

// renderDraft converts text that is still growing. It escapes code too, because text that looks like code now
// may not be code later. So the result for a longer text always extends the result for a shorter one.
func renderDraft(src string) string {
	return strings.ReplaceAll(breakImplicitMentions(decode.Repair(src)), "<", "<"+markdown.ZeroWidthSpace)
}

func renderedSize(src string) int {
	return max(markdown.UTF16Len(src), markdown.UTF16Len(render(src)), markdown.UTF16Len(renderDraft(src)))
}

// A block is a Block Kit block or element: text, a button, or a container of other elements.
type block struct {
	Type string `json:"type"`
	// Text is a string, or for a button a block.
	Text     any     `json:"text,omitempty"`
	Elements []block `json:"elements,omitempty"`
	ActionID string  `json:"action_id,omitempty"`
	Value    string  `json:"value,omitempty"`
}

// buttonBlocks returns one block with the buttons, or none.
func buttonBlocks(buttons []channel.Button) []block {
	if len(buttons) == 0 {
		return nil
	}
	row := block{Type: "actions"}
	for i, b := range buttons {
		row.Elements = append(row.Elements, block{Type: "button", Text: block{Type: "plain_text", Text: b.Label}, ActionID: "errand-" + strconv.Itoa(i), Value: b.Value})
	}
	return []block{row}
}

// contentParams returns the arguments that make chat.postMessage and chat.update show content. Plain text is
// sent as rich text, in which Slack parses no markup.
func contentParams(conversation string, content channel.Content) params {
	summary := content.Markdown
	body := block{Type: "rich_text", Elements: []block{{Type: "rich_text_section", Elements: []block{{Type: "text", Text: content.Markdown}}}}}
	if !content.Plain {
		summary, _ = markdown.Entities(content.Markdown)
		body = block{Type: "markdown", Text: render(content.Markdown)}
	}
	return params{
		"channel": conversation,
		"blocks":  channel.EncodeJSON(append([]block{body}, buttonBlocks(content.Buttons)...)),
		"text":    escaper.Replace(breakImplicitMentions(fmt.Sprintf("%.*s", maxSummaryLength, decode.Repair(summary)))),
		"parse":   "none",
	}
}

// checkSize returns a Refusal if content is too long for one message.
func checkSize(content channel.Content) error {
	if n := renderedSize(content.Markdown); n > maxTextLength {
		return channel.Refuse(channel.Rejected, fmt.Errorf("a message of %d characters is over Slack's limit of %d", n, maxTextLength))
	}
	return nil
}
