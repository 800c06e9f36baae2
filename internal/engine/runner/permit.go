package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/policy"
)

// Permit implements agent.Host. The policy allows or denies the request, or leaves it to a person.
func (h *host) Permit(ctx context.Context, request agent.Permission) bool {
	rules := h.policy()
	asked := trace.Detail{
		Text: h.clip(request.Title), Kind: string(request.Effect),
		Input: h.clip(cmp.Or(request.Command, request.Input)), Paths: h.maskAll(request.Paths),
	}
	var allowed bool
	switch decision := rules.Decide(request); {
	case decision == policy.Allow:
		allowed, asked.By = true, "effects"
	case decision == policy.Deny:
		asked.By = "commands.deny"
	case h.run.Origin.Internal:
		asked.By = "effects"
	default:
		allowed, asked.By = h.permitted(ctx, asked.Text, permissionDetail(asked, request), rules.GrantKey(request)), "question"
	}
	asked.Status = string(run.Denied)
	if allowed {
		asked.Status = string(run.Allowed)
	}
	h.record(trace.Permission, asked)
	return allowed
}

func (h *host) policy() policy.Policy {
	rules := policy.Policy{
		Effects: h.turn.Effects, Commands: h.worker.Config.Commands, Dir: h.turn.Dir,
		Protected: h.parts.Protected, DirTemplates: h.job.runner.setup.Load().dirTemplates,
	}
	for _, file := range h.turn.Files {
		rules.Attachments = append(rules.Attachments, file.Path)
	}
	if h.run.Origin.ReplyTo != nil {
		rules.Attachments = append(rules.Attachments, h.parts.Files.ChatFolder(h.run.Origin))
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
func (h *host) permitted(ctx context.Context, title, detail, grantKey string) bool {
	question := &run.AskPermission{
		Attempt: h.task.Attempt, Title: title, Detail: detail, Timeout: h.worker.Config.PermissionTimeout,
		Grant: fmt.Sprintf("%s %x", h.task.Turn.Agent, sha256.Sum256([]byte(grantKey))),
	}
	closed, err := h.ask(ctx, question, &question.ID)
	return err == nil && (question.ID == "" || closed.Status == run.Allowed)
}

// askAndWait applies an input that may open a question and set *id. It waits until that question is closed,
// and returns it. The attempt's timeouts are paused during the wait.
func (h *host) ask(ctx context.Context, input run.Input, id *string) (run.Question, error) {
	defer h.clock.pause()()
	defer h.idle.pause()()
	j, closed := h.job, make(chan run.Question, 1)

	j.mu.Lock()
	refusal := j.feed(input)
	if *id != "" {
		if j.asking == nil {
			j.asking = map[string]chan<- run.Question{}
		}
		j.asking[*id] = closed
	}
	_ = j.settle() // if the commit fails, the question is sent after the retry
	j.mu.Unlock()

	if *id == "" {
		return run.Question{}, refusal
	}
	select {
	case q := <-closed:
		return q, nil
	case <-ctx.Done():
		_ = j.apply(run.Withdraw{Question: *id})
		return run.Question{}, context.Cause(ctx)
	}
}
