package acp

import (
	"cmp"
	"fmt"

	"errand/internal/agent"
)

// maxOpenPermissions is the limit on unanswered permission requests in one turn.
const maxOpenPermissions = 256

// requestPermission passes a request to the host in a new goroutine, and calls answer once.
func (t *turn) ask(request *permissionParams, answer func(outcome)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.over || t.permits.Err() != nil {
		answer(cancelled())
		return
	}
	call := t.track(&request.ToolCall.toolCall)
	permission := agent.Permission{
		Title: call.title, Effect: call.effect(), Paths: call.pathList(), Input: call.input,
		Command: cmp.Or(call.command, geminiCommand(t.session.peer.hello.AgentInfo, &request.ToolCall.toolCall)),
	}
	title := cmp.Or(call.title, "a tool")
	allow, reject := request.choose("allow_once"), request.choose("reject_once")

	var obstacle string
	switch {
	case allow == cancelled():
		obstacle = "the agent offered no way to allow it just once"
	case callsOurs(t.handed, t.session.peer.hello.AgentInfo, request, call):
		answer(allow)
		return
	case t.asking >= maxOpenPermissions:
		obstacle = fmt.Sprintf("%d other requests are open", maxOpenPermissions)
	}
	if obstacle != "" {
		t.denied = title
		t.host.Observe(agent.Note(fmt.Sprintf("Denied %q unasked: %s.", agent.Truncate(title), obstacle)))
		answer(reject)
		return
	}

	t.asking++
	t.permitting.Go(func() {
		var allowed bool
		if err := agent.CatchPanic(func() error { allowed = t.host.Permit(t.permits, permission); return nil }); err != nil {
			t.abort(err)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.asking--
		t.heard.Store(true)
		switch {
		case t.permits.Err() != nil:
			answer(cancelled())
		case allowed:
			answer(allow)
		default:
			t.denied = title
			answer(reject)
		}
	})
}

// selectOption selects the option of the given kind, or cancels if there is none. It goes by kind because ids
// and their order differ between agents.
func (r *permissionParams) choose(kind string) outcome {
	for _, option := range r.Options {
		if option.Kind == kind {
			return outcome{Outcome: "selected", OptionID: option.OptionID}
		}
	}
	return cancelled()
}

func cancelled() outcome { return outcome{Outcome: "cancelled"} }
