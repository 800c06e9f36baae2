package store

import (
	"time"

	"errand/internal/core/domain"
)

// Credentials stores tokens, browsers' sessions and sign-in links. No method returns one that has expired.
type Credentials struct{ *conn }

const (
	credentialColumns = `id, hash, kind, person, note, created, expires, used`
	// liveCredentials takes the current time as $1.
	liveCredentials = `SELECT ` + credentialColumns + ` FROM credentials WHERE (expires = 0 OR expires > $1)`
)

func scanCredential(from scanner) (c domain.Credential, err error) {
	err = from.Scan(&c.ID, &c.Hash, (*string)(&c.Kind), &c.Person, &c.Note, asTime(&c.Created), asTime(&c.Expires), asTime(&c.Used))
	return c, err
}

// Add stores a credential under a new id, and clears away the expired ones. If the person already has limit
// credentials of that kind, Add returns whenFull. If whenFull is nil, it removes their oldest one instead.
func (s Credentials) Add(c domain.Credential, limit int, whenFull error) (added domain.Credential, replaced bool, err error) {
	c.ID, c.Created = s.newID(), time.Now()
	replaced, err = writeValue(s.conn, func(t *tx) (bool, error) {
		t.lock("credentials")
		ids, err := list(t, scanValue[string], `SELECT id FROM credentials WHERE person = $1 AND kind = $2 AND (expires = 0 OR expires > $3) ORDER BY id`,
			c.Person, string(c.Kind), micros(c.Created))
		if err != nil {
			return false, err
		}
		full := len(ids) >= limit
		if full && whenFull != nil {
			return false, whenFull
		} else if full {
			t.exec(`DELETE FROM credentials WHERE id = $1`, ids[0])
			t.announce(PeopleChanged, c.Person)
		}
		t.exec(`DELETE FROM credentials WHERE expires <> 0 AND expires <= $1`, micros(c.Created))
		t.exec(`INSERT INTO credentials (`+credentialColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, 0)`,
			c.ID, c.Hash, string(c.Kind), c.Person, c.Note, micros(c.Created), micros(c.Expires))
		return full, nil
	})
	return c, replaced, err
}

// ByHash returns the credential with a hash, or else the zero value.
func (s Credentials) ByHash(hash string) (domain.Credential, error) {
	return orZero(scanCredential(queryRow(s.db, liveCredentials+` AND hash = $2`, micros(time.Now()), hash)))
}

// ByID returns the credential with an id, or else the zero value.
func (s Credentials) ByID(id string) (domain.Credential, error) {
	return orZero(scanCredential(queryRow(s.db, liveCredentials+` AND id = $2`, micros(time.Now()), id)))
}

// List lists a person's credentials, newest first. An empty name selects everyone's.
func (s Credentials) List(person string) ([]domain.Credential, error) {
	return list(s.db, scanCredential, liveCredentials+` AND (person = $2 OR $2 = '') ORDER BY id DESC`, micros(time.Now()), person)
}

// MarkUsed records that a credential has just been used.
func (s Credentials) MarkUsed(id string) error {
	return s.exec(`UPDATE credentials SET used = $1 WHERE id = $2`, micros(time.Now()), id)
}

// Remove removes a credential. Of several calls for the same one, only one reports that it was removed.
func (s Credentials) Remove(c domain.Credential) (removed bool, err error) {
	return writeValue(s.conn, func(t *tx) (bool, error) {
		t.announce(PeopleChanged, c.Person)
		return t.execAffected(`DELETE FROM credentials WHERE id = $1`, c.ID)
	})
}

// RemoveAll removes every credential of a person.
func (s Credentials) RemoveAll(person string) error {
	return s.write(func(t *tx) error {
		t.exec(`DELETE FROM credentials WHERE person = $1`, person)
		t.announce(PeopleChanged, person)
		return nil
	})
}
