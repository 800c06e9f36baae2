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

// A speaker writes one answer as a dialect's stream.
type speaker interface {
	say(piece string)
	// setAside says that the pieces so far were narration, and that the answer is still to come.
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
	// A flow's turns are working notes, and JSON must be checked whole.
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

// A relay passes on what an agent says as it comes. Only a later tool call, or a second attempt, shows
// that some of it was not the answer.
type relay struct {
	to speaker
	// said is what would be the answer if the turn ended now. Superseded means that more text replaces it.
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

// catchUp says whatever of the answer the trace did not have.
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

// events writes to a client that may be slow or gone. An error shows at the next flush.
type events struct {
	w       http.ResponseWriter
	control *http.ResponseController
}

func newEvents(w http.ResponseWriter) *events { return &events{w, http.NewResponseController(w)} }

func (e *events) write(text string) {
	_, _ = io.WriteString(e.w, text)
}

// send writes a server-sent event, which may have no name.
func (e *events) send(name string, data any) {
	if name != "" {
		e.write("event: " + name + "\n")
	}
	text, _ := json.Marshal(data) // our own structs cannot fail
	e.write("data: " + string(text) + "\n\n")
}

func (e *events) flush() error {
	return e.control.Flush()
}
