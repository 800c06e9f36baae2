package store

import (
	"database/sql"
	"errors"
	"time"
)

// InboxRetention is how long the key of a received message is remembered.
const InboxRetention = 30 * 24 * time.Hour

const (
	insertKey = `INSERT INTO inbox (key, run, at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`
	selectKey = `SELECT run FROM inbox WHERE key = $1`
)

var errKeyUsed = errors.New("the key has been used")

// recordKey stores runID for key, unless the key is known. It returns the id that is stored for the key.
func (t *tx) recordKey(key, runID string) (first string, err error) {
	if key == "" {
		return runID, nil
	}
	fresh, err := t.execAffected(insertKey, key, runID, micros(time.Now()))
	if err != nil || fresh {
		return runID, err
	}
	return scanValue[string](queryRow(t, selectKey, key))
}

// RecordKey is a TxOp that stores the key of the message that caused a change.
type RecordKey string

func (key RecordKey) apply(t *tx, runID string) error {
	if key != "" {
		t.exec(insertKey, string(key), runID, micros(time.Now()))
	}
	return nil
}

// Lookup reports whether a key is known, and returns the id of the run or delivery that it created.
func (s Inbox) Lookup(key string) (id string, known bool, err error) {
	id, err = scanValue[string](queryRow(s.db, selectKey, key))
	if errors.Is(err, sql.ErrNoRows) {
		return "", false, nil
	}
	return id, err == nil, err
}

// UseOnce records a key for InboxRetention, and reports whether the key is new.
func (s Inbox) UseOnce(key string) (isNew bool, err error) {
	id := s.newID()
	first, err := writeValue(s.conn, func(t *tx) (string, error) { return t.recordKey(key, id) })
	return first == id, err
}

// Bookmark returns a bot's read position on its platform. It is empty at first.
func (s Inbox) Bookmark(account string) (string, error) {
	return orZero(scanValue[string](queryRow(s.db, `SELECT bookmark FROM bookmarks WHERE account = $1`, account)))
}

// SetBookmark replaces a bot's bookmark.
func (s Inbox) SetBookmark(account, bookmark string) error {
	return s.exec(`INSERT INTO bookmarks (account, bookmark) VALUES ($1, $2)
			ON CONFLICT (account) DO UPDATE SET bookmark = excluded.bookmark`, account, bookmark)
}

// Record stores the key of a message that created neither a run nor a delivery.
func (s Inbox) Record(key string) error {
	return s.write(func(t *tx) error { return RecordKey(key).apply(t, "") })
}
