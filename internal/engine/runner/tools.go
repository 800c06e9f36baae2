package runner

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/policy"
	"errand/internal/text/markdown"
)

// openTools gives the turn its agent's tools. A step that restricts the agent's effects gets none, because a
// tool could start a run without that restriction.
func (h *turnHost) openTools() (done func()) {
	if len(h.adapter.Config.Tools) == 0 && h.checkout == nil || !h.adapter.Traits().TakesTools || h.task.Turn.Effects != nil {
		return func() {}
	}
	// Some agents offer each session the tools of all sessions in the same process.
	h.turn.Isolated = true
	session := h.task.Turn.Session
	if h.task.Turn.Shared && h.checkout != nil && h.checkout.Spare != "" {
		session = h.checkout.Spare
	}
	h.turn.Tools, done = h.deps.OpenTools(&Turn{Run: h.run, Agent: h.task.Turn.Agent, Session: session, host: h})
	return done
}

// A Turn is a running turn, as its tools see it. It is safe for concurrent use.
type Turn struct {
	// Run is a copy of the run from when the turn started.
	Run run.Run
	// Session identifies the agent's session. It is the same in each turn, and was the same for a spare session.
	Agent, Session string

	host *turnHost
}

// PauseIdleTimeout pauses the idle timeout until done is called, because a tool call counts as activity.
func (t *Turn) PauseIdleTimeout() (done func()) {
	t.host.idleTimeout.reset()
	return t.host.idleTimeout.pause()
}

// Note adds a note to the trace.
func (t *Turn) Note(text string) { t.host.note("%s", text) }

// RecordCall adds a finished tool call to the trace.
func (t *Turn) RecordCall(tool, input, result string, status run.Status) {
	h := t.host
	h.record(trace.Call, trace.Detail{Text: h.sanitize(tool), Input: h.sanitize(input), Result: h.sanitize(result), Status: string(status)})
}

// Permit returns an error for the agent unless a tool call is allowed. It asks a person if the rules say so.
func (t *Turn) Permit(ctx context.Context, rules config.CommandRules, tool, input string) error {
	decision := policy.DecideTool(rules, tool)
	verdict := agent.Verdict{Allowed: decision == policy.Allow}
	if decision == policy.Ask {
		verdict = t.host.askPermission(ctx, toolRequest(tool, input), "tool "+tool, t.host.describe(agent.Permission{Title: tool, Input: input}))
	}
	switch {
	case verdict.Allowed:
		return nil
	case verdict.Reason != "":
		return fmt.Errorf("the call to %s was not allowed: %s", tool, verdict.Reason)
	}
	return fmt.Errorf("the call to %s was not allowed", tool)
}

const toolRequestPrefix = "tool:"

// toolRequest identifies a tool call by its content. A restart breaks off the call, and the agent's retry then
// finds the question that is open.
func toolRequest(tool, input string) string {
	return fmt.Sprintf("%s%.16x", toolRequestPrefix, sha256.Sum256([]byte(tool+"\x00"+input)))
}

// IsHandedOver reports whether Errand is shutting down, and the turn goes on without it.
func (t *Turn) IsHandedOver() bool { return t.host.isHandedOver() }

// Send sends text, and files that the agent may read, to the run's chat.
func (t *Turn) Send(text string, paths []string) error {
	h := t.host
	reply := run.Reply{Text: strings.TrimSpace(h.deps.Redactor.String(text))}
	if len(text) > MaxPrompt {
		return fmt.Errorf("the text is over the limit of %d KiB; send it as a file", MaxPrompt>>10)
	}
	var names []string
	for _, target := range paths {
		path, _ := localPath(target, h.turn.Dir)
		if err := h.attach(&reply, path); err != nil {
			return fmt.Errorf("nothing was sent, because of %s: %w", target, err)
		}
		names = append(names, "📎 "+markdown.InlineCode(filepath.Base(path)))
	}
	if reply.Text == "" && len(names) == 0 {
		return errors.New("give some text or a file")
	} else if reply.Text == "" {
		reply.Text = strings.Join(slices.Compact(names), "\n")
	}
	return h.job.apply(run.SendMessage{Attempt: h.task.Attempt, Reply: reply})
}

// Ask sends a question to the person that the run is for, and returns their words or the choices that they picked.
func (t *Turn) Ask(ctx context.Context, text string, choices []string, multiple bool) (string, error) {
	question := agent.Question{ID: toolRequest(strings.Join(choices, "\x00"), text), Text: text, Multiple: multiple && len(choices) > 0, FreeText: true}
	for _, label := range choices {
		question.Choices = append(question.Choices, agent.Choice{Label: label})
	}
	answer, reason, err := t.host.ask(ctx, question)
	switch {
	case err != nil:
		return "", err
	case reason != "":
		return "", fmt.Errorf("the person declined to answer: %s", reason)
	case answer.Declined:
		return "", fmt.Errorf("nobody answered within %s, or the person declined to", t.host.adapter.Config.PermissionTimeout)
	}
	return question.Words(answer), nil
}
