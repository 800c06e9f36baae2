package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"
)

// pruneBatch is how many items one transaction removes, so that other commits do not wait long.
const pruneBatch = 50

// A pruneRule removes one kind of old item. Its queries may use the cutoff as @time, as the run id @id or as the date @day.
type pruneRule struct {
	// name is the kind of item, for the log.
	name string
	// find selects the keys of the old items, in order, after @key.
	find string
	// deletes run for each @key. If the first one deletes nothing, the others are skipped.
	deletes []string
	// ofRuns means that the first of the deletes removes a run.
	ofRuns bool
	// perConversation keeps the items of conversations that still have a run.
	perConversation bool
}

const belongsToRun = `id > @key AND id < @key || '` + maxSuffix + `'`

// isOldSession selects the sessions that a conversation has left, and has not used since the cutoff.
const isOldSession = `used < @time AND EXISTS (SELECT 1 FROM conversations c WHERE c.key = sessions.conversation AND c.generation <> sessions.generation)`

var inboxRule = pruneRule{
	name:    "message_ids",
	find:    `SELECT key FROM inbox WHERE key > @key AND at < @time ORDER BY key`,
	deletes: []string{`DELETE FROM inbox WHERE key = @key`},
}

// retentionRules must start with the runs, because later rules keep what the remaining runs need.
var retentionRules = []pruneRule{{
	name: "runs", ofRuns: true,
	find: `SELECT id FROM runs r WHERE id > @key AND id < @id AND ended <> 0 AND ended < @time AND NOT EXISTS (SELECT 1 FROM deliveries
		WHERE id > r.id AND id < r.id || '` + maxSuffix + `' AND (ended = 0 OR ended >= @time OR state = 'held')) ORDER BY id`,
	deletes: []string{
		// Somebody may have resent a message since the run was found.
		`DELETE FROM runs WHERE id = @key AND NOT EXISTS (SELECT 1 FROM deliveries WHERE ended = 0 AND ` + belongsToRun + `)`,
		`DELETE FROM events WHERE run = @key`, `DELETE FROM steps WHERE run = @key`,
		`DELETE FROM questions WHERE ` + belongsToRun, `DELETE FROM deliveries WHERE ` + belongsToRun,
	},
}, {
	name:    "messages",
	find:    `SELECT id FROM deliveries WHERE id > @key AND id < @id AND run = '' AND ended <> 0 AND ended < @time AND state <> 'held' ORDER BY id`,
	deletes: []string{`DELETE FROM deliveries WHERE id = @key AND ended <> 0`},
}, {
	name: "flow_texts",
	find: `SELECT id FROM programs WHERE id > @key AND saved < @time
		AND id NOT IN (SELECT program FROM flows) AND id NOT IN (SELECT program FROM runs) ORDER BY id`,
	deletes: []string{`DELETE FROM programs WHERE id = @key AND saved < @time`},
}, {
	name: "schedule_histories",
	find: `SELECT name FROM schedules WHERE name > @key AND EXISTS (SELECT 1 FROM ticks WHERE schedule = name AND at < @time) ORDER BY name`,
	// The latest tick stays, because the schedule's next time is computed from it.
	deletes: []string{`DELETE FROM ticks WHERE schedule = @key AND at < @time
		AND (manual OR at < (SELECT max(at) FROM ticks WHERE schedule = @key AND NOT manual))`},
}, {
	name: "earlier_sessions",
	find: `SELECT key FROM sessions WHERE key > @key AND ` + isOldSession + ` ORDER BY key`,
	deletes: []string{
		`DELETE FROM sessions WHERE key = @key AND ` + isOldSession,
		`DELETE FROM history WHERE session = @key`, `DELETE FROM controls WHERE key = @key`,
	},
}, {
	name: "sessions", perConversation: true,
	find:    `SELECT key FROM sessions WHERE key > @key ORDER BY key`,
	deletes: []string{`DELETE FROM sessions WHERE key = @key`, `DELETE FROM controls WHERE key = @key`},
}, {
	name: "histories", perConversation: true,
	find:    `SELECT DISTINCT session FROM history WHERE session > @key ORDER BY session`,
	deletes: []string{`DELETE FROM history WHERE session = @key`},
}, {
	name: "conversations", perConversation: true,
	find:    `SELECT key FROM conversations WHERE key > @key AND changed < @time ORDER BY key`,
	deletes: []string{`DELETE FROM conversations WHERE key = @key AND changed < @time`},
}}

// Prune removes the message ids that are older than InboxRetention. Unless retention is zero, it also
// removes work that ended longer ago than that, and conversations that have no run left. Unfinished
// work and held deliveries stay. The result counts the removed items by kind.
func (s *DB) Prune(ctx context.Context, retention time.Duration) (removed map[string]int, err error) {
	p := pruner{store: s, removed: map[string]int{}, active: map[string]bool{}}
	err = p.apply(ctx, inboxRule, time.Now().Add(-InboxRetention))
	for i := 0; retention > 0 && i < len(retentionRules); i++ {
		err = errors.Join(err, p.apply(ctx, retentionRules[i], time.Now().Add(-retention)))
	}
	return p.removed, err
}

type pruner struct {
	store   *DB
	removed map[string]int
	// active holds the conversations that have a run, and the ids of unfinished runs, up to the run scannedTo.
	active    map[string]bool
	scannedTo string
}

func (p *pruner) apply(ctx context.Context, rule pruneRule, cutoff time.Time) error {
	args := func(key string) []any {
		return []any{
			sql.Named("key", key), sql.Named("limit", pruneBatch),
			sql.Named("time", micros(cutoff)), sql.Named("id", firstID(cutoff)), sql.Named("day", cutoff.Format(time.DateOnly)),
		}
	}
	for after := ""; ctx.Err() == nil; {
		keys, err := list(p.store.db, scanValue[string], rule.find+` LIMIT @limit`, args(after)...)
		if err != nil || len(keys) == 0 {
			return err
		}
		after = keys[len(keys)-1]
		if rule.perConversation {
			keys, err = p.dropActive(p.store.db, keys)
		}
		if err == nil && len(keys) > 0 {
			err = p.delete(rule, keys, args)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *pruner) delete(rule pruneRule, keys []string, args func(key string) []any) error {
	count, err := writeValue(p.store.conn, func(t *tx) (count int, err error) {
		if rule.perConversation { // a run may have arrived since the keys were found
			if keys, err = p.dropActive(t, keys); err != nil {
				return 0, err
			}
		}
		deleteFirst := t.execAffected
		if rule.ofRuns {
			deleteFirst = func(statement string, args ...any) (bool, error) { return p.store.deleteRun(t, statement, args...) }
		}
		for _, key := range keys {
			deleted, err := deleteFirst(rule.deletes[0], args(key)...)
			if err != nil {
				return 0, err
			}
			if deleted {
				count++
				for _, statement := range rule.deletes[1:] {
					t.exec(statement, args(key)...)
				}
			}
		}
		return count, nil
	})
	if err == nil && count > 0 {
		p.removed[rule.name] += count
	}
	return err
}

// dropActive returns the keys that do not belong to an active conversation or run. The first call
// reads all runs, and later calls read only the newest ones.
func (p *pruner) dropActive(from querier, keys []string) ([]string, error) {
	// The margin covers runs that are not committed yet, and the clocks of other nodes.
	next := firstID(time.Now().Add(-time.Minute))
	found, err := list(from, scanValue[string], `SELECT conversation FROM runs WHERE id >= $1 UNION SELECT id FROM runs WHERE id >= $2 AND ended = 0`,
		p.scannedTo, p.scannedTo)
	if err != nil {
		return nil, err
	}
	for _, key := range found {
		p.active[key] = true
	}
	p.scannedTo = next
	return slices.DeleteFunc(keys, p.isActive), nil
}

// isActive also accepts a session's key, which starts with a conversation or a run id and a slash.
func (p *pruner) isActive(key string) bool {
	for end := len(key); end > 0; end = strings.LastIndexByte(key[:end], '/') {
		if p.active[key[:end]] {
			return true
		}
	}
	return false
}
