package agenttest

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"errand/internal/agent"
	"errand/internal/core/trace"
)

// A Host records one turn. The zero value accepts sessions, denies permissions and declines questions. The
// hooks are optional, and run after the call has been recorded.
type Host struct {
	OnSession func(agent.Session) error
	OnEvent   func(agent.Event)
	OnPermit  func(context.Context, agent.Permission) bool
	OnAsk     func(context.Context, agent.Question) agent.Answer

	observing sync.Mutex // held during Observe, to detect concurrent calls

	mu          sync.Mutex
	events      []agent.Event
	sessions    []agent.Session
	handles     []string
	permissions []agent.Permission
	questions   []agent.Question
	ended       bool
	violation   string
}

// RunTurn runs a turn with h as its host. At the end of the test, it fails the test if the agent broke the
// rules for calling a host.
func (h *Host) RunTurn(ctx context.Context, t testing.TB, a agent.Agent, turn agent.Turn) error {
	t.Cleanup(func() {
		if violation := h.getViolation(); violation != "" {
			t.Errorf("key %q: %s", turn.Key, violation)
		}
	})
	err := a.Run(ctx, turn, h)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	return err
}

// SessionOpened implements agent.Host.
func (h *Host) SessionOpened(session agent.Session) error {
	record(h, &h.sessions, session)
	if h.OnSession == nil {
		return nil
	}
	return h.OnSession(session)
}

// TurnAccepted implements agent.Host.
func (h *Host) TurnAccepted(handle string) error {
	record(h, &h.handles, handle)
	return nil
}

// Observe implements agent.Host.
func (h *Host) Observe(event agent.Event) {
	if h.observing.TryLock() {
		defer h.observing.Unlock()
	} else {
		h.mu.Lock()
		h.violation = "two calls to Observe overlapped"
		h.mu.Unlock()
	}
	record(h, &h.events, event)
	if h.OnEvent != nil {
		h.OnEvent(event)
	}
}

// SaveFile implements agent.Host. The mention holds the whole file.
func (*Host) SaveFile(name string, data []byte) (string, error) {
	return "[" + name + ": " + string(data) + "]", nil
}

// Permit implements agent.Host.
func (h *Host) Permit(ctx context.Context, request agent.Permission) agent.Verdict {
	record(h, &h.permissions, request)
	return agent.Verdict{Allowed: h.OnPermit != nil && h.OnPermit(ctx, request)}
}

// Ask implements agent.Host.
func (h *Host) Ask(ctx context.Context, question agent.Question) (agent.Answer, error) {
	record(h, &h.questions, question)
	if h.OnAsk == nil {
		return agent.Answer{Declined: true}, nil
	}
	return h.OnAsk(ctx, question), context.Cause(ctx)
}

// Questions returns the agent's questions.
func (h *Host) Questions() []agent.Question { return snapshot(h, &h.questions) }

// Events returns the events so far.
func (h *Host) Events() []agent.Event { return snapshot(h, &h.events) }

// Sessions returns the sessions that were opened.
func (h *Host) Sessions() []agent.Session { return snapshot(h, &h.sessions) }

// Handles returns the handles of accepted turns.
func (h *Host) Handles() []string { return snapshot(h, &h.handles) }

// Permissions returns the agent's permission requests.
func (h *Host) Permissions() []agent.Permission { return snapshot(h, &h.permissions) }

// Text joins the Text events, narration included.
func (h *Host) Text() string {
	var text strings.Builder
	for _, piece := range EventsOf[agent.Text](h) {
		text.WriteString(string(piece))
	}
	return text.String()
}

// EventsOf returns the events of one type.
func EventsOf[E agent.Event](h *Host) []E {
	var found []E
	for _, event := range h.Events() {
		if event, ok := event.(E); ok {
			found = append(found, event)
		}
	}
	return found
}

func (h *Host) getViolation() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.violation
}

func record[T any](h *Host, list *[]T, value T) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended {
		h.violation = "the host was called after Run had returned"
	}
	*list = append(*list, value)
}

func snapshot[T any](h *Host, list *[]T) []T {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(*list)
}

// Usage returns the sum of the Usage events.
func (h *Host) Usage() (sum trace.Usage) {
	for _, used := range EventsOf[agent.Usage](h) {
		sum = sum.Plus(trace.Usage(used))
	}
	return sum
}
