package acp

import (
	"cmp"
	"fmt"

	"errand/internal/agent"
)

// maxOpenPermissions is the limit on unanswered permission requests in one turn.
const maxOpenPermissions = 256

// requestPermission passes a request to the host in a new goroutine, and calls answer once.
func (t *turn) requestPermission(request *permissionParams, answer func(permissionOutcome)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.finished || t.permitCtx.Err() != nil {
		answer(cancelled())
		return
	}
	call := t.trackTool(&request.ToolCall.toolCall)
	permission := agent.Permission{
		Title: call.title, Effect: call.effect(), Paths: call.pathList(), Input: call.input,
		Command: cmp.Or(call.command, geminiCommand(t.session.peer.info.AgentInfo, &request.ToolCall.toolCall)),
	}
	title := cmp.Or(call.title, "a tool")
	allow, reject := request.selectOption("allow_once"), request.selectOption("reject_once")

	var reason string
	switch {
	case allow == cancelled():
		reason = "the agent offered no way to allow it just once"
	case isErrandTool(t.errandTools, t.session.peer.info.AgentInfo, request, call):
		answer(allow)
		return
	case t.openPermits >= maxOpenPermissions:
		reason = fmt.Sprintf("%d other requests are open", maxOpenPermissions)
	}
	if reason != "" {
		t.lastDenied = title
		t.host.Observe(agent.Note(fmt.Sprintf("Denied %q unasked: %s.", agent.Truncate(title), reason)))
		answer(reject)
		return
	}

	t.openPermits++
	t.permitGroup.Go(func() {
		var allowed bool
		if err := agent.CatchPanic(func() error { allowed = t.host.Permit(t.permitCtx, permission); return nil }); err != nil {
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
