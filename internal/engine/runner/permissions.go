package runner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/message"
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
	var verdict agent.Verdict
	switch decision := rules.Decide(request); {
	case decision == policy.Allow:
		verdict.Allowed, asked.By = true, "effects"
	case decision == policy.Deny:
		asked.By = "commands.deny"
	case h.run.Origin.Internal:
		asked.By = "effects"
	case request.Given != nil:
		asked.By = "question"
		if h.replay.takeQuestion(request.ID) != "" {
			_, markSent := h.answer.unsent()
			markSent()
		}
	default:
		verdict, asked.By = h.askPermission(ctx, request.ID, rules.GrantKey(request), h.describe(request)), "question"
	}
	verdict.Allowed = *cmp.Or(request.Given, &verdict.Allowed)
	asked.Status = string(run.Denied)
	if verdict.Allowed {
		asked.Status = string(run.Allowed)
	}
	h.record(trace.Permission, asked)
	h.planDenied.Store(request.Plan != "" && !verdict.Allowed)
	if verdict.Reason != "" {
		h.stopForReason(ctx, fmt.Sprintf(deniedPrompt, agent.Truncate(asked.Text), verdict.Reason))
	}
	return verdict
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

// askPermission asks a person, unless a request with the same grantKey is already allowed for the run.
func (h *turnHost) askPermission(ctx context.Context, request, grantKey string, shown description) agent.Verdict {
	grant := fmt.Sprintf("%s %x", h.task.Turn.Agent, sha256.Sum256([]byte(grantKey)))
	if h.job.isGranted(grant) {
		return agent.Verdict{Allowed: true}
	}
	if len(shown.detail) > run.MaxDetail {
		reason := fmt.Sprintf("it is over %d MiB, which is more than a person is asked to review; do it in smaller parts", run.MaxDetail>>20)
		h.note("Denied %q unasked: %s.", shown.title, reason)
		if h.toldLimit.Swap(true) { // no person slows down an agent that tries again and again
			reason = ""
		}
		return agent.Verdict{Reason: reason}
	}
	question := &run.AskPermission{
		Attempt: h.task.Attempt, Request: request, Grant: grant, Timeout: h.adapter.Config.PermissionTimeout,
		Title: shown.title, Detail: shown.detail, Format: shown.format, Whole: h.storeWhole(shown),
	}
	closed, err := h.askAndWait(ctx, request, question, &question.ID, &question.Said)
	return agent.Verdict{Allowed: err == nil && (question.ID == "" || closed.Status == run.Allowed), Reason: closed.Reason}
}

func (j *job) isGranted(grant string) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Contains(j.state.Run.Metadata.Grants, grant)
}

// storeWhole stores a request that is too long for a chat as a file. It returns nil if no file is needed, or if
// that fails. The chat then gets all of the text.
func (h *turnHost) storeWhole(shown description) *message.File {
	name, content := run.DetailFile(shown.format, shown.detail)
	if name == "" || h.isTurn && h.run.Origin.ReplyTo == nil {
		return nil
	}
	_, file, err := h.deps.Files.Put(identity.Owner().Person, name, strings.NewReader(content))
	if err != nil {
		h.note("%s is sent as text: %v", name, err)
		return nil
	}
	return &file
}
