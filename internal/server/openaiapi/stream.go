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

const eventsPerRead = 500

// A streamWriter writes one answer in the stream format of an endpoint.
type streamWriter interface {
	writeText(piece string)
	// endCommentary marks the text so far as commentary, which is not part of the answer.
	endCommentary()
	complete(r run.Run, answer string)
	fail(failure *apiError)
}

func (h *handler) streamAnswer(ctx context.Context, out *sseWriter, req apiRequest, c call, id string) (settled bool) {
	r, err := h.Runs.Get(id)
	if err != nil {
		toAPIError(err).write(out.w)
		return false
	}
	out.w.Header().Set("Content-Type", "text/event-stream")
	out.w.Header().Set("X-Accel-Buffering", "no")
	relay := textRelay{out: req.startStream(out, r)}
	// Only an agent's plain text is streamed live. A flow's turns are intermediate results, and JSON must be
	// validated as a whole.
	live, after := r.Flow == "" && c.schema == nil, int64(0)
	r, err = h.waitForRun(ctx, id, func() error {
		for more := live; more; {
			events, err := h.Events.List(id, after, eventsPerRead)
			if err != nil {
				return err
			}
			for _, event := range events {
				relay.handleEvent(event)
				after = event.Seq
			}
			more = len(events) == eventsPerRead
		}
		return out.flush()
	}, func() error {
		out.write(": keep-alive\n\n")
		return nil
	})
	if answer, failure := answerOf(r, err, c.schema); failure != nil {
		relay.out.fail(failure)
	} else {
		relay.writeRemainder(answer)
		relay.out.complete(r, answer)
	}
	return err == nil
}

// A textRelay streams an agent's text as it arrives. Later events can show that the text so far was only
// commentary: the announcement of a tool call, reasoning, or an attempt that failed.
type textRelay struct {
	out streamWriter
	// answer is the answer if the turn ends now. superseded means that any further text replaces it.
	answer     trace.Answer
	superseded bool
}

func (r *textRelay) handleEvent(event trace.Event) {
	switch event.Type {
	case trace.ToolStarted:
		r.answer.StartTool()
	case trace.StepStarted, trace.TextRetracted:
		r.superseded = r.answer.String() != ""
	case trace.Text:
		r.writeText(event.Text)
	}
}

func (r *textRelay) writeText(piece string) {
	superseded := r.superseded
	if superseded {
		if strings.TrimSpace(piece) == "" {
			return
		}
		r.answer, r.superseded, piece = trace.Answer{}, false, strings.TrimLeft(piece, "\r\n")
	}
	added, replaced := r.answer.Add(piece)
	if superseded || replaced {
		r.out.writeText("\n\n")
	}
	// An announcement that follows a part of the answer stays in that message, because sent text cannot be moved.
	if superseded || replaced && added == r.answer.String() {
		r.out.endCommentary()
	}
	if added != "" {
		r.out.writeText(added)
	}
}

// writeRemainder streams the part of the answer that was missing from the trace.
func (r *textRelay) writeRemainder(answer string) {
	sent := r.answer.String()
	if sent == "" {
		r.writeText(answer)
		return
	}
	trim := func(text string) string { return strings.TrimLeftFunc(text, unicode.IsSpace) }
	rest, isPrefix := strings.CutPrefix(trim(answer), trim(sent))
	r.superseded = !isPrefix && !strings.HasSuffix(answer, r.answer.Last())
	if isPrefix || r.superseded {
		r.writeText(rest)
	}
}

// An sseWriter writes server-sent events. A write error is reported by the next flush.
type sseWriter struct{ w http.ResponseWriter }

func (e *sseWriter) write(text string) { _, _ = io.WriteString(e.w, text) }

// send writes one event. The name may be empty.
func (e *sseWriter) send(name string, data any) {
	if name != "" {
		e.write("event: " + name + "\n")
	}
	text, _ := json.Marshal(data) // This package's structs always encode.
	e.write("data: " + string(text) + "\n\n")
}

func (e *sseWriter) flush() error { return http.NewResponseController(e.w).Flush() }
