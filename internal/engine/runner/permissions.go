package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/policy"
)

// Permit allows or denies a request according to the policy, or asks a person if the policy says so.
func (h *turnHost) Permit(ctx context.Context, request agent.Permission) agent.Verdict {
	rules := h.policy()
	asked := trace.Detail{
		Text: h.sanitize(request.Title), Kind: string(request.Effect),
		Input: h.sanitize(cmp.Or(request.Command, request.Input)), Paths: h.sanitizeAll(request.Paths),
	}
	var allowed bool
	switch decision := rules.Decide(request); {
	case decision == policy.Allow:
		allowed, asked.By = true, "effects"
	case decision == policy.Deny:
		asked.By = "commands.deny"
	case h.run.Origin.Internal:
		asked.By = "effects"
	case request.Given != nil:
		asked.By = "question"
	default:
		allowed, asked.By = h.askPermission(ctx, request.ID, asked.Text, permissionDetail(asked, request), rules.GrantKey(request)), "question"
	}
	allowed = *cmp.Or(request.Given, &allowed)
	asked.Status = string(run.Denied)
	if allowed {
		asked.Status = string(run.Allowed)
	}
	h.record(trace.Permission, asked)
	return agent.Verdict{Allowed: allowed}
}

// Ask puts an agent's question to the person that the run is for.
func (h *turnHost) Ask(ctx context.Context, question agent.Question) (agent.Answer, error) {
	input := &run.AskPerson{Attempt: h.task.Attempt, Request: question.ID, Text: h.sanitize(question.Text), Timeout: h.adapter.Config.PermissionTimeout}
	closed, err := h.askAndWait(ctx, input.Request, input, &input.ID)
	if err != nil || closed.Status != run.Answered {
		return agent.Answer{Declined: true}, err
	}
	answer, err := flow.Decode(closed.Answer)
	return agent.Answer{Text: flow.Text(answer)}, err
}

func (h *turnHost) policy() policy.Policy {
	rules := policy.Policy{
		Effects: h.turn.Effects, Commands: h.adapter.Config.Commands, Dir: h.turn.Dir,
		Protected: h.protected(h.turn.Dir), DirTemplates: h.job.runner.settings.Load().dirTemplates,
	}
	for _, file := range h.turn.Files {
		rules.Attachments = append(rules.Attachments, file.Path)
	}
	if h.run.Origin.ReplyTo != nil {
		rules.Attachments = append(rules.Attachments, h.deps.Files.ChatFolder(h.run.Origin))
	}
	return rules
}

// permissionDetail returns what a person is shown: the command line, or else the paths and the arguments.
func permissionDetail(masked trace.Detail, request agent.Permission) string {
	if request.Command != "" {
		return masked.Input
	}
	return strings.TrimSpace(strings.Join(masked.Paths, "\n") + "\n" + masked.Input)
}

// askPermission asks a person, unless a request with the same grantKey is already allowed for the run.
func (h *turnHost) askPermission(ctx context.Context, request, title, detail, grantKey string) bool {
	question := &run.AskPermission{
		Attempt: h.task.Attempt, Request: request, Title: title, Detail: detail, Timeout: h.adapter.Config.PermissionTimeout,
		Grant: fmt.Sprintf("%s %x", h.task.Turn.Agent, sha256.Sum256([]byte(grantKey))),
	}
	closed, err := h.askAndWait(ctx, request, question, &question.ID)
	return err == nil && (question.ID == "" || closed.Status == run.Allowed)
}

// askAndWait applies an input that may open a question and set *id. It waits until that question is closed,
// and returns it. If the request had opened a question before a restart, that question takes the place of a new
// one. The attempt's timeouts are paused during the wait.
func (h *turnHost) askAndWait(ctx context.Context, request string, input run.Input, id *string) (run.Question, error) {
	defer h.timeout.pause()()
	defer h.idleTimeout.pause()()
	j, closed := h.job, make(chan run.Question, 1)

	j.mu.Lock()
	var refusal error
	if *id = h.replay.takeQuestion(request); *id == "" {
		refusal = j.applyInput(input)
	} else if q, err := h.deps.Runs.Question(*id); err != nil || q.Status != run.Open {
		j.mu.Unlock()
		return q, err
	}
	if *id != "" {
		if j.questionWaiters == nil {
			j.questionWaiters = map[string]chan<- run.Question{}
		}
		j.questionWaiters[*id] = closed
	}
	_ = j.commit() // if the commit fails, the question is sent after the retry
	j.mu.Unlock()

	if *id == "" {
		return run.Question{}, refusal
	}
	select {
	case q := <-closed:
		return q, nil
	case <-ctx.Done():
		if !h.isHandedOver() {
			_ = j.apply(run.Withdraw{Question: *id})
		}
		return run.Question{}, context.Cause(ctx)
	}
}
