package acp

import (
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/setting"
	"errand/internal/core/trace"
)

// handleUpdate converts a session/update into events. It ignores unknown kinds of update.
func (t *turn) handleUpdate(u *update) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished {
		return
	}
	switch u.Type {
	case updateMessage, updateThought:
		t.countChunk(u)
		if event := chunkEvent(u); event != nil {
			if _, isText := event.(agent.Text); isText && u.MessageID != "" && u.MessageID != t.messageID {
				if t.messageID != "" {
					t.host.Observe(agent.MessageStarted{})
				}
				t.messageID = u.MessageID
			}
			t.emit(event)
		}
	case "usage_update":
		t.countUpdate(&u.usageUpdate)
	case "notice":
		t.host.Observe(agent.Note(agent.Truncate(strings.TrimSpace(u.Title + "\n" + u.Description))))
	case "session_info_update":
		t.codexFailure.update(u.Meta.codexMeta)
	case "current_mode_update":
		t.modeChanged(u.CurrentModeID)
	case "config_option_update":
		for _, option := range u.ConfigOptions {
			if option.settingName() == setting.Mode {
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
		call := t.trackTool(&u.toolCall)
		if !call.ended && (u.Status == "completed" || u.Status == "failed") {
			t.host.Observe(agent.ToolEnded{
				ID: u.ToolCallID, Title: call.title, Input: call.input, Paths: call.pathList(),
				Result: call.result, Failed: u.Status == "failed",
			})
			*call = toolState{ended: true}
		}
	}
}

func chunkEvent(u *update) agent.Event {
	var block contentBlock
	unmarshalUpdate(u.Content, &block)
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
func (t *turn) trackTool(change *toolCall) *toolState {
	call, known := t.tools[change.ToolCallID]
	if known && call.ended && (change.Status == "pending" || change.Status == "in_progress") {
		known = false // Some models use one id for every call.
	}
	if !known {
		if t.tools == nil {
			t.tools = map[string]*toolState{}
		}
		call = &toolState{}
		t.tools[change.ToolCallID] = call
	}
	call.merge(change)
	if !known {
		t.host.Observe(agent.ToolStarted{ID: change.ToolCallID, Title: call.title, Input: call.input, Paths: call.pathList()})
	} else if !call.ended && change.Status != "completed" && change.Status != "failed" {
		t.host.Observe(agent.Progress{})
	}
	return call
}
