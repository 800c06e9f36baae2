package store

import (
	"context"
	"time"
)

// BotValues stores one bot's small values until they expire. It implements channel.Values.
type BotValues struct {
	conn   *conn
	prefix string
}

// BotValues returns the values of the bot with this account.
func (s Inbox) BotValues(account string) BotValues { return BotValues{s.conn, account + "/"} }

func (v BotValues) read(from querier, key string) (string, error) {
	return orZero(scanValue[string](queryRow(from, `SELECT value FROM bot_values WHERE key = $1 AND expires > $2`, v.prefix+key, micros(time.Now()))))
}

// Get returns a key's value, which is empty if it is missing or has expired.
func (v BotValues) Get(ctx context.Context, key string) (string, error) {
	return v.read(v.conn.db.within(ctx), key)
}

// Update replaces a key's value with the result of change, in one transaction.
func (v BotValues) Update(key string, ttl time.Duration, change func(old string) string) error {
	return v.conn.write(func(t *tx) error {
		t.lock(v.prefix + key)
		old, err := v.read(t, key)
		if err != nil {
			return err
		}
		now := time.Now()
		if old == "" { // The table grows only here, so this keeps it small.
			t.exec(`DELETE FROM bot_values WHERE expires <= $1`, micros(now))
		}
		t.exec(`INSERT INTO bot_values (key, value, expires) VALUES ($1, $2, $3)
			ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires = excluded.expires`, v.prefix+key, change(old), micros(now.Add(ttl)))
		t.announce(Watched, v.prefix+key)
		return nil
	})
}

// Watch returns a channel that gets a signal after each Update of the key, by any node.
func (v BotValues) Watch(key string) (changed <-chan struct{}, stop func()) {
	return Events{v.conn}.Watch(v.prefix + key)
}
