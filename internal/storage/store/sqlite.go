package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/pressly/goose/v3"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"errand/internal/host/durable"
)

// FileName is the name of the SQLite database in the data directory.
const FileName = "errand.db"

const (
	maxReaders = 4
	// pageSize, for a new database, is half of SQLite's default. A commit writes whole pages, and most
	// commits add one short row to each of several tables and indexes.
	pageSize = 2048
)

// sqliteDB has one connection that writes, and a pool that reads.
type sqliteDB struct {
	*statements
	lastFault
	file             string
	readers, writers *sql.DB
	conn             *sql.Conn
	writeStatements  *statements
	// opened describes the database file and its log, as they were when they were opened.
	opened [2]fs.FileInfo
}

func openSQLite(file string) (_ *sqliteDB, err error) {
	if err := createIfNew(file); err != nil {
		return nil, err
	}
	db := &sqliteDB{file: file}
	if db.writers, err = connectSQLite(file, "journal_mode(WAL)", "synchronous(FULL)", "fullfsync(1)", "journal_size_limit(16777216)"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			db.writers.Close()
		}
	}()
	db.writers.SetMaxOpenConns(1)
	if err = migrate(db.writers, goose.DialectSQLite3, "sqlite"); err != nil {
		return nil, err
	}
	if db.conn, err = db.writers.Conn(context.Background()); err != nil {
		return nil, err
	}
	if db.readers, err = connectSQLite(file, "query_only(1)", "cache_size(-512)"); err != nil {
		return nil, err
	}
	for i, suffix := range fileSuffixes {
		if db.opened[i], err = os.Stat(file + suffix); err != nil {
			return nil, err
		}
	}
	db.readers.SetMaxOpenConns(maxReaders)
	db.readers.SetMaxIdleConns(maxReaders)
	db.statements, db.writeStatements = &statements{preparer: db.readers}, &statements{preparer: db.conn}
	return db, nil
}

func connectSQLite(file string, pragmas ...string) (*sql.DB, error) {
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(file), "/"),
		RawQuery: url.Values{"_pragma": append(pragmas, "busy_timeout(10000)")}.Encode(),
	}
	return sql.Open("sqlite", address.String())
}

func (db *sqliteDB) transact(apply func(transaction) error) error {
	if err := db.checkFiles(); err != nil {
		return err
	}
	t := db.writeStatements
	t.exec(`BEGIN IMMEDIATE`)
	err := apply(t)
	if err == nil {
		t.exec(`COMMIT`)
	}
	err, t.failed = cmp.Or(t.failed, err), nil
	if err == nil {
		db.latest.Store(nil)
		return nil
	}
	_, _ = t.execAffected(`ROLLBACK`) // SQLite may have done so already
	if _, fromDatabase := errors.AsType[*sqlite.Error](err); fromDatabase {
		fault := fmt.Errorf("write to the database: %w", explainSQLiteError(err))
		db.latest.Store(&fault)
		return fault
	}
	return err
}

func (db *sqliteDB) snapshot(ctx context.Context, read func(querier) error) error {
	conn, err := db.readers.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	own := &statements{preparer: conn}
	defer own.close()
	if _, err := own.execAffected(`BEGIN`); err != nil {
		return err
	}
	err = read(own.within(ctx))
	_, endErr := own.execAffected(`ROLLBACK`)
	return cmp.Or(err, endErr)
}

func (*sqliteDB) writeAside(_ context.Context, w *writer, apply func(*tx) error) error {
	return w.submit(apply)
}

// check tests that the disk has free space, and runs SQLite's integrity check.
func (db *sqliteDB) check() error {
	if err := db.checkFiles(); err != nil {
		return err
	}
	probe, err := os.CreateTemp(filepath.Dir(db.file), ".errand-probe-")
	if err == nil {
		_, err = probe.Write(make([]byte, 1<<20))
		err = errors.Join(err, probe.Close(), os.Remove(probe.Name()))
	}
	if err != nil {
		return fmt.Errorf("the disk is full or failing; check the data directory: %w", err)
	}
	result, err := scanValue[string](queryRow(db, `PRAGMA quick_check(1)`))
	if err == nil && result != "ok" {
		err = fmt.Errorf("the database is damaged; restore it from a backup: %s", result)
	}
	return explainSQLiteError(err)
}

func (db *sqliteDB) copy(ctx context.Context, to string) error {
	own, err := connectSQLite(db.file)
	if err != nil {
		return err
	}
	defer own.Close()
	if _, err = own.ExecContext(ctx, `VACUUM INTO $1`, to); err != nil {
		return explainSQLiteError(err)
	}
	// The search index keeps the words of a removed run until its parts are merged. A copy must not have them.
	copied, err := connectSQLite(to, "secure_delete(1)", "journal_mode(OFF)")
	if err != nil {
		return err
	}
	_, err = copied.ExecContext(ctx, `INSERT INTO run_terms (run_terms) VALUES ('optimize')`)
	return errors.Join(explainSQLiteError(err), copied.Close())
}

func (db *sqliteDB) size() (size int64) {
	for _, suffix := range fileSuffixes {
		if info, err := os.Stat(db.file + suffix); err == nil {
			size += info.Size()
		}
	}
	return size
}

func (db *sqliteDB) close() error {
	db.writeStatements.close()
	return errors.Join(db.readers.Close(), db.conn.Close(), db.writers.Close())
}

// explainSQLiteError adds the next step to the errors that the owner can fix.
func explainSQLiteError(err error) error {
	cause, ok := errors.AsType[*sqlite.Error](err)
	if !ok {
		return err
	}
	switch cause.Code() & 0xff {
	case sqlite3.SQLITE_FULL:
		return fmt.Errorf("the disk is full; free some space for the data directory: %w", err)
	case sqlite3.SQLITE_IOERR:
		return fmt.Errorf("the disk is full or failing; check the data directory: %w", err)
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		return fmt.Errorf("the file is damaged; restore it from a backup, or move it away to start afresh: %w", err)
	}
	return err
}

// minFileSize is the size of SQLite's smallest page. SQLite would treat a shorter file as a new database.
const minFileSize = 512

// fileSuffixes name the files that hold the data: the database and its write-ahead log.
var fileSuffixes = [2]string{"", "-wal"}

// createIfNew creates an empty database if there is none. The file appears with its first page
// already written, so a shorter file always means that data was lost.
func createIfNew(file string) error {
	info, err := os.Stat(file)
	if err == nil && info.Size() < minFileSize {
		return fmt.Errorf("the file is damaged: it has only %d bytes; restore it from a backup, or move it away to start afresh", info.Size())
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if log, err := os.Stat(file + "-wal"); err == nil && log.Size() > 0 {
		return fmt.Errorf("the file is missing, but its log %s is there; put the file back, or move the log away to start afresh", log.Name())
	}

	// SQLite gives its other files the mode of the database file.
	partial := file + "-new"
	if err := os.WriteFile(partial, nil, 0o600); err != nil {
		return err
	}
	db, err := connectSQLite(partial, "synchronous(OFF)") // Rename syncs it
	if err == nil {
		_, err = db.Exec(fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA journal_mode = WAL`, pageSize))
		err = errors.Join(err, db.Close())
	}
	if err != nil {
		return err
	}
	return durable.Rename(partial, file)
}

// checkFiles fails if the open files are no longer at their paths. SQLite would go on writing to
// them without an error, and the next start would not find those commits.
func (db *sqliteDB) checkFiles() error {
	for i, suffix := range fileSuffixes {
		info, err := os.Stat(db.file + suffix)
		if err != nil || !os.SameFile(info, db.opened[i]) || suffix == "" && info.Size() < minFileSize {
			return fmt.Errorf("%s was removed, replaced or emptied while Errand was running; put it back, or restart Errand", db.file+suffix)
		}
	}
	return nil
}

func (db *sqliteDB) fault() error { return cmp.Or(db.checkFiles(), db.lastFault.fault()) }
