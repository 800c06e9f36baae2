// Package store holds all SQL, the migrations, and the notifications after commits. The database is either
// SQLite, or a PostgreSQL database that several nodes share.
//
// A method that writes returns once its transaction is on disk. It cannot be cancelled, so it takes no
// context.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"errand/internal/core/errs"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
)

//go:embed migrations
var migrations embed.FS

// ErrLocked means that another process owns the data directory.
var ErrLocked = errors.New("another Errand is using the data directory")

// These kinds of errs.ErrNotFound let a caller say where to find a valid id.
var (
	ErrNoRun      = fmt.Errorf("run: %w", errs.ErrNotFound)
	ErrNoQuestion = fmt.Errorf("question: %w", errs.ErrNotFound)
	ErrNoDelivery = fmt.Errorf("delivery: %w", errs.ErrNotFound)
)

// A DB is the open database of one data directory. Its fields are the stores, which share one writer.
// All of them are safe for concurrent use.
type DB struct {
	Runs          Runs
	Events        Events
	Deliveries    Deliveries
	Inbox         Inbox
	Senders       Senders
	Conversations Conversations
	Schedules     Schedules
	Flows         Flows
	People        People
	Spending      Spending
	Audit         Audit
	Credentials   Credentials
	Checkouts     Checkouts

	*conn
	lock *flock.Flock
}

// The stores. Each has the queries for one group of tables.
type (
	// Runs stores runs, with their steps and questions.
	Runs struct{ *conn }
	// Events stores the traces of runs, and wakes their readers.
	Events struct{ *conn }
	// Deliveries stores the messages for chats.
	Deliveries struct{ *conn }
	// Inbox stores what has been received, so that nothing is handled twice.
	Inbox struct{ *conn }
	// Senders stores pairings and bindings.
	Senders struct{ *conn }
	// Conversations stores conversations, with their agents' sessions and histories.
	Conversations struct{ *conn }
	// Schedules stores schedules and their ticks.
	Schedules struct{ *conn }
	// Flows stores the texts of flows, and their published versions.
	Flows struct{ *conn }
	// People stores the people who are not in the config, and who is in which group chat.
	People struct{ *conn }
	// Spending stores the daily totals that budgets are checked against.
	Spending struct{ *conn }
	// Audit stores the audit log.
	Audit struct{ *conn }
)

// conn is the state that the stores share.
type conn struct {
	db       database
	writer   *writer
	ids      idGenerator
	watchers watchers
	// scans is a semaphore with one slot. See awaitScan.
	scans chan struct{}
	ends  endCounter
	// storesIdle and nodeID are copied to each tx.
	storesIdle bool
	nodeID     string
}

func newDB(db database, lock *flock.Flock) *DB {
	c := &conn{db: db, watchers: watchers{byID: map[string]map[chan struct{}]struct{}{}}}
	return &DB{Runs{c}, Events{c}, Deliveries{c}, Inbox{c}, Senders{c}, Conversations{c}, Schedules{c}, Flows{c}, People{c}, Spending{c}, Audit{c}, Credentials{c}, Checkouts{c}, c, lock}
}

// Open locks the data directory, and opens and migrates its SQLite database.
func Open(dir string) (*DB, error) {
	lock, err := LockDir(dir)
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, FileName)
	db, err := openSQLite(file)
	if err != nil {
		lock.Close()
		return nil, fmt.Errorf("open %s: %w", file, explainSQLiteError(err))
	}
	s := newDB(db, lock)
	return s, s.start(s.watchers.wake)
}

// LockDir locks the data directory, which it creates if necessary. It returns ErrLocked if another process has it.
func LockDir(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("make the data directory: %w; set data in errand.yaml to a folder that you can write to", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("lock the data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("%w %s", ErrLocked, dir)
	}
	return lock, nil
}

// start starts the writer. If it fails, it closes the store.
func (s *DB) start(committed func([]Change)) error {
	s.writer, s.scans = newWriter(s.db, committed), make(chan struct{}, 1)
	s.writer.tx.storesIdle, s.writer.tx.node = s.storesIdle, s.nodeID
	s.ends.batch = make(chan struct{}, 1)
	err := s.write(func(t *tx) error {
		return queryRow(t, `SELECT coalesce(max(id), '') FROM runs`).Scan(&s.ids.last)
	})
	if err != nil {
		_ = s.Close()
	}
	return err
}

func migrate(db *sql.DB, dialect goose.Dialect, folder string) error {
	files, err := fs.Sub(migrations, "migrations/"+folder)
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, db, files, goose.WithTableName("migrations"))
	if err != nil {
		return err
	}
	ctx := context.Background()
	stored, known, err := provider.GetVersions(ctx)
	switch {
	case err != nil:
		return err
	case stored > known:
		return fmt.Errorf("a newer Errand wrote it (format %d, and this one knows %d); upgrade Errand", stored, known)
	case stored < known:
		_, err = provider.Up(ctx)
	}
	return err
}

// Close finishes the running writes, and unlocks the data directory.
func (s *DB) Close() error {
	s.writer.close()
	return errors.Join(s.db.close(), s.lock.Close())
}

// awaitScan lets only one query at a time search, or sum everyone's usage. Several at once could leave no
// connection for chat.
func (s *conn) awaitScan(ctx context.Context) (done func(), err error) {
	select {
	case s.scans <- struct{}{}:
		return func() { <-s.scans }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// Check tests that the database is intact and stores data durably.
func (s *DB) Check() error { return s.db.check() }

// Size returns how many bytes the database has on disk.
func (s *DB) Size() int64 { return s.db.size() }

// Fault returns the reason why commits fail, or nil while they succeed.
func (s *DB) Fault() error { return s.db.fault() }

// Copy writes a consistent snapshot of an SQLite database to a new file. It does not block commits.
func (s *DB) Copy(ctx context.Context, to string) error { return s.db.copy(ctx, to) }
