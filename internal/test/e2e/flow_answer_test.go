package e2e

import (
	"strings"
	"testing"

	"errand/internal/client"
)

const twoQuestionsFlow = `
steps:
  - {id: gate, approve: Order more}
  - {id: count, ask: How many, schema: {type: integer, minimum: 1}}
output: "{{ steps.count.output * 2 }}"`

func TestAnswerWithServe(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	srv := f.serve()
	f.write("draft.yaml", twoQuestionsFlow)
	stdout, _ := f.run(0, "run", "draft.yaml", "--detach")
	id := strings.TrimSpace(stdout)

	gate := srv.awaitQuestion(id, 1)
	listed, _ := f.run(0, "questions")
	wantContains(t, listed, gate.ID, "Order more")
	f.run(2, "answer", gate.ID, "perhaps")
	f.run(0, "answer", gate.ID, "allow")
	count := srv.awaitQuestion(id, 2)
	_, refusal := f.run(2, "answer", count.ID, "0")
	wantContains(t, refusal, "does not fit")
	srv.answer(count, "21")
	wantOutput(t, srv.awaitSettled(id), "42")

	denied := srv.startDraft(twoQuestionsFlow)
	srv.answer(srv.awaitQuestion(denied, 1), "deny")
	wantContains(t, srv.awaitSettled(denied).Error, "step gate: denied")
	wantContains(t, srv.awaitSettled(srv.startDraft("steps: [{id: gate, approve: Soon, timeout: 1ms}]")).Error, "nobody answered")
}

func TestAnswerWithOnlyRunAlive(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("draft.yaml", twoQuestionsFlow)
	p := f.start("run", "draft.yaml")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "errand answer "+id+"-1 allow|deny")
	f.run(0, "answer", id+"-1", "allow")
	p.awaitOutput(p.stderr, "errand answer "+id+"-2 TEXT")
	f.run(0, "answer", id+"-2", "21")
	wantEqual(t, "exit code", p.wait(), 0)
	wantEqual(t, "stdout", p.stdout.String(), "42\n")
}

func TestAnswerWithNothingRunning(t *testing.T) {
	t.Parallel()
	f := newFixture(t, "")
	f.write("draft.yaml", twoQuestionsFlow)
	_, refusal := f.run(1, "run", "draft.yaml", "--detach")
	wantContains(t, refusal, "errand serve")
	p := f.start("run", "draft.yaml")
	id := p.awaitRunID()
	p.awaitOutput(p.stderr, "Waiting for")
	p.kill()

	stdout, stderr := f.run(0, "answer", id+"-1", "allow")
	wantContains(t, stdout, "is now waiting")
	wantContains(t, stderr, "errand answer "+id+"-2 TEXT")
	stdout, _ = f.run(0, "answer", id+"-2", "21")
	wantContains(t, stdout, "is now succeeded")
	wantOutput(t, runJSON[client.Run](f, 0, "show", id), "42")
}
