package command

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"errand/internal/core/trace"
)

// openCodeLine is a line of "opencode run --format json". Each part comes once, when it is complete.
type openCodeLine struct {
	Type string
	Part struct {
		Text, Reason string
		CallID, Tool string
		State        struct {
			Status, Output, Error string
			Input                 json.RawMessage
		}
		Cost   float64
		Tokens struct {
			Input, Output, Reasoning int64
			Cache                    struct{ Read, Write int64 }
		}
	}
	Error struct {
		Name string
		Data struct{ Message string }
	}
}

func parseOpenCode(t *transcript, text []byte) {
	var line openCodeLine
	_ = json.Unmarshal(text, &line)
	part := line.Part
	switch line.Type {
	case "step_start":
		t.finished, t.failure = false, ""
	case "text":
		t.emitMessage(part.Text)
	case "reasoning":
		t.emitThought(part.Text)
	case "tool_use":
		t.startTool(toolCall(part.CallID, part.Tool, part.State.Input))
		t.endTool(part.CallID, cmp.Or(part.State.Error, part.State.Output), part.State.Status == "error")
		if strings.Contains(part.State.Error, "rejected permission") { // opencode then exits with status 0.
			t.fail(fmt.Sprintf("it needed permission for %q, and cannot ask when run as a command; use kind: acp", part.Tool))
		}
	case "step_finish":
		used := part.Tokens
		t.usage.Request(t.host, "", trace.Usage{
			InputTokens: used.Input + used.Cache.Read + used.Cache.Write, OutputTokens: used.Output + used.Reasoning, CostUSD: part.Cost,
		})
		// The dialect has no final event. A turn is finished if its last step did not call a tool.
		t.finished = part.Reason != "tool-calls"
		if t.failure == "" && (part.Reason == "length" || part.Reason == "content-filter" || part.Reason == "error") {
			t.fail(fmt.Sprintf("the model stopped short, with the reason %q", part.Reason))
		}
	case "error":
		t.fail(cmp.Or(line.Error.Data.Message, line.Error.Name))
	}
}
