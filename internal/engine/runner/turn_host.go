package runner

import (
	"cmp"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"errand/internal/agent"
	"errand/internal/core/message"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/text/printable"
	"errand/internal/text/redact"
)

// maxDetail is how much of a tool's input or result the trace keeps, in bytes.
const maxDetail = 32 << 10

// A turnHost implements agent.Host for one turn. It masks secrets in the agent's events, and passes them to
// the trace and to the chat's live message.
type turnHost struct {
	*attempt
	adapter *Agent
	turn    *agent.Turn

	textMask, thoughtMask *redact.Stream
	answer                turnAnswer
	// afterTool means that no text has come since the last tool call.
	afterTool bool
	overflow  error
	reasons   reasons
	// toldLimit means that the agent has been told that a request was too large.
	toldLimit atomic.Bool
	// planDenied means that the last request was for a plan, and was denied.
	planDenied atomic.Bool
	// steeredJobs counts the keeper jobs of the prompts that went on after a message or a reason.
	steeredJobs int
	// passed are the messages that the agent has taken during the current prompt.
	passed []string
	// askMu is held while a question is opened.
	askMu sync.Mutex
	// files are those that a remote agent has sent.
	files []message.File
	// sessionLost means that the agent's earlier session could not be restored.
	sessionLost bool
	// reported is the usage from the agent, and charged is that with its cost. overBudget is set during budgetGrace.
	reported, charged trace.Usage
	overBudget        atomic.Bool
	// contextUsed is the agent's last report. newMode is set if it has switched to another mode.
	contextUsed agent.ContextUsed
	newMode     agent.ModeChanged
	// tools are the running tool calls, oldest first.
	tools []agent.ToolStarted
}

func newTurnHost(a *attempt, adapter *Agent, turn *agent.Turn) *turnHost {
	return &turnHost{attempt: a, adapter: adapter, turn: turn, textMask: a.deps.Redactor.Stream(), thoughtMask: a.deps.Redactor.Stream()}
}

func (h *turnHost) SessionOpened(session agent.Session) error {
	if err := h.deps.Conversations.SaveSession(h.task.Turn.Session, session); err != nil {
		return err
	}
	opened := trace.Detail{ID: session.ID, Text: "new session"}
	h.sessionLost = h.sessionLost || h.turn.Session != "" && !session.Cleared
	if h.sessionLost && !session.Cleared {
		opened.Text = "new session: the agent could not restore the earlier one, and remembers nothing of it"
	}
	h.record(trace.Session, opened)
	h.turn.Session = session.ID
	return nil
}

func (h *turnHost) TurnAccepted(handle string) error {
	return h.job.apply(run.Accepted{Attempt: h.task.Attempt, Handle: handle})
}

func (h *turnHost) Observe(event agent.Event) {
	h.idleTimeout.reset()
	switch e := event.(type) {
	case agent.Text:
		h.addText(h.textMask.Write(string(e)))
	case agent.MessageStarted:
		h.startMessage()
	case agent.TextRetracted:
		h.flush()
		h.answer.reset()
		h.record(trace.TextRetracted, trace.Detail{})
	case agent.Thought:
		h.addThought(h.thoughtMask.Write(string(e)))
	case agent.ToolStarted:
		h.startTool()
		e.Title = h.sanitize(e.Title)
		h.tools = append(h.tools, e)
		h.record(trace.ToolStarted, trace.Detail{ID: e.ID, Text: e.Title, Input: h.sanitize(e.Input), Paths: h.sanitizeAll(e.Paths)})
		h.preview()
	case agent.ToolEnded:
		ended := trace.Detail{
			ID: e.ID, Text: h.sanitize(e.Title), Status: string(run.Succeeded),
			Input: h.sanitize(e.Input), Result: h.sanitize(e.Result), Paths: h.sanitizeAll(e.Paths),
		}
		if e.Failed {
			ended.Status = string(run.Failed)
		}
		if i := slices.IndexFunc(h.tools, func(t agent.ToolStarted) bool { return t.ID == e.ID }); i >= 0 {
			ended.Text = cmp.Or(ended.Text, h.tools[i].Title)
			h.tools = slices.Delete(h.tools, i, i+1)
		}
		h.record(trace.ToolEnded, ended)
		h.preview()
	case agent.Plan:
		plan := slices.Clone(e)
		for i := range plan {
			plan[i].Text = h.sanitize(plan[i].Text)
		}
		h.record(trace.Plan, trace.Detail{Plan: plan})
	case agent.Usage:
		h.recordUsage(e)
	case agent.ContextUsed:
		h.contextUsed = e
	case agent.ModeChanged:
		h.newMode = e
	case agent.Stage:
		h.record(trace.Stage, trace.Detail{Text: h.sanitize(string(e))})
	case agent.Note:
		h.note("%s", e)
	}
}

func (h *turnHost) addThought(text string) {
	if text != "" {
		h.record(trace.Thought, trace.Detail{Text: text})
	}
}

func (h *turnHost) flush() {
	h.addThought(h.thoughtMask.Flush())
	h.addText(h.textMask.Flush())
}

// preview shows the turn's progress in the chat. Turns inside a flow are working notes, and are not shown.
func (h *turnHost) preview() {
	if !h.isTurn || h.run.Origin.ReplyTo == nil || h.isHandedOver() {
		return
	}
	var activity string
	if len(h.tools) > 0 {
		activity = h.tools[len(h.tools)-1].Title
	}
	_, _, unsent := h.answer.read()
	h.deps.Outbox.Preview(h.job.id, unsent, activity)
}

// mask masks the secrets in a program's output. If a color code hides one, the result has no color codes.
func (a *attempt) mask(text string) string {
	text = a.deps.Redactor.String(text)
	if plain := printable.StripEscapes(text); len(plain) < len(text) {
		if masked := a.deps.Redactor.String(plain); masked != plain {
			return masked
		}
	}
	return text
}

// sanitize masks secrets in text and truncates it to maxDetail, with a note on how much was cut.
func (a *attempt) sanitize(text string) string {
	if text = a.mask(text); len(text) <= maxDetail {
		return text
	}
	end := maxDetail
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s… [%d more bytes]", text[:end], len(text)-end)
}

func (a *attempt) sanitizeAll(texts []string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, a.sanitize(text))
	}
	return masked
}
