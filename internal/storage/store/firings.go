package store

import (
	"cmp"
	"strings"
	"time"

	"errand/internal/core/domain"
)

// keptFirings is how many entries of each outcome a trigger's history keeps, besides the last hour's runs. So a
// flood of skipped events pushes out no run.
const keptFirings = 200

// A FiringOp is a TxOp that adds the new run to a trigger's history. It fails with Refusal if the trigger has
// started MaxHourly runs in the last hour.
type FiringOp struct {
	Firing    domain.Firing
	MaxHourly int
	Refusal   error
}

func (op FiringOp) apply(t *tx, runID string) error {
	f := op.Firing
	f.ID, f.Run = runID, runID
	t.lock("trigger " + f.Trigger)
	t.expect(op.Refusal, `SELECT 1 WHERE (SELECT count(*) FROM firings WHERE name = $1 AND outcome = 'started' AND id >= $2) < $3`,
		f.Trigger, firstID(time.Now().Add(-time.Hour)), op.MaxHourly)
	t.addFiring(f, firstID(time.Now().Add(-time.Hour)))
	return nil
}

// addFiring inserts an entry, and removes the surplus among those with ids below keepFrom.
func (t *tx) addFiring(f domain.Firing, keepFrom string) {
	clean := func(text string) string { return strings.ReplaceAll(strings.ToValidUTF8(text, ""), "\x00", "") }
	t.exec(`INSERT INTO firings (name, outcome, id, at, event, run, reason) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		f.Trigger, string(f.Outcome), f.ID, micros(time.Now()), clean(f.Event), f.Run, clean(f.Reason))
	t.exec(`DELETE FROM firings WHERE name = $1 AND outcome = $2 AND id < $3
		AND id <= (SELECT id FROM firings WHERE name = $1 AND outcome = $2 ORDER BY id DESC LIMIT 1 OFFSET $4)`, f.Trigger, string(f.Outcome), keepFrom, keptFirings)
}

// AddFiring adds an event that started no run to its trigger's history, unless the key is known. key may be empty.
func (s Inbox) AddFiring(key string, f domain.Firing) error {
	f.ID = s.newID()
	return s.write(func(t *tx) error {
		first, err := t.recordKey(key, f.ID)
		if err == nil && first == f.ID {
			t.addFiring(f, maxSuffix)
		}
		return err
	})
}

// Firings lists up to limit entries of a trigger's history with ids below before, newest first.
func (s Inbox) Firings(trigger, before string, limit int) ([]domain.Firing, error) {
	return list(s.db, func(from scanner) (f domain.Firing, err error) {
		err = from.Scan(&f.Trigger, &f.ID, asTime(&f.At), &f.Event, (*string)(&f.Outcome), &f.Run, &f.Reason)
		return f, err
	}, `SELECT name, id, at, event, outcome, run, reason FROM firings WHERE name = $1 AND id < $2 ORDER BY id DESC LIMIT $3`, trigger, cmp.Or(before, maxSuffix), limit)
}
