package hermestest

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"errand/internal/agent/openai/openaitest"
)

// A run continues even if no client reads its events. The events can be read only once. The server's lock
// guards the fields.
type run struct {
	id     string
	cancel context.CancelFunc

	status           object
	unread           []object
	read, ended, cut bool
	waiting          string // the id of the pending approval request
	choice           string
	steering         []string // accepted texts that the model has not read
}

func (s *Server) handleSubmit(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Input               json.RawMessage
		Model, Instructions string
		Session             string                  `json:"session_id"`
		History             []openaitest.RawMessage `json:"conversation_history"`
		Options             struct {
			Effort string `json:"reasoning_effort"`
		} `json:"model_options"`
	}
	decodeErr := openaitest.Decode(r, &body)
	request, err := readTurn("runs", body.Model, append(body.History, openaitest.RawMessage{Role: "user", Content: body.Input}))
	request.Instructions, request.Effort = body.Instructions, body.Options.Effort
	if request.Images != nil {
		err = errors.New("a run would drop the images")
	}
	if s.rejectMalformed(w, r, cmp.Or(decodeErr, err)) {
		return
	}
	request.Session = body.Session
	if body.History == nil && s.options.Release == Newer {
		request.Earlier, _ = s.history(body.Session)
	}
	ctx, cancel := context.WithCancel(s.ctx)
	started := &run{id: "run_" + rand.Text(), cancel: cancel, status: object{"status": "running"}}
	s.update(func() { s.runs[started.id] = started })
	go s.execute(ctx, started, s.accept(r, request, body.Session))
	writeJSON(w, http.StatusAccepted, object{"run_id": started.id, "status": "started"})
}

func (s *Server) execute(ctx context.Context, r *run, reply Reply) {
	defer r.cancel()
	emit := func(name string, event object) { s.update(func() { r.emit(name, event) }) }
	say := func(chunks ...string) {
		for _, piece := range chunks {
			emit("message.delta", object{"delta": piece})
		}
	}
	say(reply.Narration)
	for _, tool := range reply.Tools {
		emit("tool.started", object{"tool": tool.Name, "preview": tool.Command})
	}
	s.waitGate(ctx, reply.ToolGate)
	for _, tool := range reply.Tools {
		completed := object{"tool": tool.Name, "error": tool.Command != "" && !s.approved(ctx, r, tool.Command) || tool.Failed}
		if s.options.Release == Newer {
			completed["preview"] = tool.Result
		}
		emit("tool.completed", completed)
	}
	if len(reply.Tools) > 0 && ctx.Err() == nil {
		s.readSteering(r)
	}
	say(reply.Chunks...)
	status, end := "completed", object{}
	switch {
	case !s.waitGate(ctx, reply.Gate) || ctx.Err() != nil:
		status = "cancelled"
	case reply.Cut:
		s.update(func() { r.cut = true })
		return
	case reply.Error != "":
		status, end["error"] = "failed", reply.Error
	default:
		say(reply.Rest...)
		end["output"], end["usage"] = strings.Join(slices.Concat(reply.Chunks, reply.Rest), ""), object{"input_tokens": 7, "output_tokens": 3}
		s.update(func() {
			s.answered = true
			r.emit("reasoning.available", object{"text": end["output"]})
			if unread := r.takeSteering(); unread != "" { // A run that fails or is stopped does not return it.
				end["pending_steer"] = unread
			}
		})
		s.waitGate(ctx, reply.EndGate)
	}
	s.update(func() {
		r.emit("run."+status, maps.Clone(end))
		end["status"] = status
		r.status, r.ended = end, true
	})
}

func (r *run) emit(name string, event object) {
	event["event"], event["run_id"] = name, r.id
	r.unread = append(r.unread, event)
}

func (s *Server) approved(ctx context.Context, r *run, command string) (allowed bool) {
	s.update(func() {
		r.waiting, r.choice = rand.Text(), "deny"
		request := object{"request_id": r.waiting, "command": command, "description": "a dangerous command"}
		r.emit("approval.request", request)
		r.status = object{"status": "waiting_for_approval"}
		if s.options.Release == Newer {
			r.status["approval"] = request
		}
	})
	s.waitUntil(ctx, func() bool {
		allowed = r.choice != "deny"
		return r.waiting == ""
	})
	return allowed
}

// ExpireApprovals silently denies all pending approvals, as Hermes does after a timeout.
func (s *Server) ExpireApprovals() {
	s.update(func() {
		for _, r := range s.runs {
			r.waiting = ""
		}
	})
}

func (s *Server) handleRun(route string, handler func(http.ResponseWriter, *http.Request, *run)) {
	s.handle(route, func(w http.ResponseWriter, r *http.Request) {
		var found *run
		s.update(func() { found = s.runs[r.PathValue("id")] })
		if found == nil {
			writeError(w, http.StatusNotFound, "no such run")
			return
		}
		handler(w, r, found)
	})
}

func (s *Server) handleStatus(w http.ResponseWriter, _ *http.Request, r *run) {
	s.update(func() { writeJSON(w, http.StatusOK, r.status) })
}

func (s *Server) handleEvents(w http.ResponseWriter, request *http.Request, r *run) {
	var read, ended, cut bool
	s.update(func() { read, r.read = r.read, true })
	if read {
		writeError(w, http.StatusNotFound, "no such run")
		return
	}
	for !ended {
		var events []object
		open := s.waitUntil(request.Context(), func() bool {
			events, r.unread, ended, cut = r.unread, nil, r.ended, r.cut
			return events != nil || ended || cut
		})
		for _, event := range events {
			send(w, "", event)
		}
		if cut {
			s.update(func() { delete(s.runs, r.id) })
		}
		if cut || !open {
			panic(http.ErrAbortHandler)
		}
	}
	fmt.Fprint(w, ": stream closed\n\n")
}

func (s *Server) handleApproval(w http.ResponseWriter, request *http.Request, r *run) {
	var body struct {
		Choice string
		ID     string `json:"request_id"`
	}
	err := openaitest.Decode(request, &body)
	if err == nil && !slices.Contains([]string{"once", "session", "always", "deny"}, body.Choice) {
		err = fmt.Errorf("%q is not a choice", body.Choice)
	}
	if s.rejectMalformed(w, request, err) {
		return
	}
	s.update(func() {
		if r.waiting == "" || s.options.Release == Newer && body.ID != "" && body.ID != r.waiting {
			writeError(w, http.StatusConflict, "no approval is pending")
			return
		}
		r.waiting, r.choice, r.status = "", body.Choice, object{"status": "running"}
		s.choices = append(s.choices, body.Choice)
		r.emit("approval.responded", object{"choice": body.Choice, "resolved": 1})
		writeJSON(w, http.StatusOK, object{"choice": body.Choice, "resolved": 1})
	})
}

func (s *Server) handleStop(w http.ResponseWriter, _ *http.Request, r *run) {
	s.update(func() {
		if r.ended {
			writeError(w, http.StatusNotFound, "no such run")
			return
		}
		s.stops++
		r.status = object{"status": "stopping"}
		r.cancel()
		writeJSON(w, http.StatusOK, object{"run_id": r.id, "status": "stopping"})
	})
}
