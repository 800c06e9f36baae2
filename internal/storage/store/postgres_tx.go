package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// transact commits exactly once or not at all, even if the connection breaks during the commit.
func (db *postgresDB) transact(apply func(transaction) error) error {
	db.commits++
	err := db.withRetry(func(ctx context.Context, conn *pgx.Conn) error {
		// Two nodes may lock the same runs in opposite order. The lock timeout makes one of them retry.
		open, err := conn.BeginTx(ctx, pgx.TxOptions{BeginQuery: `BEGIN; SET LOCAL lock_timeout = 100`})
		if err != nil {
			return err
		}
		defer open.Rollback(ctx) //nolint:errcheck // a failed rollback closes the connection
		t := &postgresTx{ctx: ctx, tx: open}
		if pending, err := db.fence(t); err != nil || !pending {
			return err
		}
		if err := apply(t); err != nil {
			return err
		}
		if err := t.flush(); err != nil {
			return err
		}
		return open.Commit(ctx)
	})
	if _, fromDatabase := errors.AsType[*pgconn.PgError](err); fromDatabase {
		err = fmt.Errorf("write to PostgreSQL: %w", err)
		db.latest.Store(new(err))
	} else if err == nil {
		db.latest.Store(nil)
	}
	return err
}

// fence keeps the node from being evicted until t ends. It returns false if an earlier attempt has already
// committed the current transaction.
func (db *postgresDB) fence(t *postgresTx) (pending bool, err error) {
	if pending, err = t.execAffected(`UPDATE writers SET commits = ? WHERE node = ? AND commits < ?`, db.commits, db.node, db.commits); pending || err != nil {
		return pending, err
	}
	if member, err := t.execAffected(`SELECT FROM writers WHERE node = ?`, db.node); member || err != nil {
		return false, err
	}
	db.cancel(ErrEvicted)
	return false, ErrEvicted
}

// A postgresTx batches statements until a result is needed, so that they share one round trip.
type postgresTx struct {
	ctx   context.Context
	tx    pgx.Tx
	batch pgx.Batch
}

func (t *postgresTx) queue(query string, args ...any) *pgx.QueuedQuery {
	query, args = translate(query, args)
	return t.batch.Queue(query, args...)
}

func (t *postgresTx) flush() error {
	if t.batch.Len() == 0 {
		return nil
	}
	defer func() { t.batch = pgx.Batch{} }()
	return t.tx.SendBatch(t.ctx, &t.batch).Close()
}

func (t *postgresTx) exec(query string, args ...any) { t.queue(query, args...) }

func (t *postgresTx) lock(name string) {
	t.queue(`SELECT pg_advisory_xact_lock(hashtextextended(?, 0))`, name)
}

func (t *postgresTx) execAffected(query string, args ...any) (changed bool, err error) {
	t.queue(query, args...).Exec(func(tag pgconn.CommandTag) error {
		changed = tag.RowsAffected() > 0
		return nil
	})
	err = t.flush()
	return changed, err
}

func (t *postgresTx) query(query string, args []any, read func(rowScanner) error) error {
	t.queue(query, args...).Query(func(rows pgx.Rows) error { return read(postgresRows{rows}) })
	return t.flush()
}
