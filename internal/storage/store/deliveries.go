package store

import (
	"cmp"
	"time"

	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// A DeliveryState says how far a Delivery has come.
type DeliveryState string

// The states of a delivery. The last four are final.
const (
	Live     DeliveryState = "live"     // its run has not yet given it its text
	Due      DeliveryState = "due"      // on its way
	Accepted DeliveryState = "accepted" // the platform confirmed one copy of every part
	Unknown  DeliveryState = "unknown"  // some part was written and never confirmed
	Held     DeliveryState = "held"     // likewise, and left to a person
	Dead     DeliveryState = "dead"     // refused for good
)

// A Delivery is a message that Errand owes, or owed, to a chat.
type Delivery struct {
	run.Message
	State          DeliveryState
	Created, Ended time.Time
	Error          string
	Progress       Progress
}

// Progress is what must outlive a crash for a delivery to be neither lost nor doubled. It is stored
// before the attempt that it describes, so the zero value stands for a first attempt.
type Progress struct {
	// Bubble counts the bubbles before the current one, and so gives that one its key. Ref is the
	// platform's id for it, and Opened is when its key was first used, if later than the delivery was made.
	Bubble   int       `json:"bubble,omitempty"`
	Ref      string    `json:"ref,omitempty"`
	OpenedAt time.Time `json:"opened,omitzero"`
	// OrphanPlaceholders counts the placeholders that may have been posted without their Ref being stored.
	OrphanPlaceholders int `json:"strays,omitempty"`
	// Rotating means that the bubble is being closed without the answer, and takes no other text.
	Rotating bool `json:"retiring,omitempty"`
	// NoBubbles means that the rest goes by plain sends, and Plain that this part goes unformatted.
	NoBubbles bool `json:"no_bubbles,omitempty"`
	Plain     bool `json:"plain,omitempty"`

	// FileRefused says why a notice goes in the place of the file.
	FileRefused string `json:"file_refused,omitempty"`

	// Part counts the parts of the text that are settled.
	Part int `json:"part,omitempty"`
	// Idle means that no attempt at this part is under way, and none is unconfirmed.
	Idle bool `json:"resting,omitempty"`
	// PossibleCopies counts the routes that were given up and may each have shown this part.
	PossibleCopies int `json:"copies,omitempty"`
	// Outage means that the platform has answered with a 5xx or failed a ping while this part was pending.
	Outage bool `json:"outage,omitempty"`
	// UnknownReason says why a settled part may have been shown twice or never.
	UnknownReason string `json:"doubt,omitempty"`
}

const deliveryColumns = `id, run, state, created, ended, destination, progress, extras, error, text`

func scanDelivery(from scanner) (d Delivery, err error) {
	err = from.Scan(&d.ID, &d.Run, &d.State, asTime(&d.Created), asTime(&d.Ended), asJSON(&d.To), asJSON(&d.Progress), asJSON(&d.Extras), &d.Error, &d.Text)
	d.Live = d.State == Live
	return d, err
}

func (t *tx) putMessages(messages []run.Message) error {
	// Among nodes a message may come while nobody holds its bot. It rests until its first attempt, which
	// costs a commit, so that the next holder need not label it as a possible repeat.
	_, shared := t.transaction.(*postgresTx)
	for _, m := range messages {
		state, now := Due, micros(time.Now())
		if m.Live {
			state = Live
		}
		err := t.exec(`INSERT INTO deliveries (id, run, state, created, due, ended, destination, progress, extras, error, text)
			VALUES (?, ?, ?, ?, ?, 0, ?, ?, ?, '', ?)
			ON CONFLICT (id) DO UPDATE SET state = excluded.state, due = excluded.due, extras = excluded.extras, text = excluded.text`,
			m.ID, m.Run, string(state), now, now, toJSON(m.To), toJSON(Progress{Idle: shared && !m.Live}), toJSON(m.Extras), m.Text)
		if err != nil {
			return err
		}
	}
	return nil
}

// Delivery returns one delivery, or run.ErrNotFound. Watch takes its id too, and signals its end.
func (s *Store) Delivery(id string) (Delivery, error) { return getDelivery(s.db, id) }

func getDelivery(from source, id string) (Delivery, error) {
	d, err := scanDelivery(from.row(`SELECT `+deliveryColumns+` FROM deliveries WHERE id = ?`, id))
	return d, missing(err, "there is no delivery %q; `errand deliveries` lists them", id)
}

// Troubled lists up to limit deliveries that are older than the one with the id before, newest first:
// those in the given state, or else all that have ended otherwise than Accepted.
func (s *Store) Troubled(state DeliveryState, before string, limit int) ([]Delivery, error) {
	filter := `ended <> 0 AND state <> 'accepted'`
	if state == Live || state == Due {
		filter = `ended = 0`
	}
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE `+filter+` AND ? IN ('', state) AND id < ?
		ORDER BY id DESC LIMIT ?`, string(state), cmp.Or(before, afterAll), limit)
}

// Reopen makes a delivery due again that has ended otherwise than Accepted: from the part at which it
// stopped or, if any part is in doubt, from its start.
func (s *Store) Reopen(id string) (d Delivery, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock(id)
		if d, err = getDelivery(t, id); err != nil {
			return err
		}
		if d.Ended.IsZero() || d.State == Accepted {
			return run.Refuse(run.ErrConflict, "delivery %s is %s; only a dead, held or unknown one can be sent again", id, d.State)
		}
		again := Progress{Bubble: d.Progress.Bubble + 1, NoBubbles: true, Idle: true}
		if d.Progress.UnknownReason == "" && d.File == nil {
			again.Part = d.Progress.Part
		}
		d.State, d.Ended, d.Error, d.Progress = Due, time.Time{}, "", again
		return t.exec(`UPDATE deliveries SET state = ?, due = ?, ended = 0, progress = ?, error = '' WHERE id = ?`,
			string(Due), micros(time.Now()), toJSON(again), id)
	})
	return d, err
}

// Rest stores of some deliveries that no attempt at their text has been made.
func (s *Store) Rest(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.write(func(t *tx) error {
		for _, id := range ids {
			d, err := getDelivery(t, id)
			if d.Progress.Idle = true; err == nil {
				err = t.exec(`UPDATE deliveries SET progress = ? WHERE id = ?`, toJSON(d.Progress), id)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Owed lists the deliveries that have not ended, in the order in which they fell due.
func (s *Store) Owed() ([]Delivery, error) {
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE ended = 0 ORDER BY due, id`)
}

// Deliveries lists up to limit of a run's deliveries whose ids sort after the given one.
func (s *Store) Deliveries(runID, after string, limit int) ([]Delivery, error) {
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE id > ? AND id < ? ORDER BY id LIMIT ?`,
		max(runID, after), runID+afterAll, limit)
}

// SaveDelivery stores a delivery's progress and, once it has Ended, its state and error. The events
// go to the trace of its run, if it has one.
func (s *Store) SaveDelivery(d Delivery, events ...trace.Event) error {
	return s.write(func(t *tx) (err error) {
		if d.Ended.IsZero() {
			err = t.exec(`UPDATE deliveries SET progress = ?, error = ? WHERE id = ?`, toJSON(d.Progress), d.Error, d.ID)
		} else {
			err = t.exec(`UPDATE deliveries SET progress = ?, error = ?, state = ?, ended = ? WHERE id = ?`,
				toJSON(d.Progress), d.Error, string(d.State), micros(d.Ended), d.ID)
			t.traced = append(t.traced, d.ID)
		}
		if err != nil || d.Run == "" || len(events) == 0 {
			return err
		}
		return t.addEvents(d.Run, events)
	})
}
