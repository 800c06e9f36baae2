package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// schema holds Errand's tables, so that Errand can share a database with other programs.
	schema = "errand"
	// poolSize covers the writer, the signals and the readers.
	poolSize       = 6
	connectTimeout = 3 * time.Second
	// attemptTimeout limits one attempt, in case its connection hangs.
	attemptTimeout = time.Minute
	retryDelay     = 50 * time.Millisecond
)

var (
	// ErrEvicted means that this process has been removed from the cluster, and cannot store anything more.
	ErrEvicted = errors.New("this node has lost its place in the database")
	// ErrUnreachable means that PostgreSQL could not be reached. This may be temporary.
	ErrUnreachable = errors.New("cannot reach PostgreSQL")
)

// postgresDB implements database. It retries through outages until ctx ends, so that callers see no errors
// that SQLite would not return.
type postgresDB struct {
	lastFault
	pool   *pgxpool.Pool
	node   string
	ctx    context.Context
	cancel context.CancelCauseFunc
	// commits counts the transactions that have been started.
	commits int64
}

// sessionName labels a node's connections, so that the node that evicts it can end them.
func sessionName(node string) string { return "errand " + node }

// openPostgres connects and migrates. The server ends transactions that are idle for idleTimeout.
func openPostgres(url, node string, idleTimeout time.Duration) (*postgresDB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // the error text may contain the password
		return nil, errors.New("database is no PostgreSQL address; write it as postgres://USER:PASSWORD@HOST:5432/NAME, with odd characters percent-encoded, and check any parameters, such as sslmode")
	}
	config.MaxConns = poolSize
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	session := config.ConnConfig.RuntimeParams
	session["search_path"], session["application_name"] = schema, sessionName(node)
	session["default_transaction_isolation"], session["client_encoding"] = "read committed", "UTF8"
	session["idle_in_transaction_session_timeout"] = strconv.FormatInt(idleTimeout.Milliseconds(), 10)

	db := &postgresDB{node: node}
	if db.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	db.ctx, db.cancel = context.WithCancelCause(context.Background())
	if err = db.withGlobalLock(db.migrate); err != nil {
		_ = db.close()
		return nil, err
	}
	return db, nil
}

func (db *postgresDB) migrate() error {
	var encoding string
	var schemaExists bool
	err := db.pool.QueryRow(db.ctx, `SELECT current_setting('server_encoding'), current_schema() IS NOT NULL`).Scan(&encoding, &schemaExists)
	if err == nil && encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s; make one with `createdb --encoding=UTF8 --template=template0`", encoding)
	}
	if err == nil && !schemaExists {
		_, err = db.pool.Exec(db.ctx, `CREATE SCHEMA `+schema)
	}
	if err != nil {
		return fmt.Errorf("make the schema %s: %w; Errand's user needs CREATE on the database", schema, err)
	}
	sqlDB := stdlib.OpenDBFromPool(db.pool)
	defer sqlDB.Close()
	return migrate(sqlDB, goose.DialectPostgres, "postgres")
}

// withGlobalLock calls do while holding a database-wide lock. It polls for the lock, because a concurrent
// index build would wait for any statement that blocks on the lock.
func (db *postgresDB) withGlobalLock(do func() error) error {
	conn, err := db.dial()
	if err != nil {
		return err
	}
	defer conn.Close(db.ctx) // this releases the lock
	for locked := false; ; time.Sleep(retryDelay) {
		if err := conn.QueryRow(db.ctx, `SELECT pg_try_advisory_lock(hashtext('errand'), 0)`).Scan(&locked); err != nil {
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if locked {
			return do()
		}
	}
}

// dial opens a connection outside the pool.
func (db *postgresDB) dial() (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(db.ctx, db.pool.Config().ConnConfig)
	switch _, answered := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
		return conn, nil
	case answered && !isTransient(err):
		return nil, fmt.Errorf("PostgreSQL refuses the connection; check database in errand.yaml: %w", err)
	}
	return nil, fmt.Errorf("%w; check that it runs, and database in errand.yaml: %w", ErrUnreachable, err)
}

// isTransient reports whether a PostgreSQL error may go away on a retry.
func isTransient(err error) bool {
	cause, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	const deadlock, lockTimeout, tooManyClients, readOnly, shutdown = "40P01", "55P03", "53300", "25006", "57P"
	switch cause.Code {
	case deadlock, lockTimeout, tooManyClients, readOnly:
		return true
	}
	return strings.HasPrefix(cause.Code, shutdown)
}

// withRetry calls do with a connection, and retries after connection failures and transient errors.
func (db *postgresDB) withRetry(do func(context.Context, *pgx.Conn) error) error {
	for db.ctx.Err() == nil {
		again, err := db.attempt(do)
		if !again {
			return err
		}
		select {
		case <-time.After(retryDelay + rand.N(retryDelay)):
		case <-db.ctx.Done():
		}
	}
	return context.Cause(db.ctx)
}

func (db *postgresDB) attempt(do func(context.Context, *pgx.Conn) error) (again bool, err error) {
	ctx, cancel := context.WithTimeout(db.ctx, attemptTimeout)
	defer cancel()
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		db.latest.Store(new(fmt.Errorf("%w: %w", ErrUnreachable, err)))
		return true, err
	}
	defer conn.Release()
	err = do(ctx, conn.Conn())
	if isTransient(err) {
		conn.Conn().Close(ctx) // a new connection may reach another server
	}
	return err != nil && conn.Conn().IsClosed(), err
}

func (db *postgresDB) query(query string, args []any, read func(rowScanner) error) error {
	query, args = translate(query, args)
	return db.withRetry(func(ctx context.Context, conn *pgx.Conn) error {
		rows, _ := conn.Query(ctx, query, args...) // rows.Err returns the error
		err := read(postgresRows{rows})
		rows.Close()
		return cmp.Or(rows.Err(), err)
	})
}

// exec runs a statement outside the writer. It must be safe to repeat, and safe for an evicted node to run.
func (db *postgresDB) exec(query string, args ...any) error {
	return db.query(query, args, func(rowScanner) error { return nil })
}

func (db *postgresDB) check() error {
	var fsync, commits string
	err := queryRow(db, `SELECT current_setting('fsync'), current_setting('synchronous_commit')`).Scan(&fsync, &commits)
	if err == nil && (fsync == "off" || commits == "off") {
		return errors.New("PostgreSQL may lose what it has confirmed; turn on its fsync and synchronous_commit")
	}
	return err
}

func (db *postgresDB) size() (size int64) {
	_ = queryRow(db, `SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class WHERE relkind = 'r' AND relnamespace = '`+schema+`'::regnamespace`).Scan(&size)
	return size
}

func (db *postgresDB) close() error {
	db.cancel(errClosed)
	db.pool.Close()
	return nil
}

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
