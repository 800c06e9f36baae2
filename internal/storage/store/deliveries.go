package store

import (
	"cmp"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

const deliveryColumns = `id, run, state, created, ended, destination, progress, extras, error, text`

func scanDelivery(from scanner) (d domain.Delivery, err error) {
	err = from.Scan(&d.ID, &d.Run, &d.State, asTime(&d.Created), asTime(&d.Ended), asJSON(&d.To), asJSON(&d.Progress), asJSON(&d.Extras), &d.Error, &d.Text)
	d.Live = d.State == domain.DeliveryLive
	return d, err
}

func (t *tx) putMessages(messages []run.Message) {
	for _, m := range messages {
		state, now := domain.DeliveryDue, micros(time.Now())
		if m.Live {
			state = domain.DeliveryLive
		}
		t.exec(`INSERT INTO deliveries (id, run, state, created, due, ended, destination, progress, extras, error, text)
			VALUES ($1, $2, $3, $4, $5, 0, $6, $7, $8, '', $9)
			ON CONFLICT (id) DO UPDATE SET state = excluded.state, due = excluded.due, extras = excluded.extras, text = excluded.text`,
			m.ID, m.Run, string(state), now, now, toJSON(m.To), toJSON(domain.DeliveryProgress{Idle: t.storesIdle && !m.Live}), toJSON(m.Extras), m.Text)
		t.announce(MessageStored, m.ID)
	}
}

// Get returns one delivery, or ErrNoDelivery. To wait for its end, pass its id to Events.Watch.
func (s Deliveries) Get(id string) (domain.Delivery, error) { return getDelivery(s.db, id) }

func getDelivery(from querier, id string) (domain.Delivery, error) {
	d, err := scanDelivery(queryRow(from, `SELECT `+deliveryColumns+` FROM deliveries WHERE id = $1`, id))
	return d, notFound(err, ErrNoDelivery, "there is no delivery %q", id)
}

// ListFailed lists up to limit deliveries with ids below before, newest first. It lists those in the given
// state or, by default, all that ended without being accepted.
func (s Deliveries) ListFailed(state domain.DeliveryState, before string, limit int) ([]domain.Delivery, error) {
	filter := `ended <> 0 AND state <> 'accepted'`
	if state == domain.DeliveryLive || state == domain.DeliveryDue {
		filter = `ended = 0`
	}
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE `+filter+` AND $1 IN ('', state) AND id < $2
		ORDER BY id DESC LIMIT $3`, string(state), cmp.Or(before, maxSuffix), limit)
}

// Reopen makes a dead, held or unknown delivery due again. Sending continues at the part where it stopped, or
// restarts from the first part if any part is in doubt.
func (s Deliveries) Reopen(id string) (d domain.Delivery, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock(id)
		if d, err = getDelivery(t, id); err != nil {
			return err
		}
		if d.Ended.IsZero() || d.State == domain.DeliveryAccepted {
			return errs.Refuse(errs.ErrConflict, "delivery %s is %s; only a dead, held or unknown one can be sent again", id, d.State)
		}
		progress := domain.DeliveryProgress{Bubble: d.Progress.Bubble + 1, NoBubbles: true, Idle: true}
		if d.Progress.UnknownReason == "" && d.File == nil {
			progress.Part = d.Progress.Part
		}
		d.State, d.Ended, d.Error, d.Progress = domain.DeliveryDue, time.Time{}, "", progress
		t.exec(`UPDATE deliveries SET state = $1, due = $2, ended = 0, progress = $3, error = '' WHERE id = $4`,
			string(domain.DeliveryDue), micros(time.Now()), toJSON(progress), id)
		t.announce(MessageStored, id)
		return nil
	})
	return d, err
}

// Dismiss removes a dead, held or unknown delivery.
func (s Deliveries) Dismiss(id string) error {
	return s.write(func(t *tx) error {
		t.lock(id)
		d, err := getDelivery(t, id)
		if err != nil {
			return err
		}
		if d.Ended.IsZero() || d.State == domain.DeliveryAccepted {
			return errs.Refuse(errs.ErrConflict, "delivery %s is %s; only a dead, held or unknown one can be dismissed", id, d.State)
		}
		t.exec(`DELETE FROM deliveries WHERE id = $1`, id)
		return nil
	})
}

// MarkUnattempted records that these deliveries have not been sent yet.
func (s Deliveries) MarkUnattempted(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.write(func(t *tx) error {
		for _, id := range ids {
			d, err := getDelivery(t, id)
			if err != nil {
				return err
			}
			d.Progress.Idle = true
			t.exec(`UPDATE deliveries SET progress = $1 WHERE id = $2`, toJSON(d.Progress), id)
		}
		return nil
	})
}

// ListPending lists the unfinished deliveries, in the order in which they became due.
func (s Deliveries) ListPending() ([]domain.Delivery, error) {
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE ended = 0 ORDER BY due, id`)
}

// ListOfRun lists up to limit of a run's deliveries whose ids sort after the given one. It leaves out those that
// only edit an earlier message.
func (s Deliveries) ListOfRun(runID, after string, limit int) ([]domain.Delivery, error) {
	return list(s.db, scanDelivery, `SELECT `+deliveryColumns+` FROM deliveries WHERE id > $1 AND id < $2 AND id NOT LIKE $3 ORDER BY id LIMIT $4`,
		max(runID, after), runID+maxSuffix, "%-%"+run.ReplacementSuffix, limit)
}

// Save stores a delivery's progress and error, and its state if it has ended. It appends the events to the
// trace of the delivery's run, if there is one.
func (s Deliveries) Save(d domain.Delivery, events ...trace.Event) error {
	return s.write(func(t *tx) error {
		if d.Ended.IsZero() {
			t.exec(`UPDATE deliveries SET progress = $1, error = $2 WHERE id = $3`, toJSON(d.Progress), d.Error, d.ID)
		} else {
			t.exec(`UPDATE deliveries SET progress = $1, error = $2, state = $3, ended = $4 WHERE id = $5`,
				toJSON(d.Progress), d.Error, string(d.State), micros(d.Ended), d.ID)
			t.announce(Watched, d.ID)
		}
		if d.Run != "" && len(events) > 0 {
			t.lock(d.Run)
			t.putEvents(d.Run, events)
		}
		return nil
	})
}

// Create stores one or more messages that belong to no run, unless key is already known.
func (s Deliveries) Create(key string, messages ...run.Message) (stored bool, err error) {
	return writeValue(s.conn, func(t *tx) (bool, error) {
		if first, err := t.recordKey(key, messages[0].ID); err != nil || first != messages[0].ID {
			return false, err
		}
		t.putMessages(messages)
		return true, nil
	})
}
