package store

import (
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
	// schema has Errand's tables, so that it can share a database.
	schema = "errand"
	// poolSize is for the writer, the signals and the readers.
	poolSize       = 6
	connectTimeout = 3 * time.Second
	// tryTimeout gives up on a connection that has gone silent.
	tryTimeout = time.Minute
	retryPause = 50 * time.Millisecond
)

var (
	// ErrEvicted means that this process no longer counts as a node, and can store nothing more.
	ErrEvicted = errors.New("this node has lost its place in the database")
	// ErrUnreachable means that PostgreSQL could not be reached, which may pass.
	ErrUnreachable = errors.New("cannot reach PostgreSQL")
)

// postgresDB waits out a database that is away, for as long as its node lives, so that its callers meet
// no errors that SQLite would not give them.
type postgresDB struct {
	lastFault
	pool *pgxpool.Pool
	node string
	life context.Context
	end  context.CancelCauseFunc
	// commits counts the transactions that have been begun.
	commits int64
}

// sessionName marks a node's connections, so that whoever evicts it can end them.
func sessionName(node string) string { return "errand " + node }

// openPostgres brings the database up to date. A transaction may be left idle for stall.
func openPostgres(url, node string, stall time.Duration) (*postgresDB, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil { // whose text may have the password
		return nil, errors.New("database is no PostgreSQL address; write it as postgres://USER:PASSWORD@HOST:5432/NAME, with odd characters percent-encoded, and check any parameters, such as sslmode")
	}
	config.MaxConns = poolSize
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = connectTimeout
	}
	session := config.ConnConfig.RuntimeParams
	session["search_path"], session["application_name"] = schema, sessionName(node)
	session["default_transaction_isolation"], session["client_encoding"] = "read committed", "UTF8"
	session["idle_in_transaction_session_timeout"] = strconv.FormatInt(stall.Milliseconds(), 10)

	db := &postgresDB{node: node}
	if db.pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
		return nil, err
	}
	db.life, db.end = context.WithCancelCause(context.Background())
	if err = db.exclusively(db.migrate); err != nil {
		_ = db.close()
		return nil, err
	}
	return db, nil
}

func (db *postgresDB) migrate() error {
	var encoding string
	var made bool
	err := db.pool.QueryRow(db.life, `SELECT current_setting('server_encoding'), current_schema() IS NOT NULL`).Scan(&encoding, &made)
	if err == nil && encoding != "UTF8" {
		return fmt.Errorf("the database's encoding is %s; make one with `createdb --encoding=UTF8 --template=template0`", encoding)
	}
	if err == nil && !made {
		_, err = db.pool.Exec(db.life, `CREATE SCHEMA `+schema)
	}
	if err != nil {
		return fmt.Errorf("make the schema %s: %w; Errand's user needs CREATE on the database", schema, err)
	}
	plain := stdlib.OpenDBFromPool(db.pool)
	defer plain.Close()
	return migrate(plain, goose.DialectPostgres, "postgres")
}

// exclusively calls do while no other process is in such a call. It polls, since an index that is built
// concurrently would wait for a statement that waits for the lock.
func (db *postgresDB) exclusively(do func() error) error {
	conn, err := db.dial()
	if err != nil {
		return err
	}
	defer conn.Close(db.life) // which unlocks
	for locked := false; ; time.Sleep(retryPause) {
		if err := conn.QueryRow(db.life, `SELECT pg_try_advisory_lock(hashtext('errand'), 0)`).Scan(&locked); err != nil {
			return fmt.Errorf("%w: %w", ErrUnreachable, err)
		}
		if locked {
			return do()
		}
	}
}

// dial opens a connection outside the pool.
func (db *postgresDB) dial() (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(db.life, db.pool.Config().ConnConfig)
	switch _, answered := errors.AsType[*pgconn.PgError](err); {
	case err == nil:
		return conn, nil
	case answered && !passes(err):
		return nil, fmt.Errorf("PostgreSQL refuses the connection; check database in errand.yaml: %w", err)
	}
	return nil, fmt.Errorf("%w; check that it runs, and database in errand.yaml: %w", ErrUnreachable, err)
}

// passes reports whether PostgreSQL has refused something that it may take in a moment.
func passes(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return false
	}
	const deadlock, lockTimeout, tooManyClients, readOnly, shutdown = "40P01", "55P03", "53300", "25006", "57P"
	switch refusal.Code {
	case deadlock, lockTimeout, tooManyClients, readOnly:
		return true
	}
	return strings.HasPrefix(refusal.Code, shutdown)
}

// persist calls try with a connection, and again for as long as the connection or the server fails it.
func (db *postgresDB) persist(try func(context.Context, *pgx.Conn) error) error {
	for db.life.Err() == nil {
		again, err := db.try(try)
		if !again {
			return err
		}
		select {
		case <-time.After(retryPause + rand.N(retryPause)):
		case <-db.life.Done():
		}
	}
	return context.Cause(db.life)
}

func (db *postgresDB) try(try func(context.Context, *pgx.Conn) error) (again bool, err error) {
	ctx, cancel := context.WithTimeout(db.life, tryTimeout)
	defer cancel()
	conn, err := db.pool.Acquire(ctx)
	if err != nil {
		db.latest.Store(new(fmt.Errorf("%w: %w", ErrUnreachable, err)))
		return true, err
	}
	defer conn.Release()
	err = try(ctx, conn.Conn())
	if passes(err) {
		conn.Conn().Close(ctx) // the next may reach another server
	}
	return err != nil && conn.Conn().IsClosed(), err
}

func (db *postgresDB) rows(query string, args []any) (rows []values, err error) {
	query, args = translate(query, args)
	err = db.persist(func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, err = collect(conn.Query(ctx, query, args...))
		return err
	})
	return rows, err
}

// do runs a statement by itself, past the writer. It must be safe to repeat, and for an evicted node to run.
func (db *postgresDB) do(query string, args ...any) error {
	_, err := db.rows(query, args)
	return err
}

func (db *postgresDB) row(query string, args ...any) scanner { return first(db.rows(query, args)) }

func (db *postgresDB) each(query string, args []any, visit func(scanner) error) error {
	rows, err := db.rows(query, args)
	return visitAll(rows, err, visit)
}

func (db *postgresDB) check() error {
	var fsync, commits string
	err := db.row(`SELECT current_setting('fsync'), current_setting('synchronous_commit')`).Scan(&fsync, &commits)
	if err == nil && (fsync == "off" || commits == "off") {
		return errors.New("PostgreSQL may lose what it has confirmed; turn on its fsync and synchronous_commit")
	}
	return err
}

func (db *postgresDB) size() (size int64) {
	_ = db.row(`SELECT coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class WHERE relkind = 'r' AND relnamespace = '` + schema + `'::regnamespace`).Scan(&size)
	return size
}

func (db *postgresDB) close() error {
	db.end(errClosed)
	db.pool.Close()
	return nil
}
