package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// runDraft runs a flow's source with `errand run`, and checks the exit code.
func (f *fixture) runDraft(code int, source string, args ...string) client.Run {
	f.t.Helper()
	f.write("draft.yaml", source)
	return runJSON[client.Run](f, code, append([]string{"run", "draft.yaml"}, args...)...)
}

// startDraft starts a flow's source through the API, and returns the run's id.
func (s *server) startDraft(source string) string {
	s.t.Helper()
	return s.startRun(client.RunRequest{Draft: &client.Draft{File: "draft.yaml", Source: source}})
}

// awaitRunID returns the id of the run that `errand run` has started.
func (p *process) awaitRunID() string {
	p.t.Helper()
	p.awaitOutput(p.stderr, " of ")
	_, announced, _ := strings.Cut(p.stderr.String(), "Run ")
	return strings.Fields(announced)[0]
}

// awaitQuestion waits for a run's nth question. The first question is number 1.
func (s *server) awaitQuestion(id string, n int) trace.Event {
	s.t.Helper()
	return s.awaitEvent(id, "such question", func(e trace.Event) bool {
		if e.Type == trace.QuestionAsked {
			n--
		}
		return n == 0
	})
}

func (s *server) answer(question trace.Event, answer string) {
	s.t.Helper()
	_, err := s.api.Answer(s.t.Context(), question.ID, answer)
	check(s.t, err)
}

// wantOutput checks that a run has succeeded with this output, which is given as JSON.
func wantOutput(t testing.TB, r client.Run, output string) {
	t.Helper()
	if r.Status != "succeeded" || toJSON(r.Output) != toJSON(json.RawMessage(output)) {
		t.Fatalf("the run is %s %s with the output %s, want %s", r.Status, r.Error, r.Output, output)
	}
}
