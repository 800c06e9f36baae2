package store

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"errand/internal/core/errs"
)

// A database is SQLite or PostgreSQL. Queries are written once, in the SQL that both understand, with parameters
// such as $1 or @name. Its querier methods read committed data.
type database interface {
	querier
	// within returns a querier whose queries end with ctx.
	within(ctx context.Context) querier
	// snapshot lets read make several queries that see the same data. After a lost connection it calls read again.
	snapshot(ctx context.Context, read func(querier) error) error
	// writeAside commits background work on a connection of its own, or through the writer if only that can write.
	writeAside(ctx context.Context, w *writer, apply func(*tx) error) error
	// terms returns the SQL for the search index.
	terms() termsDialect
	// copy writes a consistent snapshot to a new file.
	copy(ctx context.Context, to string) error
	// transact commits all that apply does, or nothing. Calls must not overlap. After a rollback it may retry.
	transact(apply func(transaction) error) error
	// fault returns the reason why writes fail at the moment, or nil.
	fault() error
	check() error
	size() int64
	close() error
}

// A querier runs queries. No read transaction outlives a call.
type querier interface {
	// query passes the result to read. After a lost connection it calls read again, with all the rows.
	query(query string, args []any, read func(rowScanner) error) error
}

type transaction interface {
	querier
	// exec runs a statement. If it fails, the transaction's next query or its commit returns the error.
	exec(query string, args ...any)
	// expect is like exec, and fails the transaction with failure unless the statement changes or selects a row.
	expect(failure error, query string, args ...any)
	// notify tells the other processes that use the database of the transaction's changes.
	notify([]Change)
	// execAffected runs a statement, and reports whether it changed any row.
	execAffected(query string, args ...any) (bool, error)
	// lock takes a named lock until the transaction ends. Call it before a read on which a write depends.
	lock(name string)
}

// A tx is the writer's current transaction.
type tx struct {
	transaction
	changes []Change
	// storesIdle is for a cluster, where a message may arrive while no node holds its bot. It is then stored as
	// idle until its first attempt. That costs a commit, but the next holder need not label it as a possible repeat.
	storesIdle bool
	// node is the id of this node. It is empty on one machine.
	node string
}

// querierFunc adapts a function to querier.
type querierFunc func(query string, args []any, read func(rowScanner) error) error

func (f querierFunc) query(query string, args []any, read func(rowScanner) error) error {
	return f(query, args, read)
}

type scanner interface{ Scan(into ...any) error }

// A rowScanner iterates over the rows of a result.
type rowScanner interface {
	scanner
	Next() bool
}

// scanFunc adapts a function to scanner.
type scanFunc func(into ...any) error

func (f scanFunc) Scan(into ...any) error { return f(into...) }

// queryRow returns a scanner that runs a query and reads its first row, or returns sql.ErrNoRows.
func queryRow(from querier, query string, args ...any) scanFunc {
	return func(into ...any) error {
		var found bool
		err := from.query(query, args, func(rows rowScanner) error {
			if found = rows.Next(); found {
				return rows.Scan(into...)
			}
			return nil
		})
		if err == nil && !found {
			return sql.ErrNoRows
		}
		return err
	}
}

// list runs a query, and scans each row into a value.
func list[T any](from querier, scan func(scanner) (T, error), query string, args ...any) (all []T, err error) {
	err = from.query(query, args, func(rows rowScanner) error {
		all = nil
		for rows.Next() {
			value, err := scan(rows)
			if err != nil {
				return err
			}
			all = append(all, value)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// lastFault stores the error that a database's fault method returns.
type lastFault struct{ latest atomic.Pointer[error] }

func (f *lastFault) fault() error {
	if err := f.latest.Load(); err != nil {
		return *err
	}
	return nil
}

// scanValue scans a row that has one column.
func scanValue[T any](r scanner) (value T, err error) {
	err = r.Scan(&value)
	return value, err
}

// orZero returns the zero value and no error if the row is missing.
func orZero[T any](value T, err error) (T, error) {
	if errors.Is(err, sql.ErrNoRows) {
		return *new(T), nil
	}
	return value, err
}

// notFound turns a missing row into a refusal of the given kind.
func notFound(err, kind error, format string, args ...any) error {
	if errors.Is(err, sql.ErrNoRows) {
		return errs.Refuse(kind, format, args...)
	}
	return err
}

func scanJSON[T any](r scanner) (value T, err error) {
	err = r.Scan(asJSON(&value))
	return value, err
}

// toJSON marshals one of Errand's own types, which cannot fail.
func toJSON(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// columnFunc adapts a function to sql.Scanner.
type columnFunc[T any] func(T) error

func (set columnFunc[T]) Scan(value any) error {
	typed, ok := value.(T)
	if !ok {
		return fmt.Errorf("a column holds %T, not %T", value, typed)
	}
	return set(typed)
}

func asJSON(into any) columnFunc[string] {
	return func(text string) error { return json.Unmarshal([]byte(text), into) }
}

func asRaw(into *json.RawMessage) columnFunc[string] {
	return func(text string) error {
		if text != "" {
			*into = json.RawMessage(text)
		}
		return nil
	}
}

func asTime(into *time.Time) columnFunc[int64] {
	return func(micros int64) error {
		if micros != 0 {
			*into = time.UnixMicro(micros)
		}
		return nil
	}
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}
