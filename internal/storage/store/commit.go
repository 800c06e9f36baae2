package store

import (
	"bytes"
	"errors"
	"math"
	"time"

	"errand/internal/core/run"
)

// ErrStale means that a commit was refused because another process has claimed the run.
var ErrStale = errors.New("the run has a newer owner")

// A TxOp is an extra write that is committed with a run's change.
type TxOp interface {
	apply(t *tx, runID string) error
}

// Create stores a new run with its first change. If key has been used before, it stores nothing and returns
// the id that was recorded for the key.
func (s Runs) Create(key string, change run.Change, ops ...TxOp) (id string, err error) {
	r := change.Run
	err = s.write(func(t *tx) error {
		if key != "" {
			t.expect(errKeyUsed, insertKey, key, r.ID, micros(time.Now()))
		}
		t.insertRun(r)
		return t.putChange(change, ops)
	})
	if errors.Is(err, errKeyUsed) {
		return scanValue[string](queryRow(s.db, selectKey, key))
	}
	s.ends.add(r)
	return r.ID, err
}

func (t *tx) insertRun(r run.Run) {
	t.exec(`INSERT INTO runs (`+runColumns+`, prompt, input, output, person, conversation, group_chat)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)`,
		r.ID, r.Epoch, string(r.Status), micros(r.Created), micros(r.Started), micros(r.Ended), r.Agent, r.Flow, r.Version, r.Program,
		toJSON(r.Origin), toJSON(r.Metadata), r.Error, r.Prompt, string(r.Input), string(r.Output), personColumn(r.Origin.Person()), conversationColumn(r.Origin), r.Origin.ReplyTo.GroupKey())
}

// Commit stores a run's change in one transaction.
func (s Runs) Commit(change run.Change, ops ...TxOp) error {
	r := change.Run
	defer s.ends.add(r)
	return s.write(func(t *tx) error {
		t.lock(r.ID)
		if change.RunChanged {
			t.expect(ErrStale, `UPDATE runs SET status = $3, started = $4, ended = $5, books = $6, error = $7, output = $8 WHERE id = $1 AND epoch = $2`,
				r.ID, r.Epoch, string(r.Status), micros(r.Started), micros(r.Ended), toJSON(r.Metadata), r.Error, string(r.Output))
		} else {
			t.expect(ErrStale, `SELECT 1 FROM runs WHERE id = $1 AND epoch = $2`, r.ID, r.Epoch)
		}
		if change.Amended {
			t.exec(`UPDATE runs SET prompt = $1, input = $2 WHERE id = $3`, r.Prompt, string(r.Input), r.ID)
		}
		err := t.putChange(change, ops)
		if r.Status.Ended() {
			t.announce(RunEnded, r.ID)
		}
		if r.Status == run.Failed && r.Origin.Schedule != nil {
			t.announce(ScheduleFailed, r.Origin.Schedule.Name)
		}
		if r.Status.Ended() && !r.SharesSession() {
			t.deleteSessions(r.ID)
		}
		return err
	})
}

func (t *tx) putChange(change run.Change, ops []TxOp) error {
	for _, op := range ops {
		if err := op.apply(t, change.Run.ID); err != nil {
			return err
		}
	}
	for _, step := range change.Steps {
		t.exec(`INSERT INTO steps (run, `+stepColumns+`, output) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
			ON CONFLICT (run, n) DO UPDATE SET status = excluded.status, started = excluded.started, ended = excluded.ended,
				progress = excluded.progress, error = excluded.error, output = excluded.output`,
			change.Run.ID, step.N, step.Path, step.Kind, string(step.Status), micros(step.Started), micros(step.Ended),
			toJSON(step.Progress), step.Error, stepOutputColumn(change.Run, step))
	}
	for _, q := range change.Questions {
		t.exec(`INSERT INTO questions (id, status, body) VALUES ($1, $2, $3)
			ON CONFLICT (id) DO UPDATE SET status = excluded.status, body = excluded.body`, q.ID, string(q.Status), toJSON(q))
	}
	t.putMessages(change.Messages)
	t.putEvents(change.Run.ID, change.Events)
	return nil
}

// sameAsRun is stored as the output of a step that has the same output as its run. It is not valid JSON.
const sameAsRun = "="

// stepOutputColumn keeps a turn's answer from being stored three times: with the run, its step and its block.
func stepOutputColumn(r run.Run, step run.Step) string {
	if r.Status.Ended() && len(r.Output) > 0 && bytes.Equal(step.Output, r.Output) {
		return sameAsRun
	}
	return string(step.Output)
}

// Claim takes over an unfinished run. It increases the run's epoch, and returns its stored state.
func (s Runs) Claim(id string) (stored run.Snapshot, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock(id)
		t.exec(`UPDATE runs SET epoch = epoch + 1 WHERE id = $1 AND ended = 0`, id)
		if stored.Run, err = getRun(t, id); err != nil || stored.Run.Status.Ended() {
			return err
		}
		if stored.Steps, err = list(t, scanStep, selectSteps+`run = $1 ORDER BY n`, id); err != nil {
			return err
		}
		stored.Questions, err = openQuestions(t, id, id+maxSuffix, math.MaxInt32)
		return err
	})
	return stored, err
}
