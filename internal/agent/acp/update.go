package acp

import (
	"encoding/json"
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

// handleUpdate converts a session/update into events. It ignores unknown kinds of update.
func (t *turn) update(u *update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over {
		return
	}
	switch u.Type {
	case updateMessage, updateThought:
		if event := chunkEvent(u); event != nil {
			t.pass(event)
		}
	case "notice":
		t.host.Observe(agent.Note(agent.Truncate(strings.TrimSpace(u.Title + "\n" + u.Description))))
	case "session_info_update":
		t.breakdown.follow(u.Meta)
	case "current_mode_update":
		t.modeChanged(u.CurrentModeID)
	case "config_option_update":
		for _, option := range u.ConfigOptions {
			if option.ID == "mode" {
				t.modeChanged(rawText(option.CurrentValue))
			}
		}
	case "plan":
		plan := make(agent.Plan, len(u.Entries))
		for i, entry := range u.Entries {
			plan[i] = trace.PlanItem{Text: entry.Content, Status: entry.Status}
		}
		t.host.Observe(plan)
	case "tool_call", "tool_call_update":
		call := t.track(&u.toolCall)
		if !call.ended && (u.Status == "completed" || u.Status == "failed") {
			t.host.Observe(agent.ToolEnded{
				ID: u.ToolCallID, Title: call.title, Input: call.input, Paths: call.pathList(),
				Result: call.result, Failed: u.Status == "failed",
			})
			*call = tool{ended: true}
		}
	}
}

func chunkEvent(u *update) agent.Event {
	var block contentBlock
	_ = json.Unmarshal(u.Content, &block)
	switch {
	case block.Type != "text" && block.Type != "":
		return agent.Note(fmt.Sprintf("The agent sent content of type %q, which is not passed on.", agent.Truncate(block.Type)))
	case block.Text == "":
		return nil
	case u.Type == updateThought:
		return agent.Thought(block.Text)
	}
	return agent.Text(block.Text)
}

// trackTool merges an update into the state of its tool call, and reports the call if it is new. The caller
// holds t.mu.
func (t *turn) track(news *toolCall) *tool {
	call, known := t.tools[news.ToolCallID]
	if known && call.ended && (news.Status == "pending" || news.Status == "in_progress") {
		known = false // Some models use one id for every call.
	}
	if !known {
		if t.tools == nil {
			t.tools = map[string]*tool{}
		}
		call = &tool{}
		t.tools[news.ToolCallID] = call
	}
	call.merge(news)
	if !known {
		t.host.Observe(agent.ToolStarted{ID: news.ToolCallID, Title: call.title, Input: call.input, Paths: call.pathList()})
	} else if !call.ended && news.Status != "completed" && news.Status != "failed" {
		t.host.Observe(agent.Progress{})
	}
	return call
}
