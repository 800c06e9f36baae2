package acptest

import (
	"encoding/json"
	"fmt"
	"strings"
)

func (t *turn) newToolID() string {
	t.tools++
	return fmt.Sprint("call-", t.tools)
}

func (t *turn) startTool(id, title string) {
	t.update("tool_call", object{"toolCallId": id, "title": title, "status": "pending"})
}

func (t *turn) endTool(id, result string, failed bool) {
	status := "completed"
	if failed {
		status = "failed"
	}
	content := textContent(result)
	content["type"] = "content"
	t.update("tool_call_update", object{"toolCallId": id, "status": status, "content": []object{content}})
}

func (t *turn) ask(d directive) {
	id, path, command := t.newToolID(), d.option("path"), d.option("command")
	t.startTool(id, strings.TrimSpace(d.arg(0)+" "+path+command))
	details, call := object{"toolCallId": id, "kind": d.arg(0)}, object{"toolCallId": id}
	if path != "" {
		details["locations"] = []object{{"path": path}}
	}
	if command != "" {
		call["rawInput"] = object{"command": command}
	}
	t.update("tool_call_update", details)

	kinds := []string{"allow_always", "allow_once", "reject_always", "reject_once"}
	if d.option("only") == "always" {
		kinds = []string{"allow_always", "reject_once"}
	}
	var options []object
	kindOf := map[string]string{}
	for i, kind := range kinds {
		optionID := fmt.Sprint("option-", i)
		options = append(options, object{"optionId": optionID, "name": kind, "kind": kind})
		kindOf[optionID] = kind
	}

	answer := t.call("session/request_permission", object{"sessionId": t.sessionID, "toolCall": call, "options": options})
	require(answer.Result != nil, "a permission request got an error")
	outcome := answer.Result.Outcome
	chosen := outcome.Outcome
	if chosen != "cancelled" {
		chosen = kindOf[outcome.OptionID]
		require(outcome.Outcome == "selected" && chosen != "", "a bad outcome: %+v", outcome)
	}
	t.endTool(id, chosen, !strings.HasPrefix(chosen, "allow"))
	t.say(chosen)
}

// askForm asks for a form, whose schema is JSON, and says the action and the content of the answer.
func (t *turn) askForm(message, schema string) {
	answer := t.call("elicitation/create", object{"sessionId": t.sessionID, "mode": "form", "message": message, "requestedSchema": json.RawMessage(schema)})
	require(answer.Result != nil, "a form got an error")
	t.say(answer.Result.Action + string(answer.Result.Content))
}
