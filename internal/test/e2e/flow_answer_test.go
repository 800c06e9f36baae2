package e2e

import (
	"strings"
	"testing"

	"errand/internal/client"
)

const twoQuestions = `
steps:
  - {id: gate, approve: Order more}
  - {id: count, ask: How many, schema: {type: integer, minimum: 1}}
output: "{{ steps.count.output * 2 }}"`

func TestAnswerWithServe(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	srv := s.serve()
	s.write("draft.yaml", twoQuestions)
	stdout, _ := s.errand(0, "run", "draft.yaml", "--detach")
	id := strings.TrimSpace(stdout)

	gate := srv.nthQuestion(id, 1)
	listed, _ := s.errand(0, "questions")
	contains(t, listed, gate.ID, "Order more")
	s.errand(2, "answer", gate.ID, "perhaps")
	s.errand(0, "answer", gate.ID, "allow")
	count := srv.nthQuestion(id, 2)
	_, refusal := s.errand(2, "answer", count.ID, "0")
	contains(t, refusal, "does not fit")
	srv.answerWith(count, "21")
	wantOutput(t, srv.settled(id), "42")

	denied := srv.startDraft(twoQuestions)
	srv.answerWith(srv.nthQuestion(denied, 1), "deny")
	contains(t, srv.settled(denied).Error, "step gate: denied")
	contains(t, srv.settled(srv.startDraft("steps: [{id: gate, approve: Soon, timeout: 1ms}]")).Error, "nobody answered")
}

func TestAnswerWithOnlyRunAlive(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.write("draft.yaml", twoQuestions)
	p := s.start("run", "draft.yaml")
	id := p.announcedRun()
	p.await(p.stderr, "errand answer "+id+"-1 allow|deny")
	s.errand(0, "answer", id+"-1", "allow")
	p.await(p.stderr, "errand answer "+id+"-2 TEXT")
	s.errand(0, "answer", id+"-2", "21")
	wantEqual(t, "exit code", p.wait(), 0)
	wantEqual(t, "stdout", p.stdout.String(), "42\n")
}

func TestAnswerWithNothingRunning(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	s.write("draft.yaml", twoQuestions)
	_, refusal := s.errand(1, "run", "draft.yaml", "--detach")
	contains(t, refusal, "errand serve")
	p := s.start("run", "draft.yaml")
	id := p.announcedRun()
	p.await(p.stderr, "Waiting for")
	p.kill()

	stdout, stderr := s.errand(0, "answer", id+"-1", "allow")
	contains(t, stdout, "is now waiting")
	contains(t, stderr, "errand answer "+id+"-2 TEXT")
	stdout, _ = s.errand(0, "answer", id+"-2", "21")
	contains(t, stdout, "is now succeeded")
	wantOutput(t, jsonOf[client.Run](s, 0, "show", id), "42")
}
