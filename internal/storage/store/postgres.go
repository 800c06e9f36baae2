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

	"errand/internal/core/errs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

const (
	// schema holds Errand's tables, so that Errand can share a database with other programs.
	schema = "errand"
	// poolSize covers the writer and the readers.
	poolSize       = 6
	connectTimeout = 3 * time.Second
	retryDelay     = 50 * time.Millisecond
)

var (
	// ErrEvicted means that this process has been removed from the cluster, and cannot store anything more.
	ErrEvicted = errors.New("this node has lost its place in the database")
	// ErrUnreachable means that PostgreSQL could not be reached. This may be temporary.
	ErrUnreachable = errors.New("cannot reach PostgreSQL")

	errQueryTimeout = errors.New("PostgreSQL took too long over a query; ask for less, or check its load")
)

// postgresDB implements database. It retries through outages until ctx ends, so that callers see no errors
// that SQLite would not return.
type postgresDB struct {
	lastFault
	pool   *pgxpool.Pool
	node   string
	ctx    context.Context
	cancel context.CancelCauseFunc
	// queryTimeout limits one query, which then fails.
	queryTimeout time.Duration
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

	db := &postgresDB{node: node, queryTimeout: time.Minute}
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
	err = migrate(sqlDB, goose.DialectPostgres, "postgres")
	const raised = "P0001" // a migration has refused to run, and says why
	if cause, ok := errors.AsType[*pgconn.PgError](err); ok && cause.Code == raised {
		return fmt.Errorf("cannot upgrade the database: %s", cause.Message)
	}
	return err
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

// withRetry calls do with a connection, and retries after connection failures and transient errors, until ctx is done.
func (db *postgresDB) withRetry(ctx context.Context, do func(context.Context, *pgx.Conn) error) error {
	for ctx.Err() == nil {
		again, err := db.attempt(ctx, do)
		if !again {
			return err
		}
		select {
		case <-time.After(retryDelay + rand.N(retryDelay)):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (db *postgresDB) attempt(ctx context.Context, do func(context.Context, *pgx.Conn) error) (again bool, err error) {
	conn, err := db.pool.Acquire(ctx)
	if err != nil && ctx.Err() != nil {
		return true, err
	} else if err != nil {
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
	return db.within(context.Background()).query(query, args, read)
}

func (db *postgresDB) within(ctx context.Context) querier {
	return querierFunc(func(query string, args []any, read func(rowScanner) error) error {
		return db.read(ctx, func(from querier) error { return from.query(query, args, read) })
	})
}

func (db *postgresDB) snapshot(ctx context.Context, read func(querier) error) error {
	return db.read(ctx, func(from querier) error {
		noRows := func(rowScanner) error { return nil }
		// The caller may take its time between queries, because this transaction blocks nobody.
		err := cmp.Or(from.query(`BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY`, nil, noRows),
			from.query(`SET LOCAL idle_in_transaction_session_timeout = '1min'`, nil, noRows))
		if err == nil {
			err = read(from)
		}
		return cmp.Or(err, from.query(`ROLLBACK`, nil, noRows))
	})
}

// read gives do a querier that keeps to one connection.
func (db *postgresDB) read(caller context.Context, do func(querier) error) error {
	return db.withConnection(caller, func(ctx context.Context, conn *pgx.Conn) error {
		return do(querierFunc(func(query string, args []any, read func(rowScanner) error) error {
			rows, _ := conn.Query(ctx, query, postgresArgs(args)...) // rows.Err returns the error
			err := read(postgresRows{rows})
			rows.Close()
			return cmp.Or(context.Cause(ctx), rows.Err(), err)
		}))
	})
}

// withConnection is withRetry until caller is done, or an attempt takes longer than queryTimeout.
func (db *postgresDB) withConnection(caller context.Context, do func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithCancelCause(db.ctx)
	defer cancel(nil)
	defer context.AfterFunc(caller, func() { cancel(context.Cause(caller)) })()
	return db.withRetry(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		timeout := time.AfterFunc(db.queryTimeout, func() { cancel(errQueryTimeout) })
		defer timeout.Stop()
		return do(ctx, conn)
	})
}

func (*postgresDB) copy(context.Context, string) error {
	return errs.Refuse(errs.ErrConflict, "the data and the files are in PostgreSQL; back them up with pg_dump")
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
