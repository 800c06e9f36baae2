package openaiapi

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"unicode"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

const (
	eventsPerRead = 500
)

// A streamWriter writes one answer in the stream format of an endpoint.
type speaker interface {
	say(piece string)
	// endCommentary marks the text so far as commentary, which is not part of the answer.
	setAside()
	complete(r run.Run, answer string)
	fail(p *problem)
}

func (h *handler) answerStream(ctx context.Context, out *events, d dialect, c call, id string) (settled bool) {
	r, err := h.Store.Run(id)
	if err != nil {
		problemOf(err).write(out.w)
		return false
	}
	out.w.Header().Set("Content-Type", "text/event-stream")
	out.w.Header().Set("X-Accel-Buffering", "no")
	words := relay{to: d.stream(out, r)}
	// Only an agent's plain text is streamed live. A flow's turns are intermediate results, and JSON must be
	// validated as a whole.
	live, after := r.Flow == "" && c.schema == nil, int64(0)
	r, err = h.follow(ctx, id, func() error {
		for more := live; more; {
			events, err := h.Store.Events(id, after, eventsPerRead)
			if err != nil {
				return err
			}
			for _, event := range events {
				words.hear(event)
				after = event.Seq
			}
			more = len(events) == eventsPerRead
		}
		return out.flush()
	}, func() error {
		out.write(": keep-alive\n\n")
		return nil
	})
	if answer, failure := outcome(r, err, c.schema); failure != nil {
		words.to.fail(failure)
	} else {
		words.catchUp(answer)
		words.to.complete(r, answer)
	}
	return err == nil
}

// A textRelay streams an agent's text as it arrives. A later tool call or a retry can show that the text so
// far was only commentary.
type relay struct {
	to speaker
	// text is what the answer would be if the turn ended now. superseded means that any further text replaces
	// it.
	said       strings.Builder
	superseded bool
}

func (r *relay) hear(event trace.Event) {
	switch event.Type {
	case trace.ToolStarted, trace.StepStarted:
		r.superseded = r.said.Len() > 0
	case trace.Text:
		r.say(event.Text)
	}
}

func (r *relay) say(piece string) {
	if r.superseded {
		if strings.TrimSpace(piece) == "" {
			return
		}
		r.to.say("\n\n")
		r.to.setAside()
		r.said.Reset()
		r.superseded, piece = false, strings.TrimLeft(piece, "\r\n")
	}
	if piece != "" {
		r.said.WriteString(piece)
		r.to.say(piece)
	}
}

// writeRemainder streams the part of the answer that was missing from the trace.
func (r *relay) catchUp(answer string) {
	if r.said.Len() == 0 {
		r.say(answer)
		return
	}
	trim := func(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
	rest, begun := strings.CutPrefix(trim(answer), trim(r.said.String()))
	r.superseded = !begun
	r.say(rest)
}

// An sseWriter writes server-sent events. A write error is reported by the next flush.
type events struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func newEvents(w http.ResponseWriter) *events { return &events{w, http.NewResponseController(w)} }

func (e *events) write(text string) {
	_, _ = io.WriteString(e.w, text)
}

// send writes one event. The name may be empty.
func (e *events) send(name string, data any) {
	if name != "" {
		e.write("event: " + name + "\n")
	}
	text, _ := json.Marshal(data) // This package's structs always encode.
	e.write("data: " + string(text) + "\n\n")
}

func (e *events) flush() error {
	return e.control.Flush()
}
