package openaiapi

import (
	"fmt"
	"strings"

	"errand/internal/core/flow"
)

// An agent takes one prompt, so all but the latest message are quoted at its start.
const (
	beginEarlier = "<earlier_messages>\n"
	endEarlier   = "</earlier_messages>\n\n"
	schemaNote   = "\n\nAnswer with one JSON value that fits this JSON Schema:\n"
)

func (m message) isEmpty() bool { return strings.TrimSpace(m.text) == "" && len(m.files) == 0 }

// divide returns as latest all that the user has said since the assistant last spoke.
func divide(messages []message) (earlier []message, latest message) {
	since := len(messages)
	for since > 0 && messages[since-1].role != assistant {
		since--
	}
	var texts []string
	for i, m := range messages {
		switch {
		case m.isEmpty():
		case i < since || m.role != user:
			earlier = append(earlier, m)
		default:
			texts, latest.files = append(texts, m.text), append(latest.files, m.files...)
		}
	}
	latest.role, latest.text = user, strings.Join(texts, "\n\n")
	return earlier, latest
}

// prompt returns messages as one text, after those that are quoted already. A lone one stays as it is.
func prompt(quoted string, messages []message, schema *flow.Schema) string {
	earlier, latest := divide(messages)
	var text strings.Builder
	if quoted != "" || len(earlier) > 0 {
		text.WriteString(beginEarlier + quoted)
		for _, m := range earlier {
			text.WriteString(quote(m))
		}
		text.WriteString(endEarlier)
	}
	if strings.TrimSpace(latest.text) == "" {
		latest.text = strings.TrimSpace(fileNames(latest))
	}
	if text.WriteString(latest.text); schema != nil {
		text.WriteString(schemaNote + string(schema.JSON))
	}
	return text.String()
}

func quote(m message) string {
	return fmt.Sprintf("<%[1]s>\n%s%s\n</%[1]s>\n", m.role, fileNames(m), m.text)
}

func fileNames(m message) string {
	var names strings.Builder
	for _, file := range m.files {
		fmt.Fprintf(&names, "[attached: %s]\n", file.name)
	}
	return names.String()
}

// requote quotes an earlier prompt, and does not nest the messages that it quoted in its turn.
func requote(prompt string) string {
	if rest, quotes := strings.CutPrefix(prompt, beginEarlier); quotes {
		if earlier, latest, whole := strings.Cut(rest, endEarlier); whole {
			return earlier + quote(message{role: user, text: latest})
		}
	}
	return quote(message{role: user, text: prompt})
}
