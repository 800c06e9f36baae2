package slack

import (
	"cmp"
	"encoding/json"
	"strings"

	"errand/internal/text/markdown"
)

var unescaper = strings.NewReplacer("&amp;", "&", "&lt;", "<", "&gt;", ">")

// plainText converts a message's text back to what the person typed, and removes mentions of the user self.
func plainText(text, self string) string {
	var out strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "<")
		inside, after, closed := strings.Cut(rest, ">")
		if !closed {
			out.WriteString(unescaper.Replace(text))
			return strings.TrimSpace(out.String())
		}
		out.WriteString(unescaper.Replace(before))
		if target, label, _ := strings.Cut(inside, "|"); target != "@"+self {
			out.WriteString(unescaper.Replace(formatMarkup(target, label)))
		} else if strings.HasSuffix(before, " ") {
			after = strings.TrimPrefix(after, " ")
		}
		text = after
	}
}

// formatMarkup returns the plain text for Slack's <target|label> syntax.
func formatMarkup(target, label string) string {
	switch sigil := target[:min(1, len(target))]; {
	case sigil == "@", sigil == "#":
		return sigil + cmp.Or(label, target[1:])
	case sigil == "!":
		return cmp.Or(label, "@"+target[1:])
	case label == "":
		return target
	}
	// Slack turns anything that looks like an address into a link, even a file name such as main.py.
	for _, scheme := range []string{"", "http://", "https://", "mailto:", "tel:"} {
		if target == scheme+label {
			return label
		}
	}
	return label + " (" + target + ")"
}

func mentions(text, user string) bool {
	return strings.Contains(text, "<@"+user+">") || strings.Contains(text, "<@"+user+"|")
}

// A blockNode holds the text fields of any block or element in a received message.
type blockNode struct {
	Type, URL        string
	Text             textField
	Elements, Fields []blockNode
	Rows             [][]blockNode
}

// textField decodes a "text" field, which is a string in some blocks and an object in others.
type textField struct{ Type, Text string }

func (f *textField) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &f.Text) == nil {
		return nil
	}
	return decodeJSON(data, (*struct{ Type, Text string })(f))
}

// blockText returns the text in a message's blocks, one line for each block. It leaves out buttons.
func blockText(blocks []blockNode) string {
	var out strings.Builder
	writeNodes(&out, blocks, "\n")
	return strings.TrimSpace(strings.ReplaceAll(out.String(), markdown.ZeroWidthSpace, ""))
}

func writeNodes(out *strings.Builder, nodes []blockNode, separator string) {
	for i, n := range nodes {
		if i > 0 {
			out.WriteString(separator)
		}
		switch {
		case n.Type == "actions":
			continue
		case n.Type == "link":
			out.WriteString(formatMarkup(n.URL, n.Text.Text))
		case n.Type == "mrkdwn", n.Text.Type == "mrkdwn":
			out.WriteString(plainText(n.Text.Text, ""))
		default:
			out.WriteString(n.Text.Text)
		}
		if n.Type == "rich_text" || n.Type == "rich_text_list" || n.Type == "context" {
			writeNodes(out, n.Elements, "\n")
		} else {
			writeNodes(out, n.Elements, "")
		}
		for _, row := range append(n.Rows, n.Fields) {
			if len(row) > 0 {
				out.WriteString("\n")
				writeNodes(out, row, " | ")
			}
		}
	}
}
