package hermes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
)

// A runEvent is one event of a run's stream.
type runEvent struct {
	Event    string `json:"event"`
	Delta    string `json:"delta"`
	Text     string `json:"text"`
	Streamed bool   `json:"already_streamed"`
	Tool     string `json:"tool"`
	Preview  string `json:"preview"`
	Goal     string `json:"goal"`
	Summary  string `json:"summary"`
	runStatus
	approvalRequest
}

// stream emits the run's events, and returns its final status.
func (r *run) stream(ctx context.Context) (status runStatus, err error) {
	err = r.api.Stream(ctx, runRoute(r.id, "/events"), func(data []byte) (done bool) {
		var event runEvent
		// An unknown event may use a known field name with another type.
		if err := json.Unmarshal(data, &event); err != nil && !errors.As(err, new(*json.UnmarshalTypeError)) {
			r.progress.missedEvents = true
			r.host.Observe(agent.Note("Hermes sent an event that is not JSON"))
		}
		r.countMessages(event.Event)
		if word, ok := strings.CutPrefix(event.Event, "run."); ok {
			status = event.runStatus
			status.Status = word
			return status.ended()
		}
		r.handleEvent(ctx, event)
		return false
	})
	return status, err
}

// countMessages finds the messages that output of the model follows. The others count as unread. A model that
// does not stream may have read one, but a repeat is better than a loss.
func (r *run) countMessages(event string) {
	switch event {
	case "run.steered":
		r.confirmedMessages++
	case "message.delta", "message.interim", "reasoning.available", "tool.started", "tool.completed", "replay.truncated":
		r.timelyMessages = r.confirmedMessages
	}
}

func (r *run) handleEvent(ctx context.Context, event runEvent) {
	p := &r.progress
	switch event.Event {
	case "message.delta":
		p.emitText(event.Delta)
	case "message.interim", "reasoning.available":
		// Both events often repeat text that was just streamed.
		if text := strings.TrimSpace(event.Text); !event.Streamed && !strings.Contains(p.text.String(), text) {
			r.host.Observe(agent.Thought(text))
		}
	case "tool.started":
		p.start("", event.Tool, event.Preview)
	case "tool.completed":
		p.end("", event.Tool, event.Preview, event.Error == true)
		if len(p.open) == 0 {
			r.approvals.withdraw()
		}
	case "subagent.start":
		r.host.Observe(agent.Note("a sub-agent started: " + excerpt(cmp.Or(event.Goal, event.Preview))))
	case "subagent.complete":
		r.host.Observe(agent.Note("a sub-agent ended: " + excerpt(cmp.Or(event.Summary, event.Preview, event.Status))))
	case "approval.request":
		r.approvals.ask(ctx, r.id, event.approvalRequest)
	case "replay.truncated":
		p.missedEvents = true
	}
}

// A progress records the events that the host has received for a turn.
type progress struct {
	host         agent.Host
	text         strings.Builder     // the text since the last tool call
	open         []agent.ToolStarted // oldest first
	calls        int
	missedEvents bool // some events of the turn were missed
}

func (p *progress) emitText(text string) {
	if text != "" {
		p.text.WriteString(text)
		p.host.Observe(agent.Text(text))
	}
}

// start reports the start of a tool call. It generates an id if Hermes gave none.
func (p *progress) start(id, tool, input string) {
	p.calls++
	p.text.Reset()
	call := agent.ToolStarted{ID: cmp.Or(id, fmt.Sprintf("call-%d", p.calls)), Title: tool, Input: input}
	p.open = append(p.open, call)
	p.host.Observe(call)
}

// end reports the end of the call with this id. Without an id, it ends the oldest call of this tool.
func (p *progress) end(id, tool, result string, failed bool) {
	i := slices.IndexFunc(p.open, func(call agent.ToolStarted) bool { return call.ID == id || id == "" && call.Title == tool })
	if i < 0 {
		p.start(id, tool, "")
		i = len(p.open) - 1
	}
	call := p.open[i]
	p.open = slices.Delete(p.open, i, i+1)
	p.host.Observe(agent.ToolEnded{ID: call.ID, Title: call.Title, Input: call.Input, Result: result, Failed: failed})
}

// emitOutput emits the part of the final output that was not streamed.
func (p *progress) emitOutput(output string) {
	streamed := strings.TrimLeft(p.text.String(), " \r\n")
	if rest, continues := strings.CutPrefix(output, streamed); continues {
		p.emitText(rest)
	} else if p.missedEvents && strings.TrimSpace(streamed) != strings.TrimSpace(output) {
		// The streamed text must have come before a tool call that was missed. Report such a call, so that
		// the text does not count as the answer.
		p.end("", "unseen work", "", false)
		p.emitText(output)
	}
}
