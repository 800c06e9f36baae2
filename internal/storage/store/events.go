package store

import (
	"errand/internal/core/trace"
)

const lastEventQuery = `SELECT coalesce(max(seq), 0) FROM events WHERE run = ?`

// putEvents stores events, and numbers them from last+1.
func (t *tx) putEvents(runID string, last int64, events []trace.Event) {
	for _, e := range events {
		last++
		t.exec(`INSERT INTO events (run, seq, at, type, step, detail) VALUES (?, ?, ?, ?, ?, ?)`,
			runID, last, micros(e.At), string(e.Type), e.Step, toJSON(e.Detail))
	}
	t.changedIDs = append(t.changedIDs, runID)
}

// Add appends events to the trace of a run, even if the run has ended.
func (s Events) Add(runID string, events ...trace.Event) error {
	return s.write(func(t *tx) error { return t.addEvents(runID, events) })
}

func (t *tx) addEvents(runID string, events []trace.Event) error {
	t.lock(runID)
	last, err := scanValue[int64](queryRow(t, lastEventQuery, runID))
	if err == nil {
		t.putEvents(runID, last, events)
	}
	return err
}

// List returns up to limit of a run's events whose numbers are above after.
func (s Events) List(runID string, after int64, limit int) ([]trace.Event, error) {
	return list(s.db, func(from scanner) (e trace.Event, err error) {
		err = from.Scan(&e.Seq, asTime(&e.At), &e.Type, &e.Step, asJSON(&e.Detail))
		return e, err
	}, `SELECT seq, at, type, step, detail FROM events WHERE run = ? AND seq > ? ORDER BY seq LIMIT ?`, runID, after, limit)
}
