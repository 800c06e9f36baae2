package command

import (
	"cmp"
	"encoding/json"
	"strings"

	"errand/internal/agent/tokens"
)

// claudeLine is a line of "claude -p --output-format stream-json --verbose". With --include-partial-messages,
// each message arrives twice: first in chunks, and then complete.
type claudeLine struct {
	Type, Subtype string
	// Parent is set on the lines of a sub-agent, whose text is not part of the answer.
	Parent  string `json:"parent_tool_use_id"`
	Message struct {
		ID      string
		Content []claudeBlock
		Usage   tokens.Claude
	}
	Event struct {
		Type  string
		Delta struct{ Text, Thinking string }
	}

	IsError    bool `json:"is_error"`
	Result     string
	Errors     []string
	Error      struct{ Message string }
	Usage      tokens.Claude
	ModelUsage tokens.ClaudeModels
}

type claudeBlock struct {
	Type, Text, Thinking string
	ID, Name             string
	Input, Content       json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
}

func parseClaude(t *transcript, text []byte) {
	var line claudeLine
	_ = json.Unmarshal(text, &line)
	switch line.Type {
	case "stream_event":
		if line.Parent == "" {
			t.streamed = line.Event.Type != "message_start" && (t.streamed || line.Event.Type == "content_block_delta")
			t.emitThought(line.Event.Delta.Thinking)
			t.emitText(line.Event.Delta.Text)
		}
	case "assistant", "user":
		for _, block := range line.Message.Content {
			block.emit(t, line.Type == "assistant" && line.Parent == "" && !t.streamed)
		}
		t.usage.Request(t.host, line.Message.ID, line.Message.Usage.Usage())
	case "result":
		t.finished = true
		if line.IsError || line.Subtype != "success" {
			t.fail(cmp.Or(line.Result, line.Error.Message, strings.Join(line.Errors, "; "), line.Subtype))
		} else if !t.hasText {
			t.emitText(line.Result)
		}
		if total := line.ModelUsage.Usage(); total.InputTokens > 0 && !t.resumed {
			t.usage.Total(t.host, total)
		} else {
			t.usage.Total(t.host, line.Usage.Usage())
		}
	}
}

func (b *claudeBlock) emit(t *transcript, withText bool) {
	switch {
	case b.Type == "tool_use":
		t.startTool(toolCall(b.ID, b.Name, b.Input))
	case b.Type == "tool_result":
		t.endTool(b.ToolUseID, contentText(b.Content), b.IsError)
	case withText:
		t.emitThought(b.Thinking)
		t.emitMessage(b.Text)
	}
}

// contentText reads a tool's result, which is a string or a list of blocks.
func contentText(content json.RawMessage) string {
	var text string
	if json.Unmarshal(content, &text) == nil {
		return text
	}
	var blocks []struct{ Text string }
	_ = json.Unmarshal(content, &blocks)
	var texts []string
	for _, block := range blocks {
		if block.Text != "" {
			texts = append(texts, block.Text)
		}
	}
	return strings.Join(texts, "\n")
}
