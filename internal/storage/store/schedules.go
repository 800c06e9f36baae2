package store

import (
	"cmp"
	"math"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/run"
)

// List lists all schedules.
func (s Schedules) List() ([]domain.Schedule, error) {
	return list(s.db, func(from scanner) (schedule domain.Schedule, err error) {
		err = from.Scan(&schedule.Name, asTime(&schedule.Since), asTime(&schedule.Anchor), &schedule.Paused, asJSON(&schedule.ScheduleDefinition), asTime(&schedule.LastTick))
		return schedule, err
	}, `SELECT name, since, anchor, paused, definition,
		coalesce((SELECT at FROM ticks WHERE schedule = name AND NOT manual ORDER BY at DESC LIMIT 1), 0) FROM schedules`)
}

const upsertSchedule = `INSERT INTO schedules (name, since, anchor, paused, definition) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name)
	DO UPDATE SET since = excluded.since, anchor = excluded.anchor, paused = excluded.paused, definition = excluded.definition`

func scheduleArgs(s domain.Schedule) []any {
	return []any{s.Name, micros(s.Since), micros(s.Anchor), s.Paused, toJSON(s.ScheduleDefinition)}
}

// Add stores a schedule that has a Spec, unless another such schedule has its name. It removes the history of a
// former config schedule with that name.
func (s Schedules) Add(schedule domain.Schedule) (added bool, err error) {
	return writeValue(s.conn, func(t *tx) (bool, error) {
		old, err := t.lockSchedule(schedule.Name)
		if err != nil || old.Spec != nil {
			return false, err
		}
		t.removeSchedule(schedule.Name)
		t.exec(upsertSchedule, scheduleArgs(schedule)...)
		return true, nil
	})
}

// lockSchedule returns a schedule's stored definition, which is zero if there is none.
func (t *tx) lockSchedule(name string) (domain.ScheduleDefinition, error) {
	t.lock("schedule " + name)
	return orZero(scanJSON[domain.ScheduleDefinition](queryRow(t, `SELECT definition FROM schedules WHERE name = $1`, name)))
}

// checkRevision locks a schedule that has a Spec, and returns a refusal if it has been removed or edited.
func (t *tx) checkRevision(name, revision string) error {
	switch stored, err := t.lockSchedule(name); {
	case err != nil:
		return err
	case stored.Spec == nil:
		return errs.Refuse(errs.ErrNotFound, "schedule %s has just been removed", name)
	case stored.Revision != revision:
		return errs.Refuse(errs.ErrConflict, "schedule %s has just been changed; try again", name)
	}
	return nil
}

// Replace stores a schedule's new definition, if the stored one has the given revision. Its pause and its ticks stay.
func (s Schedules) Replace(schedule domain.Schedule, revision string, dropSessions bool) error {
	return s.write(func(t *tx) error {
		if err := t.checkRevision(schedule.Name, revision); err != nil {
			return err
		}
		// Another node may just have resumed the schedule, and the times before that must stay left out.
		t.exec(`UPDATE schedules SET since = CASE WHEN since > $2 THEN since ELSE $2 END, anchor = $3, definition = $4 WHERE name = $1`,
			schedule.Name, micros(schedule.Since), micros(schedule.Anchor), toJSON(schedule.ScheduleDefinition))
		if dropSessions {
			t.deleteScheduleSessions(schedule.Name)
		}
		t.announce(ScheduleChanged, schedule.Name)
		return nil
	})
}

// Save stores schedules, with any messages about them. It refuses one with a Spec that has been removed or edited since.
func (s Schedules) Save(schedules []domain.Schedule, messages ...run.Message) error {
	return s.write(func(t *tx) error {
		for _, schedule := range schedules {
			if schedule.Spec != nil {
				if err := t.checkRevision(schedule.Name, schedule.Revision); err != nil {
					return err
				}
			}
			t.exec(upsertSchedule, scheduleArgs(schedule)...)
			t.announce(ScheduleChanged, schedule.Name)
		}
		t.putMessages(messages)
		return nil
	})
}

// Rewind stores a schedule's Since and Anchor, and removes its ticks after Since. Their runs stay.
func (s Schedules) Rewind(schedule domain.Schedule) error {
	return s.write(func(t *tx) error {
		t.exec(`DELETE FROM ticks WHERE schedule = $1 AND at > $2`, schedule.Name, micros(schedule.Since))
		t.exec(`UPDATE schedules SET since = $1, anchor = $2 WHERE name = $3`, micros(schedule.Since), micros(schedule.Anchor), schedule.Name)
		return nil
	})
}

// Remove removes a schedule with its ticks and sessions. Its runs stay.
func (s Schedules) Remove(name string) error {
	return s.write(func(t *tx) error { t.removeSchedule(name); return nil })
}

func (t *tx) removeSchedule(name string) {
	t.lock("schedule " + name)
	t.exec(`DELETE FROM ticks WHERE schedule = $1`, name)
	t.deleteScheduleSessions(name)
	t.exec(`DELETE FROM schedules WHERE name = $1`, name)
	t.announce(ScheduleChanged, name)
}

func (t *tx) deleteScheduleSessions(name string) {
	conversation := domain.ScheduleConversation(name)
	t.deleteSessions(conversation)
	t.exec(`DELETE FROM controls WHERE key >= $1 AND key < $2`, conversation+"/", conversation+"0")
}

// RecordTick is a TxOp that stores the tick which starts its run.
type RecordTick domain.Tick

func (t RecordTick) apply(tx *tx, runID string) error {
	fresh, err := tx.execAffected(`INSERT INTO ticks (schedule, at, manual, outcome, run, reason, count) VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING`,
		t.Schedule, micros(t.At), t.Manual, string(t.Outcome), runID, t.Reason, max(1, t.Count))
	if err == nil && !fresh {
		err = errs.Refuse(errs.ErrConflict, "schedule %s has already had its tick of %s", t.Schedule, t.At)
	}
	return err
}

// SaveTicks stores ticks that start no run, with any messages about them.
func (s Schedules) SaveTicks(ticks []domain.Tick, messages ...run.Message) error {
	return s.write(func(t *tx) error {
		for _, tick := range ticks {
			if err := RecordTick(tick).apply(t, ""); err != nil {
				return err
			}
		}
		t.putMessages(messages)
		return nil
	})
}

const tickQuery = `SELECT schedule, at, manual, outcome, count, run, coalesce(status, ''), coalesce(books, '{}'), reason || coalesce(error, ''),
	coalesce((SELECT d.error FROM deliveries d WHERE d.id > runs.id AND d.id < runs.id || '` + maxSuffix + `' AND d.state = 'dead' LIMIT 1), '')
	FROM ticks LEFT JOIN runs ON runs.id = ticks.run WHERE schedule = $1 AND `

func scanTick(from scanner) (t domain.Tick, err error) {
	var meta run.Metadata
	var undelivered string
	err = from.Scan(&t.Schedule, asTime(&t.At), &t.Manual, &t.Outcome, &t.Count, &t.Run, &t.Status, asJSON(&meta), &t.Reason, &undelivered)
	t.Silent = meta.Silent
	if t.Reason == "" && undelivered != "" {
		t.Reason = "not delivered: " + undelivered
	}
	return t, err
}

// Ticks lists up to limit of a schedule's ticks before a time, newest first. The zero time means no bound.
func (s Schedules) Ticks(schedule string, before time.Time, limit int) ([]domain.Tick, error) {
	return list(s.db, scanTick, tickQuery+`at < $2 ORDER BY at DESC LIMIT $3`, schedule, cmp.Or(micros(before), math.MaxInt64), limit)
}

// Results lists up to limit ticks after a time that were refused or whose runs have ended, newest first.
func (s Schedules) Results(schedule string, after time.Time, limit int) ([]domain.Tick, error) {
	return list(s.db, scanTick, tickQuery+`at > $2 AND (outcome = 'refused' OR ended <> 0) ORDER BY at DESC LIMIT $3`, schedule, micros(after), limit)
}
