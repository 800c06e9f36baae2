package hermestest

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"errand/internal/agent/openai/openaitest"
)

// maxSteerLength is how many characters Hermes keeps of a text that steers a run.
const maxSteerLength = 65_536

// handleSteer accepts text whenever the status is running, even if the model will never read it.
func (s *Server) handleSteer(w http.ResponseWriter, request *http.Request, r *run) {
	var body struct{ Input, Message, Text string }
	err := openaitest.Decode(request, &body)
	characters := []rune(cmp.Or(body.Input, body.Message, body.Text))
	text := strings.TrimSpace(string(characters[:min(len(characters), maxSteerLength)]))
	if err == nil && text == "" {
		err = errors.New("there is no text to steer with")
	}
	if s.rejectMalformed(w, request, err) {
		return
	}
	s.update(func() {
		if r.status["status"] != "running" {
			writeError(w, http.StatusConflict, "the run takes no text now")
			return
		}
		r.steering = append(r.steering, text)
		s.steers++
		r.emit("run.steered", object{"accepted": true})
		writeJSON(w, http.StatusOK, object{"object": "hermes.run.steer", "run_id": r.id, "accepted": true})
	})
}

// takeSteering removes the texts that wait in a run, and returns them as one.
func (r *run) takeSteering() (text string) {
	text, r.steering = strings.Join(r.steering, "\n"), nil
	return text
}

// readSteering shows the waiting texts to the model, as Hermes does after tool calls.
func (s *Server) readSteering(r *run) {
	s.update(func() {
		if text := r.takeSteering(); text != "" {
			s.steeringRead = append(s.steeringRead, text)
		}
	})
}

// SteeringRead returns the texts that the model has read during its runs.
func (s *Server) SteeringRead() (texts []string) {
	s.update(func() { texts = slices.Clone(s.steeringRead) })
	return texts
}

// AwaitAnswer waits until the model of a run has finished its answer. The run drops any text that comes later.
func (s *Server) AwaitAnswer() {
	s.waitUntil(s.ctx, func() bool { return s.answered })
}

// AwaitSteers waits until the server has accepted this many texts for its runs.
func (s *Server) AwaitSteers(count int) {
	s.waitUntil(s.ctx, func() bool { return s.steers >= count })
}
