package hermes

import (
	"context"
	"errors"
	"sync"

	"errand/internal/agent"
	"errand/internal/text/redact"
)

// A maskingHost masks Hermes's own secrets in a turn's events, because Errand's config does not list them. It
// also serialises calls to Observe.
type maskingHost struct {
	agent.Host
	secrets *redact.Redactor

	mu            sync.Mutex
	text, thought *redact.Stream
}

func newMaskingHost(host agent.Host, secrets *redact.Redactor) *maskingHost {
	return &maskingHost{Host: host, secrets: secrets, text: secrets.Stream(), thought: secrets.Stream()}
}

func (h *maskingHost) Observe(event agent.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	hide := h.secrets.String
	switch e := event.(type) {
	case agent.Text:
		h.emit(h.thought.Flush(), h.text.Write(string(e)))
	case agent.Thought:
		h.emit(h.thought.Write(string(e)), "")
	case agent.ToolStarted:
		h.emit(h.thought.Flush(), h.text.Flush())
		e.Title, e.Input = hide(e.Title), hide(e.Input)
		h.Host.Observe(e)
	case agent.ToolEnded:
		e.Title, e.Input, e.Result = hide(e.Title), hide(e.Input), hide(e.Result)
		h.Host.Observe(e)
	case agent.Note:
		h.Host.Observe(agent.Note(hide(string(e))))
	case agent.Usage, agent.MessageStarted:
		h.emit(h.thought.Flush(), h.text.Flush())
		h.Host.Observe(e)
	default:
		h.Host.Observe(e)
	}
}

func (h *maskingHost) Permit(ctx context.Context, request agent.Permission) agent.Verdict {
	request.Title, request.Command = h.secrets.String(request.Title), h.secrets.String(request.Command)
	return h.Host.Permit(ctx, request)
}

// flush emits text that was held back because it looked like the start of a secret.
func (h *maskingHost) flush() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.emit(h.thought.Flush(), h.text.Flush())
}

func (h *maskingHost) emit(thought, text string) {
	if thought != "" {
		h.Host.Observe(agent.Thought(thought))
	}
	if text != "" {
		h.Host.Observe(agent.Text(text))
	}
}

// mask returns err with the secrets masked in its message. errors.Is still matches the original.
func mask(secrets *redact.Redactor, err error) error {
	if err == nil {
		return nil
	}
	return agent.Mark(errors.New(secrets.String(err.Error())), err)
}
