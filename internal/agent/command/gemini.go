package command

import (
	"cmp"
	"encoding/json"

	"errand/internal/agent/tokens"
)

// geminiLine is a line of "gemini -o stream-json".
type geminiLine struct {
	Type, Role, Content     string
	Status, Output, Message string
	ToolID                  string `json:"tool_id"`
	ToolName                string `json:"tool_name"`
	Parameters              json.RawMessage
	Error                   struct{ Message string }
	Stats                   struct {
		Input  int64 `json:"input_tokens"`
		Output int64 `json:"output_tokens"`
		Total  int64 `json:"total_tokens"`
	}
}

func parseGemini(t *transcript, text []byte) {
	var line geminiLine
	_ = json.Unmarshal(text, &line)
	switch line.Type {
	case "message":
		if line.Role == "assistant" {
			t.emitText(line.Content)
		}
	case "tool_use":
		t.startTool(toolCall(line.ToolID, line.ToolName, line.Parameters))
	case "tool_result":
		t.endTool(line.ToolID, cmp.Or(line.Error.Message, line.Output), line.Status == "error")
	case "error": // The result line says whether the error was fatal.
		t.emitNote(line.Message)
		t.failure = line.Message
	case "result":
		t.usage.Total(t.host, tokens.FromTotal(line.Stats.Input, line.Stats.Output, line.Stats.Total))
		t.finished = true
		if line.Status == "success" {
			t.failure = ""
		} else {
			t.fail(cmp.Or(line.Error.Message, t.failure))
		}
	}
}
