package runner

import (
	"fmt"

	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// auditAnswers returns the audit entries for the questions that a change answers. They leave out the text of the
// question and of an answer in words, which may be private.
func (j *job) auditAnswers(change run.Change) (ops []store.TxOp) {
	for _, q := range change.Questions {
		if q.AnsweredBy == "" {
			continue
		}
		outcome := string(q.Status)
		if q.Kind == run.Permission && string(q.Answer) == `"allow_run"` {
			outcome = "allowed for the run"
		}
		detail := fmt.Sprintf("%s: %s, in a run of %s", q.Kind, outcome, j.deps.Access.Name(change.Run.Origin.Person()))
		ops = append(ops, j.deps.Audit.Op(q.AnsweredBy, "question.answer", q.ID, detail))
	}
	return ops
}
