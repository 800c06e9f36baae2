package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// transact commits exactly once or not at all, even if the connection breaks during the commit. A transaction
// that reads nothing takes two round trips.
func (db *postgresDB) transact(apply func(transaction) error) error {
	db.commits++
	isRetry := false
	err := db.withRetry(db.ctx, func(ctx context.Context, conn *pgx.Conn) error {
		t := &postgresTx{ctx: ctx, conn: conn, node: db.node}
		defer t.rollBack()
		t.exec(`BEGIN`)
		// Two nodes may lock the same rows in opposite order. The lock timeout makes one of them retry.
		t.exec(`SELECT set_config('lock_timeout', '100', TRUE), set_config('statement_timeout', $1, TRUE)`, fmt.Sprint(db.queryTimeout.Milliseconds()))
		if isRetry {
			last, err := orZero(scanValue[int64](queryRow(t, `SELECT commits FROM writers WHERE node = $1 FOR UPDATE`, db.node)))
			if err != nil || last == db.commits {
				return err
			}
		}
		isRetry = true
		// This row is gone once the node is evicted, and its lock keeps the node from being evicted meanwhile.
		t.expect(ErrEvicted, `UPDATE writers SET commits = $1 WHERE node = $2`, db.commits, db.node)
		if err := apply(t); err != nil {
			return err
		}
		if err := t.flush(); err != nil {
			return err
		}
		_, err := conn.Exec(ctx, `COMMIT`)
		return err
	})
	if _, fromDatabase := errors.AsType[*pgconn.PgError](err); fromDatabase {
		err = fmt.Errorf("write to PostgreSQL: %w", err)
		db.latest.Store(new(err))
	} else if err == nil {
		db.latest.Store(nil)
	} else if errors.Is(err, ErrEvicted) {
		db.cancel(ErrEvicted)
	}
	return err
}

// writeAside runs a transaction on another connection, so that the writer need not wait for it. The
// transaction must be safe to repeat, and safe for an evicted node to commit.
func (db *postgresDB) writeAside(caller context.Context, _ *writer, apply func(*tx) error) error {
	return db.withConnection(caller, func(ctx context.Context, conn *pgx.Conn) error {
		t := &postgresTx{ctx: ctx, conn: conn, node: db.node}
		defer t.rollBack()
		t.exec(`BEGIN`)
		err := apply(&tx{transaction: t})
		if err == nil {
			err = t.flush()
		}
		if err == nil {
			_, err = conn.Exec(ctx, `COMMIT`)
		}
		return err
	})
}

// A postgresTx batches statements until a result is needed, so that they share one round trip.
type postgresTx struct {
	ctx   context.Context
	conn  *pgx.Conn
	node  string
	batch pgx.Batch
	// unmet is the failure of the first expect that changed no row.
	unmet error
}

func (t *postgresTx) queue(query string, args ...any) *pgx.QueuedQuery {
	return t.batch.Queue(query, postgresArgs(args)...)
}

func (t *postgresTx) flush() (err error) {
	if t.batch.Len() > 0 {
		err = t.conn.SendBatch(t.ctx, &t.batch).Close()
		t.batch = pgx.Batch{}
	}
	if t.unmet != nil {
		return t.unmet
	}
	return err
}

func (t *postgresTx) rollBack() {
	const idle = 'I'
	if t.conn.PgConn().TxStatus() != idle {
		_, _ = t.conn.Exec(t.ctx, `ROLLBACK`) // the pool closes a connection that is still in a transaction
	}
}

func (t *postgresTx) exec(query string, args ...any) { t.queue(query, args...) }

func (t *postgresTx) expect(failure error, query string, args ...any) {
	t.queue(query, args...).Exec(func(tag pgconn.CommandTag) error {
		if tag.RowsAffected() == 0 && t.unmet == nil {
			t.unmet = failure
		}
		return nil
	})
}

func (t *postgresTx) lock(name string) {
	t.queue(`SELECT pg_advisory_xact_lock(hashtextextended($1, 0))`, name)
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
