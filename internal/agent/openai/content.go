package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"
)

// A content is the content of a message. Servers send it as a string or as an array of parts.
type content struct{ text, thought string }

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, &c.text)
	}
	var parts []struct {
		Type, Text, Refusal string
		Thinking            json.RawMessage
	}
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var text, thought strings.Builder
	for _, part := range parts {
		if part.Type == "thinking" {
			thought.WriteString(cmp.Or(flatten(part.Thinking, ""), part.Text))
		} else {
			text.WriteString(part.Text + part.Refusal)
		}
	}
	c.text, c.thought = text.String(), thought.String()
	return nil
}

// flatten converts a JSON string or an array of parts to text. It returns any other JSON unchanged.
func flatten(value json.RawMessage, separator string) string {
	var text string
	if len(value) == 0 || json.Unmarshal(value, &text) == nil {
		return text
	}
	var parts []json.RawMessage
	if json.Unmarshal(value, &parts) != nil {
		return string(value)
	}
	texts := make([]string, len(parts))
	for i, raw := range parts {
		var part struct {
			Type string
			Text *string
		}
		switch err := json.Unmarshal(raw, &part); {
		case err == nil && part.Text != nil:
			texts[i] = *part.Text
		case strings.Contains(part.Type, "image"):
			texts[i] = "[image]"
		case !bytes.HasPrefix(raw, []byte(`"`)) || json.Unmarshal(raw, &texts[i]) != nil:
			texts[i] = string(raw)
		}
	}
	return strings.Join(texts, separator)
}
