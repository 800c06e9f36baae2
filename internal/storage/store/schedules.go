package store

import (
	"cmp"
	"math"
	"time"

	"errand/internal/config"
	"errand/internal/core/run"
)

// A Schedule is one's definition and its state.
type Schedule struct {
	Name string
	// Since is when it was last made, retimed or resumed: no tick is owed from before. Anchor is what
	// its interval counts from.
	Since, Anchor time.Time
	// Paused is the reason, if it is.
	Paused string
	Definition
	// LastTick is the latest that the clock has brought. Saving ignores it.
	LastTick time.Time
}

// A Definition is what a schedule does, and for whom.
type Definition struct {
	// Spec is nil for a schedule of the config's.
	Spec *config.Schedule `json:"spec,omitempty"`
	// Timing is there to notice a change. It is empty once the config no longer has the schedule.
	Timing string `json:"timing,omitempty"`
	// Owner is a sender on ReplyTo's channel, or empty for the token's holder.
	Owner   string           `json:"owner,omitempty"`
	ReplyTo *run.Destination `json:"reply_to,omitempty"`
}

// Schedules lists them all.
func (s *Store) Schedules() ([]Schedule, error) {
	return list(s.db, func(from scanner) (one Schedule, err error) {
		err = from.Scan(&one.Name, asTime(&one.Since), asTime(&one.Anchor), &one.Paused, asJSON(&one.Definition), asTime(&one.LastTick))
		return one, err
	}, `SELECT name, since, anchor, paused, definition,
		coalesce((SELECT at FROM ticks WHERE schedule = name AND NOT manual ORDER BY at DESC LIMIT 1), 0) FROM schedules`)
}

// SaveSchedules stores schedules, with any messages about them.
func (s *Store) SaveSchedules(schedules []Schedule, messages ...run.Message) error {
	return s.write(func(t *tx) error {
		for _, one := range schedules {
			err := t.exec(`INSERT INTO schedules (name, since, anchor, paused, definition) VALUES (?, ?, ?, ?, ?) ON CONFLICT (name)
				DO UPDATE SET since = excluded.since, anchor = excluded.anchor, paused = excluded.paused, definition = excluded.definition`,
				one.Name, micros(one.Since), micros(one.Anchor), one.Paused, toJSON(one.Definition))
			if err != nil {
				return err
			}
		}
		return t.putMessages(messages)
	})
}

// ScheduleConversation is the key of the conversation that a schedule's runs are in.
func ScheduleConversation(name string) string { return run.Key("schedule", name) }

// RemoveSchedule removes a schedule, its ticks and any session that it has kept. Its runs stay.
func (s *Store) RemoveSchedule(name string) error {
	return s.write(func(t *tx) error {
		if err := t.exec(`DELETE FROM ticks WHERE schedule = ?`, name); err != nil {
			return err
		}
		if err := t.dropSessions(ScheduleConversation(name)); err != nil {
			return err
		}
		return t.exec(`DELETE FROM schedules WHERE name = ?`, name)
	})
}

// A TickOutcome says what a Tick led to.
type TickOutcome string

// The outcomes of a tick.
const (
	Started TickOutcome = "started"
	Missed  TickOutcome = "missed"  // Errand was not there in time
	Skipped TickOutcome = "skipped" // an earlier run, or a limit, stood in the way
	Refused TickOutcome = "refused" // its run could not be started
)

// A Tick is one of a schedule's times, and a Rider for the run that it starts.
type Tick struct {
	Schedule string
	At       time.Time
	// Manual means that a person asked for it.
	Manual  bool
	Outcome TickOutcome
	Reason  string
	// Count is above one for a record that stands for that many missed times, up to At.
	Count int

	// Run, with its Status and whether it was Silent, is filled in by Ticks. So is Reason, if the run has
	// failed or its chat has refused a message.
	Run    string
	Status run.Status
	Silent bool
}

// Failed reports whether the tick's work was meant to be done, and was not.
func (t Tick) Failed() bool { return t.Outcome == Refused || t.Status == run.Failed }

func (t Tick) ride(tx *tx, runID string) error {
	fresh, err := tx.changes(`INSERT INTO ticks (schedule, at, manual, outcome, run, reason, count) VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		t.Schedule, micros(t.At), t.Manual, string(t.Outcome), runID, t.Reason, max(1, t.Count))
	if err == nil && !fresh {
		err = run.Refuse(run.ErrConflict, "schedule %s has already had its tick of %s", t.Schedule, t.At)
	}
	return err
}

// SaveTicks stores ticks that start no run, with any messages about them.
func (s *Store) SaveTicks(ticks []Tick, messages ...run.Message) error {
	return s.write(func(t *tx) error {
		for _, tick := range ticks {
			if err := tick.ride(t, ""); err != nil {
				return err
			}
		}
		return t.putMessages(messages)
	})
}

const tickQuery = `SELECT schedule, at, manual, outcome, count, run, coalesce(status, ''), coalesce(books, '{}'), reason || coalesce(error, ''),
	coalesce((SELECT d.error FROM deliveries d WHERE d.id > runs.id AND d.id < runs.id || '` + afterAll + `' AND d.state = 'dead' LIMIT 1), '')
	FROM ticks LEFT JOIN runs ON runs.id = ticks.run WHERE schedule = ? AND `

func scanTick(from scanner) (t Tick, err error) {
	var books run.Books
	var undelivered string
	err = from.Scan(&t.Schedule, asTime(&t.At), &t.Manual, &t.Outcome, &t.Count, &t.Run, &t.Status, asJSON(&books), &t.Reason, &undelivered)
	if t.Silent = books.Silent; t.Reason == "" && undelivered != "" {
		t.Reason = "not delivered: " + undelivered
	}
	return t, err
}

// Ticks lists up to limit of a schedule's ticks, newest first, from before a time unless that is zero.
func (s *Store) Ticks(schedule string, before time.Time, limit int) ([]Tick, error) {
	return list(s.db, scanTick, tickQuery+`at < ? ORDER BY at DESC LIMIT ?`, schedule, cmp.Or(micros(before), math.MaxInt64), limit)
}

// Results lists, newest first, up to limit of a schedule's ticks after a time that were refused or
// whose runs have ended.
func (s *Store) Results(schedule string, after time.Time, limit int) ([]Tick, error) {
	return list(s.db, scanTick, tickQuery+`at > ? AND (outcome = 'refused' OR ended <> 0) ORDER BY at DESC LIMIT ?`, schedule, micros(after), limit)
}
