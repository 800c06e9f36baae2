package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
)

// A Steering is one input to a run, in a form that can be sent to the node that drives it.
type Steering struct {
	// Key is that of the message which has brought it, if any.
	Run, Key string

	Cancel  *run.Cancel
	Resolve *run.Resolve
	Amend   *run.Amend
	Answer  *run.Answer
	// Value is the Answer's.
	Value json.RawMessage
}

func (s Steering) input() run.Input {
	switch {
	case s.Cancel != nil:
		return *s.Cancel
	case s.Resolve != nil:
		return *s.Resolve
	case s.Amend != nil:
		return *s.Amend
	}
	answer := *s.Answer
	answer.Value, _ = flow.Decode(s.Value)
	return answer
}

// Cancel stops a run. It returns once that is stored, which may be before the run has ended.
func (r *Runner) Cancel(id string, cancel run.Cancel) error {
	return r.steer(Steering{Run: id, Cancel: &cancel})
}

// Resolve settles an interrupted step.
func (r *Runner) Resolve(id string, resolve run.Resolve) error {
	return r.steer(Steering{Run: id, Resolve: &resolve})
}

// Amend adds the text of the message with this key to a turn that waits in line.
func (r *Runner) Amend(id, text, key string) error {
	return r.steer(Steering{Run: id, Key: key, Amend: &run.Amend{Text: r.parts.Redactor.String(text)}})
}

// Answer answers a question. If a message brought the answer, its key is stored with it.
func (r *Runner) Answer(answer run.Answer, key string) error {
	q, err := r.parts.Store.Question(answer.Question)
	if err != nil {
		return err
	}
	if q.Status != run.Open {
		if q.AnsweredBy != "" {
			return run.Refuse(run.ErrConflict, "question %s was already %s by %s", q.ID, q.Status, q.AnsweredBy)
		}
		return run.Refuse(run.ErrConflict, "question %s has expired: its time ran out, or its step or agent has stopped", q.ID)
	}
	raw, err := flow.Encode(answer.Value)
	if err != nil || len(raw) > MaxPrompt {
		return run.Refuse(run.ErrTooLarge, "the answer is over the limit of %d KiB", MaxPrompt>>10)
	}
	answer.Value = nil
	return r.steer(Steering{Run: q.Run, Key: key, Answer: &answer, Value: r.maskJSON(raw)})
}

func (r *Runner) steer(s Steering) error {
	if r.parts.Peers != nil {
		return r.parts.Peers.Steer(s)
	}
	return r.Obey(s)
}

// Obey steers a run here, and takes it over if need be.
func (r *Runner) Obey(s Steering) error {
	j, err := r.job(s.Run)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	refusal := j.feed(s.input())
	if refusal == nil && s.Key != "" {
		j.riders = append(j.riders, store.Receipt(s.Key))
	}
	return errors.Join(refusal, j.settle())
}

// job returns an unfinished run's job, and takes the run over if it has none.
func (r *Runner) job(id string) (*job, error) {
	r.mu.Lock()
	j := r.jobs[id]
	if j == nil {
		j = r.newJob(id)
		r.jobs[id] = j
	}
	r.mu.Unlock()

	j.mu.Lock()
	defer j.mu.Unlock()
	if j.state == nil && j.unusable == nil {
		if j.unusable = j.takeOver(); j.unusable != nil {
			j.retire()
		}
	}
	if j.unusable != nil {
		return nil, j.unusable
	}
	return j, nil
}

// takeOver reads a run from the ledger, and decides on each attempt that was cut off. The next
// settle commits those decisions.
func (j *job) takeOver() error {
	stored, err := j.parts.Store.Claim(j.id)
	if err != nil {
		return err
	}
	if stored.Run.Status.Ended() {
		return run.Refuse(run.ErrConflict, "run %s has already ended as %s", j.id, stored.Run.Status)
	}
	var f *flow.Flow
	if stored.Run.Program != "" {
		if f, err = j.parts.Program(stored.Run.Program); err != nil {
			return fmt.Errorf("load flow %s: %w", stored.Run.Flow, err)
		}
	}
	state, err := run.Restore(stored, f, j.runner.setup.Load().around)
	if err != nil {
		return err
	}
	for _, stranded := range state.Stranded() {
		facts, err := j.runner.recoveryFacts(stranded)
		if err == nil {
			err = state.Apply(facts, time.Now())
		}
		if err != nil {
			return err
		}
	}
	j.state = state
	return state.Apply(run.Tick{}, time.Now())
}

func (r *Runner) recoveryFacts(stranded run.Stranded) (run.Recover, error) {
	facts := run.Recover{Attempt: stranded.Attempt}
	a := r.setup.Load().agents[stranded.Agent]
	if a == nil {
		return facts, nil
	}
	session, err := r.parts.Store.Session(stranded.Session)
	facts.Unprompted = a.Traits().OpensSessions && session.ID == ""
	facts.Repeatable, facts.Restorable = a.repeatable(), session.Restorable
	facts.Stop = a.Config.OnInterrupt == "stop"
	return facts, err
}
