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
	if len(request.ToolCall.Meta.Questions) > 0 && t.session.peer.product() == qwen {
		t.askQwenQuestions(id, request)
		return true
	}
	permission := agent.Permission{
		ID:    t.requestID(id),
		Title: call.title, Effect: call.effect(), Paths: call.pathList(), Input: call.input, Edits: call.edits, Plan: call.planText(),
		Command: cmp.Or(codexCommand(t.session.peer.product(), call), call.command, geminiCommand(t.session.peer.info.AgentInfo, &request.ToolCall.toolCall)),
	}
	title := cmp.Or(call.title, "a tool")
	allow, reject := request.selectOption("allow_once"), request.selectOption("reject_once")
	given, isAnswered := t.earlierAnswers[string(id)]
	recordDenial := func() { t.lastDenied, t.planDenied = title, permission.Plan != "" }
	answer := func(o permissionOutcome) {
		if o == allow && permission.Plan != "" {
			t.planApproved()
		}
		t.answer(id, permissionResult{Outcome: o}, o == allow)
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
		recordDenial()
		t.host.Observe(agent.Note(fmt.Sprintf("Denied %q unasked: %s.", agent.Truncate(title), reason)))
		answer(reject)
		return true
	}
	if isAnswered {
		permission.Given = &given
		if !t.host.Permit(t.permitCtx, permission).Allowed {
			recordDenial()
		} else if permission.Plan != "" {
			t.planApproved()
		}
		return true
	}

	var allowed bool
	planFile := t.session.peer.planFile(call)
	t.waitForHost(func() {
		if planFile != "" {
			permission.Plan = t.session.peer.readPlan(t.permitCtx, planFile)
		}
		allowed = t.host.Permit(t.permitCtx, permission).Allowed
		t.session.refreshOpenCodeConnection(t.permitCtx)
	}, func() {
		switch {
		case t.permitCtx.Err() != nil:
			answer(cancelled())
		case allowed:
			answer(allow)
		default:
			recordDenial()
			answer(reject)
		}
	})
	return true
}

// requestID identifies a request also after a restart.
func (t *turn) requestID(id json.RawMessage) string { return t.job + " " + string(id) }

// waitForHost calls wait in a new goroutine, and then done with t.mu held. The caller holds t.mu.
func (t *turn) waitForHost(wait, done func()) {
	t.openPermits++
	t.permitGroup.Go(func() {
		if err := agent.CatchPanic(func() error { wait(); return nil }); err != nil {
			t.abort(err)
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		t.openPermits--
		t.active.Store(true)
		done()
	})
}

// answer responds to a request, unless an earlier Errand has done so. As for conn.respond, an error is ignored.
func (t *turn) answer(id json.RawMessage, result any, allowed bool) {
	if _, isAnswered := t.earlierAnswers[string(id)]; !isAnswered {
		_ = t.session.peer.conn.sendForJob(outgoingMessage{ID: id, Result: result}, t.job, &jobNote{Answered: string(id), Allowed: allowed})
	}
}

// selectOption selects the option of the given kind, or cancels if there is none. It goes by kind because ids
// and their order differ between agents.
func (r *permissionParams) selectOption(kind string) permissionOutcome {
	for _, option := range r.Options {
		// With this option, Qwen Code would leave its plan for an earlier mode, which may ask for nothing.
		if option.Kind == kind && option.OptionID != "restore_previous" {
			return permissionOutcome{Outcome: "selected", OptionID: option.OptionID}
		}
	}
	return cancelled()
}

func cancelled() permissionOutcome { return permissionOutcome{Outcome: "cancelled"} }
