package acp

import (
	"cmp"
	"encoding/json"
	"fmt"

	"errand/internal/agent"
)

// maxOpenPermissions is the limit on unanswered permission requests in one turn.
const maxOpenPermissions = 256

// requestPermission passes a request to the host in a new goroutine, and answers it. It returns false, and does
// nothing, if the turn is ending.
func (t *turn) requestPermission(id json.RawMessage, request *permissionParams) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished || t.permitCtx.Err() != nil {
		return false
	}
	call := t.trackTool(&request.ToolCall.toolCall)
	permission := agent.Permission{
		ID:    t.job + " " + string(id),
		Title: call.title, Effect: call.effect(), Paths: call.pathList(), Input: call.input,
		Command: cmp.Or(call.command, geminiCommand(t.session.peer.info.AgentInfo, &request.ToolCall.toolCall)),
	}
	title := cmp.Or(call.title, "a tool")
	allow, reject := request.selectOption("allow_once"), request.selectOption("reject_once")

	given, isAnswered := t.earlierAnswers[string(id)]
	answer := func(o permissionOutcome) {
		if !isAnswered { // as for conn.respond, an error is ignored
			message := outgoingMessage{ID: id, Result: permissionResult{Outcome: o}}
			_ = t.session.peer.conn.sendForJob(message, t.job, &jobNote{Answered: string(id), Allowed: o == allow})
		}
	}
	var reason string
	switch {
	case allow == cancelled():
		reason = "the agent offered no way to allow it just once"
	case isErrandTool(t.errandTools, t.session.peer.info.AgentInfo, request, call):
		answer(allow)
		return true
	case t.openPermits >= maxOpenPermissions:
		reason = fmt.Sprintf("%d other requests are open", maxOpenPermissions)
	}
	if reason != "" {
		t.lastDenied = title
		t.host.Observe(agent.Note(fmt.Sprintf("Denied %q unasked: %s.", agent.Truncate(title), reason)))
		answer(reject)
		return true
	}
	if isAnswered {
		permission.Given = &given
		if !t.host.Permit(t.permitCtx, permission).Allowed {
			t.lastDenied = title
		}
		return true
	}

	t.openPermits++
	t.permitGroup.Go(func() {
		var allowed bool
		if err := agent.CatchPanic(func() error { allowed = t.host.Permit(t.permitCtx, permission).Allowed; return nil }); err != nil {
			t.abort(err)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.openPermits--
		t.active.Store(true)
		switch {
		case t.permitCtx.Err() != nil:
			answer(cancelled())
		case allowed:
			answer(allow)
		default:
			t.lastDenied = title
			answer(reject)
		}
	})
	return true
}

// selectOption selects the option of the given kind, or cancels if there is none. It goes by kind because ids
// and their order differ between agents.
func (r *permissionParams) selectOption(kind string) permissionOutcome {
	for _, option := range r.Options {
		if option.Kind == kind {
			return permissionOutcome{Outcome: "selected", OptionID: option.OptionID}
		}
	}
	return cancelled()
}

func cancelled() permissionOutcome { return permissionOutcome{Outcome: "cancelled"} }
