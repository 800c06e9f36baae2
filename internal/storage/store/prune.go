package store

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"errand/internal/core/run"
)

// pruneBatch is how many things one transaction removes, so that no other commit waits for long.
const pruneBatch = 100

// A sweep removes one kind of thing. find selects their keys in order, from after :key, and the removals
// are run for each of them as :key, the rest only if the first has removed something. All may use the horizon, as :time and as the run's :id of that time.
type sweep struct {
	find     string
	removals []string
}

const ofRun = `id > :key AND id < :key || '` + afterAll + `'`

var (
	oldKeys = sweep{`SELECT key FROM inbox WHERE key > :key AND at < :time ORDER BY key`, []string{`DELETE FROM inbox WHERE key = :key`}}
	oldWork = []sweep{{
		`SELECT id FROM runs r WHERE id > :key AND id < :id AND ended <> 0 AND ended < :time AND NOT EXISTS (SELECT 1 FROM deliveries
			WHERE id > r.id AND id < r.id || '` + afterAll + `' AND (ended = 0 OR ended >= :time OR state = 'held')) ORDER BY id`,
		[]string{
			// A message may have been sent again since the run was found.
			`DELETE FROM runs WHERE id = :key AND NOT EXISTS (SELECT 1 FROM deliveries WHERE ended = 0 AND ` + ofRun + `)`,
			`DELETE FROM events WHERE run = :key`, `DELETE FROM steps WHERE run = :key`,
			`DELETE FROM questions WHERE ` + ofRun, `DELETE FROM deliveries WHERE ` + ofRun,
		},
	}, {
		`SELECT id FROM deliveries WHERE id > :key AND id < :id AND run = '' AND ended <> 0 AND ended < :time AND state <> 'held' ORDER BY id`,
		[]string{`DELETE FROM deliveries WHERE id = :key AND ended <> 0`},
	}, {
		`SELECT id FROM programs WHERE id > :key AND saved < :time
			AND id NOT IN (SELECT program FROM flows) AND id NOT IN (SELECT program FROM runs) ORDER BY id`,
		[]string{`DELETE FROM programs WHERE id = :key AND saved < :time`},
	}, {
		`SELECT name FROM schedules WHERE name > :key AND EXISTS (SELECT 1 FROM ticks WHERE schedule = name AND at < :time) ORDER BY name`,
		// A schedule's latest tick says what it still owes.
		[]string{`DELETE FROM ticks WHERE schedule = :key AND at < :time
			AND (manual OR at < (SELECT max(at) FROM ticks WHERE schedule = :key AND NOT manual))`},
	}}
)

// Prune forgets the received keys that are older than InboxLife and, unless retention is zero, what
// ended longer ago than that. It spares whatever is unfinished, or is held for a person.
func (s *Store) Prune(ctx context.Context, retention time.Duration) error {
	err := s.sweep(ctx, oldKeys, time.Now().Add(-InboxLife))
	for i := 0; retention > 0 && i < len(oldWork); i++ {
		err = errors.Join(err, s.sweep(ctx, oldWork[i], time.Now().Add(-retention)))
	}
	return err
}

func (s *Store) sweep(ctx context.Context, old sweep, horizon time.Time) error {
	with := func(key string) []any {
		return []any{sql.Named("key", key), sql.Named("time", micros(horizon)), sql.Named("id", firstID(horizon)), sql.Named("most", pruneBatch)}
	}
	for after := ""; ctx.Err() == nil; {
		keys, err := list(s.db, scanText, old.find+` LIMIT :most`, with(after)...)
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		err = s.write(func(t *tx) error {
			for _, key := range keys {
				removed, err := t.changes(old.removals[0], with(key)...)
				for i := 1; removed && err == nil && i < len(old.removals); i++ {
					err = t.exec(old.removals[i], with(key)...)
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// FilesInUse returns the origins of the unfinished runs, and the files of the messages that are owed or held.
func (s *Store) FilesInUse() (origins []run.Origin, messages []run.Extras, err error) {
	origins, err = list(s.db, scanJSON[run.Origin], `SELECT origin FROM runs WHERE ended = 0`)
	if err == nil {
		messages, err = list(s.db, scanJSON[run.Extras], `SELECT extras FROM deliveries WHERE ended = 0
			UNION ALL SELECT extras FROM deliveries WHERE ended <> 0 AND state <> 'accepted' AND state = 'held'`)
	}
	return origins, messages, err
}
