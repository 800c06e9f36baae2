package slacktest

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"unicode/utf16"

	"errand/internal/channel"
)

// Slack's limits, in UTF-16 units or in items.
const (
	maxMarkdown   = 12_000
	maxUpdateText = 4_000
	maxBlocks     = 50
	maxButtons    = 25
	maxLabel      = 75
	maxValue      = 2_000
)

// mentionPattern matches what would notify somebody in the worst case: mentions in code too, and without
// brackets.
var mentionPattern = regexp.MustCompile(`<(@\w+|#[CGD]\w*|!(here|channel|everyone|subteam\^\w+))(\|[^>]*)?>|@(here|channel|everyone)\b`)

func utf16Length(s string) int { return len(utf16.Encode([]rune(s))) }

func visible(s string) string { return strings.ReplaceAll(s, "\u200b", "") }

type block struct {
	Type, Value string
	Text        json.RawMessage
	ActionID    string `json:"action_id"`
	Elements    []block
}

func (b block) text() (text string) {
	_ = json.Unmarshal(b.Text, &text)
	return text
}

// withMarkdown returns d with more Markdown appended.
func (d display) withMarkdown(more string) display {
	d.body += more
	if strings.ContainsAny(d.body, "@#!") {
		d.triggered = mentionPattern.FindAllString(d.body, -1)
	}
	return d
}

// withBlocks returns d with blocks appended, or an error code.
func (d display) withBlocks(encoded string) (_ display, code string) {
	var blocks []block
	if json.Unmarshal([]byte(encoded), &blocks) != nil {
		return d, "invalid_blocks_format"
	}
	valid := len(blocks) <= maxBlocks
	for _, b := range blocks {
		switch b.Type {
		case "markdown":
			d, valid = d.withMarkdown(b.text()), valid && strings.TrimSpace(b.text()) != ""
		case "rich_text":
			text, ok := richText(b)
			d.body, valid = d.body+text, valid && ok
		case "actions":
			buttons, ok := buttons(b)
			d.buttons, valid = slices.Concat(d.buttons, buttons), valid && ok
		default:
			valid = false
		}
	}
	switch {
	case !valid:
		return d, "invalid_blocks"
	case utf16Length(d.body) > maxMarkdown:
		return d, "msg_blocks_too_long"
	}
	return d, ""
}

func richText(b block) (text string, valid bool) {
	for _, section := range b.Elements {
		for _, element := range section.Elements {
			if section.Type != "rich_text_section" || element.Type != "text" || element.text() == "" {
				return "", false
			}
			text += element.text()
		}
	}
	return text, text != ""
}

func buttons(b block) (list []channel.Button, valid bool) {
	ids := map[string]bool{}
	for _, element := range b.Elements {
		var label block
		_ = json.Unmarshal(element.Text, &label)
		if n := utf16Length(label.text()); element.Type != "button" || label.Type != "plain_text" || n == 0 || n > maxLabel ||
			utf16Length(element.Value) > maxValue || ids[element.ActionID] {
			return nil, false
		}
		ids[element.ActionID] = true
		list = append(list, channel.Button{Label: label.text(), Value: element.Value})
	}
	return list, len(list) > 0 && len(list) <= maxButtons
}

// content reads the text and blocks of chat.postMessage or chat.update. Mentions in the text count even if
// there are blocks, because the notification shows the text.
func (e request) content() (d display, code string) {
	switch {
	case e.Has("markdown_text") && (e.Has("text") || e.Has("blocks")):
		return d, "markdown_text_conflict"
	case !e.Has("blocks"):
		return d, "no_text"
	}
	d, code = d.withBlocks(e.Get("blocks"))
	d.triggered = append(d.triggered, mentionPattern.FindAllString(e.Get("text"), -1)...)
	return d, code
}
