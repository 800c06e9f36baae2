package e2e

import (
	"encoding/json"
	"strings"
	"testing"

	"errand/internal/client"
	"errand/internal/core/trace"
)

// runDraft runs a flow's text with `errand run`, and expects an exit code.
func (s *site) runDraft(code int, source string, args ...string) client.Run {
	s.t.Helper()
	s.write("draft.yaml", source)
	return jsonOf[client.Run](s, code, append([]string{"run", "draft.yaml"}, args...)...)
}

// startDraft starts a flow's text through the API, and returns the run's id.
func (s *server) startDraft(source string) string {
	s.t.Helper()
	return s.submit(client.RunRequest{Draft: &client.Draft{File: "draft.yaml", Source: source}})
}

// announcedRun returns the id of the run that `errand run` has started.
func (p *process) announcedRun() string {
	p.t.Helper()
	p.await(p.stderr, " of ")
	_, announced, _ := strings.Cut(p.stderr.String(), "Run ")
	return strings.Fields(announced)[0]
}

// nthQuestion waits for one of a run's questions, counted from 1.
func (s *server) nthQuestion(id string, n int) trace.Event {
	s.t.Helper()
	return s.awaitEvent(id, "such question", func(e trace.Event) bool {
		if e.Type == trace.QuestionAsked {
			n--
		}
		return n == 0
	})
}

func (s *server) answerWith(question trace.Event, answer string) {
	s.t.Helper()
	_, err := s.api.Answer(s.t.Context(), question.ID, answer)
	check(s.t, err)
}

// wantOutput expects a run to have succeeded with an output, given as JSON.
func wantOutput(t testing.TB, r client.Run, output string) {
	t.Helper()
	if r.Status != "succeeded" || inline(r.Output) != inline(json.RawMessage(output)) {
		t.Fatalf("the run is %s %s with the output %s, want %s", r.Status, r.Error, r.Output, output)
	}
}
