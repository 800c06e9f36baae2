package hermes

import (
	"cmp"
	"context"
	"encoding/json"

	"errand/internal/agent"
	"errand/internal/agent/openai"
)

// A chatEvent is one of the events that Hermes adds to a chat completion's stream.
type chatEvent struct {
	Tool   string `json:"tool"`
	Label  string `json:"label"`
	CallID string `json:"toolCallId"`
	Status string `json:"status"`
	Text   string `json:"text"`
	approvalRequest
}

// chat runs a turn as a chat completion. This API reports tool calls, but not their results.
func chat(ctx context.Context, api *openai.Client, conn *connection, req openai.Request, host agent.Host) error {
	tools, approvals := progress{host: host}, newApprovals(api, conn, host)
	defer approvals.close()
	req.OnEvent = func(name string, data []byte) {
		var event chatEvent
		if json.Unmarshal(data, &event) != nil {
			return
		}
		switch name {
		case "hermes.tool.progress":
			if event.Status != "completed" {
				tools.start(event.CallID, event.Tool, event.Label)
			}
			if event.Status != "running" { // The oldest releases send no status, and no event for the end.
				tools.end(event.CallID, event.Tool, "", false)
			}
			if len(tools.open) == 0 {
				approvals.withdraw()
			}
		case "approval.request":
			approvals.ask(ctx, event.Run, event.approvalRequest)
		case "hermes.status":
			host.Observe(agent.Note(oneLine(cmp.Or(event.Text, event.Status))))
		}
	}
	return api.Chat(ctx, req, host)
}
