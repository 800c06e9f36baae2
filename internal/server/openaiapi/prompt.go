package openaiapi

import (
	"fmt"
	"strings"

	"errand/internal/core/flow"
)

// An agent takes a single prompt, so the earlier messages are quoted at its start.
const (
	historyStart      = "<earlier_messages>\n"
	historyEnd        = "</earlier_messages>\n\n"
	schemaInstruction = "\n\nAnswer with one JSON value that fits this JSON Schema:\n"
)

func (m message) isEmpty() bool { return strings.TrimSpace(m.text) == "" && len(m.files) == 0 }

// splitLatest joins the user's messages after the last assistant message into latest. The rest are earlier.
func splitLatest(messages []message) (earlier []message, latest message) {
	since := len(messages)
	for since > 0 && messages[since-1].role != roleAssistant {
		since--
	}
	var texts []string
	for i, m := range messages {
		switch {
		case m.isEmpty():
		case i < since || m.role != roleUser:
			earlier = append(earlier, m)
		default:
			texts, latest.files = append(texts, m.text), append(latest.files, m.files...)
		}
	}
	latest.role, latest.text = roleUser, strings.Join(texts, "\n\n")
	return earlier, latest
}

// buildPrompt joins a quoted transcript and the messages into one prompt. A lone user message is unchanged.
func buildPrompt(quoted string, messages []message, schema *flow.Schema) string {
	earlier, latest := splitLatest(messages)
	var text strings.Builder
	if quoted != "" || len(earlier) > 0 {
		text.WriteString(historyStart + quoted)
		for _, m := range earlier {
			text.WriteString(quoteMessage(m))
		}
		text.WriteString(historyEnd)
	}
	if strings.TrimSpace(latest.text) == "" {
		latest.text = strings.TrimSpace(fileNames(latest))
	}
	text.WriteString(latest.text)
	if schema != nil {
		text.WriteString(schemaInstruction + string(schema.JSON))
	}
	return text.String()
}

func quoteMessage(m message) string {
	return fmt.Sprintf("<%[1]s>\n%s%s\n</%[1]s>\n", m.role, fileNames(m), m.text)
}

func fileNames(m message) string {
	var names strings.Builder
	for _, file := range m.files {
		fmt.Fprintf(&names, "[attached: %s]\n", file.name)
	}
	return names.String()
}

// quotePrompt quotes an earlier prompt as a user message, and moves its own quoted messages to the top level.
func quotePrompt(prompt string) string {
	if rest, quotes := strings.CutPrefix(prompt, historyStart); quotes {
		if earlier, latest, whole := strings.Cut(rest, historyEnd); whole {
			return earlier + quoteMessage(message{role: roleUser, text: latest})
		}
	}
	return quoteMessage(message{role: roleUser, text: prompt})
}
