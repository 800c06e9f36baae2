package runner

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// A Command is one input to a run, in a form that can be stored for another node. The field names are the stored
// format, and so are the field names of the inputs.
type Command struct {
	// Key is the key of the message that caused the command, if any.
	Run, Key string

	Cancel  *run.Cancel
	Resolve *run.Resolve
	Amend   *run.Amend
	Edit    *run.Edit
	Steer   *run.Steer
	Answer  *run.Answer
	// Value is the Answer's value as JSON.
	Value json.RawMessage
}

func (c Command) input() run.Input {
	switch {
	case c.Cancel != nil:
		return *c.Cancel
	case c.Resolve != nil:
		return *c.Resolve
	case c.Amend != nil:
		return *c.Amend
	case c.Edit != nil:
		return *c.Edit
	}
	answer := *c.Answer
	answer.Value, _ = flow.Decode(c.Value)
	return answer
}

// Cancel stops a run. It returns once that is stored, which may be before the run has ended.
func (r *Runner) Cancel(id string, cancel run.Cancel) error {
	return r.send(Command{Run: id, Cancel: &cancel})
}

// Resolve retries, skips or fails an interrupted step.
func (r *Runner) Resolve(id string, resolve run.Resolve) error {
	return r.send(Command{Run: id, Resolve: &resolve})
}

// Amend adds a later message to a queued run.
func (r *Runner) Amend(id string, amend run.Amend) error {
	amend.Text = r.deps.Redactor.String(amend.Text)
	return r.send(Command{Run: id, Key: amend.Key, Amend: &amend})
}

// Edit changes one of the messages of a queued run. key is the key of the new version.
func (r *Runner) Edit(id string, edit run.Edit, key string) error {
	edit.Text = r.deps.Redactor.String(edit.Text)
	return r.send(Command{Run: id, Key: key, Edit: &edit})
}

// Answer answers a question. key is the key of the message that carried the answer, if any.
func (r *Runner) Answer(answer run.Answer, key string) error {
	q, err := r.deps.Runs.Question(answer.Question)
	if err != nil {
		return err
	}
	if q.Status != run.Open {
		if q.AnsweredBy != "" {
			return errs.Refuse(errs.ErrConflict, "question %s was already %s by %s", q.ID, q.Status, q.AnsweredBy)
		}
		return errs.Refuse(errs.ErrConflict, "question %s has expired: its time ran out, or its step or agent has stopped", q.ID)
	}
	raw, err := flow.Encode(answer.Value)
	if err != nil || len(raw)+len(answer.Reason) > MaxPrompt {
		return errs.Refuse(errs.ErrTooLarge, "the answer is over the limit of %d KiB", MaxPrompt>>10)
	}
	answer.Value, answer.Reason = nil, r.deps.Redactor.String(strings.TrimSpace(answer.Reason))
	return r.send(Command{Run: q.Run, Key: key, Answer: &answer, Value: r.maskJSON(raw)})
}

func (r *Runner) send(c Command) error { return r.deps.Dispatcher.Send(c) }

// Apply applies a command on this node, and claims the run first if necessary. If the command is accepted, ops
// are committed with it.
func (r *Runner) Apply(c Command, ops ...store.TxOp) error {
	r.mu.Lock()
	j := r.jobs[c.Run]
	if j == nil {
		j = r.newJob(c.Run)
		r.jobs[c.Run] = j
	}
	r.mu.Unlock()

	if c.Resolve != nil {
		j.awaitStoppedAttempts()
	}
	return j.applyCommand(c, append(ops, store.RecordKey(c.Key)))
}

// applyCommand applies a command once for each key. After a storage error its change waits in memory, and its
// sender repeats it.
func (j *job) applyCommand(c Command, ops []store.TxOp) (refusal error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := j.load(); err != nil {
		return err
	}
	switch {
	case c.Key != "" && slices.Contains(j.commandKeys, c.Key):
		return j.commit()
	case c.Steer != nil:
		refusal = j.steer(*c.Steer)
	default:
		refusal = j.applyInput(c.input())
	}
	if refusal == nil {
		j.txOps, j.commandKeys = append(j.txOps, ops...), append(j.commandKeys, c.Key)
	}
	return errors.Join(refusal, j.commit())
}
