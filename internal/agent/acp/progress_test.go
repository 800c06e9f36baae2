package acp

import (
	"testing"

	"errand/internal/agent"
	"errand/internal/agent/agenttest"
)

func TestAToolCallUpdateShowsProgress(t *testing.T) {
	t.Parallel()
	host := &agenttest.Host{}
	playing := &turn{host: host}
	for _, status := range []string{"pending", "in_progress", "", "completed", ""} {
		playing.handleUpdate(&update{Type: "tool_call_update", toolCall: toolCall{ToolCallID: "1", Status: status}})
	}
	if signs := agenttest.EventsOf[agent.Progress](host); len(signs) != 2 {
		t.Errorf("got %+v", host.Events())
	}
}
