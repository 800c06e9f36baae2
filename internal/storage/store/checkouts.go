package store

import (
	"cmp"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
)

// Checkouts stores the state of checkouts, and the git objects that only they have.
type Checkouts struct{ *conn }

// ErrCheckoutChanged means that another node has saved the checkout since it was read.
var ErrCheckoutChanged = errs.Refuse(errs.ErrConflict, "another node is using the checkout; try again")

const selectCheckouts = `SELECT id, version, used, body FROM checkouts WHERE `

func scanCheckout(from scanner) (c domain.Checkout, err error) {
	err = from.Scan(&c.ID, &c.Version, asTime(&c.Used), asJSON(&c))
	return c, err
}

// Get returns a checkout. Its Version is zero if none is stored.
func (s Checkouts) Get(id string) (domain.Checkout, error) {
	return orZero(scanCheckout(queryRow(s.db, selectCheckouts+`id = $1`, id)))
}

// List lists up to limit checkouts whose ids sort after the given one, and that were last used before a time.
// The zero time lists all.
func (s Checkouts) List(after string, usedBefore time.Time, limit int) ([]domain.Checkout, error) {
	return list(s.db, scanCheckout, selectCheckouts+`id > $1 AND used < $2 ORDER BY id LIMIT $3`, after, cmp.Or(micros(usedBefore), 1<<62), limit)
}

// Save stores a checkout, and raises its Version. pack, unless it is nil, has the new objects of its Stored snapshot.
func (s Checkouts) Save(c *domain.Checkout, pack []byte) error {
	body := toJSON(c)
	err := s.write(func(t *tx) error {
		t.expect(ErrCheckoutChanged, `INSERT INTO checkouts (id, version, used, body) VALUES ($1, $2, $3, $4) ON CONFLICT (id)
			DO UPDATE SET version = excluded.version, used = excluded.used, body = excluded.body WHERE checkouts.version = excluded.version - 1`,
			c.ID, c.Version+1, micros(c.Used), body)
		if pack != nil {
			t.exec(`INSERT INTO checkout_packs (checkout, version, snapshot, content) VALUES ($1, $2, $3, $4)`, c.ID, c.Version+1, c.Stored.Commit, pack)
		}
		return nil
	})
	if err == nil {
		c.Version++
	}
	return err
}

// Packs lists the commits of a checkout's stored snapshots, oldest first.
func (s Checkouts) Packs(id string) ([]string, error) {
	return list(s.db, scanValue[string], `SELECT snapshot FROM checkout_packs WHERE checkout = $1 ORDER BY version`, id)
}

// Pack returns the pack of one stored snapshot.
func (s Checkouts) Pack(id, commit string) ([]byte, error) {
	return scanValue[[]byte](queryRow(s.db, `SELECT content FROM checkout_packs WHERE checkout = $1 AND snapshot = $2`, id, commit))
}

// Delete removes a checkout and its packs.
func (s Checkouts) Delete(c domain.Checkout) error {
	return s.write(func(t *tx) error {
		t.expect(ErrCheckoutChanged, `DELETE FROM checkouts WHERE id = $1 AND version = $2`, c.ID, c.Version)
		t.exec(`DELETE FROM checkout_packs WHERE checkout = $1`, c.ID)
		return nil
	})
}
