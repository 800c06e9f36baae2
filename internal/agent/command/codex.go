package command

import (
	"cmp"
	"encoding/json"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

// codexLine is a line of "codex exec --json".
type codexLine struct {
	Type, Message string
	Item          codexItem
	Error         struct{ Message string }
	Usage         trace.Usage
}

type codexItem struct {
	ID, Type, Status string
	Text, Message    string

	Command string
	Output  string `json:"aggregated_output"`
	Changes []struct{ Path string }
	Query   string

	Server, Tool string
	Arguments    json.RawMessage
	Result       struct{ Content json.RawMessage }
	Error        struct{ Message string }

	Items []struct {
		Text      string
		Completed bool
	}
}

func parseCodex(t *transcript, text []byte) {
	var line codexLine
	_ = json.Unmarshal(text, &line)
	switch line.Type {
	case "item.started", "item.updated", "item.completed":
		line.Item.emit(t, line.Type == "item.completed")
	case "error": // Codex may still retry.
		t.emitNote(line.Message)
	case "turn.completed":
		t.usage.Total(t.host, line.Usage)
		t.finished = true
	case "turn.failed":
		t.fail(line.Error.Message)
	}
}

func (item *codexItem) emit(t *transcript, complete bool) {
	if call, isTool := item.call(); isTool {
		t.startTool(call)
		if complete {
			result := cmp.Or(item.Error.Message, item.Output, contentText(item.Result.Content))
			t.endTool(item.ID, result, item.Status == "failed" || item.Status == "declined")
		}
		return
	}
	switch {
	case item.Type == "todo_list":
		plan := make(agent.Plan, len(item.Items))
		for i, todo := range item.Items {
			plan[i] = trace.PlanItem{Text: todo.Text, Status: "pending"}
			if todo.Completed {
				plan[i].Status = "completed"
			}
		}
		t.host.Observe(plan)
	case !complete:
	case item.Type == "agent_message":
		t.emitMessage(item.Text)
	case item.Type == "reasoning":
		t.emitThought(item.Text)
	case item.Type == "error":
		t.emitNote(item.Message)
	}
}

func (item *codexItem) call() (call agent.ToolStarted, isTool bool) {
	call.ID = item.ID
	switch item.Type {
	case "command_execution":
		call.Title = item.Command
	case "web_search":
		call.Title, call.Input = "web search", item.Query
	case "mcp_tool_call":
		call = toolCall(item.ID, item.Server+"."+item.Tool, item.Arguments)
	case "file_change":
		call.Title = "change files"
		for _, change := range item.Changes {
			call.Paths = append(call.Paths, change.Path)
		}
	default:
		return call, false
	}
	return call, true
}
