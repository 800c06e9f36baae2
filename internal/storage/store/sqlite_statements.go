package store

import (
	"cmp"
	"context"
	"database/sql"
	"strings"
	"sync"
)

// statements runs SQLite statements, and prepares each once. On the writer's connection it is the transaction.
type statements struct {
	preparer interface {
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	prepared sync.Map
	// failed is the first error from exec in this transaction. All later statements return it without running,
	// because SQLite may have rolled back, and would then commit each of them separately.
	failed error
}

func (s *statements) prepare(query string) (*sql.Stmt, error) {
	if s.failed != nil {
		return nil, s.failed
	}
	if statement, ok := s.prepared.Load(query); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := s.preparer.PrepareContext(context.Background(), query)
	if err == nil {
		s.prepared.Store(query, statement)
	}
	return statement, err
}

func (s *statements) close() {
	for _, statement := range s.prepared.Range {
		statement.(*sql.Stmt).Close()
	}
}

func (s *statements) query(query string, args []any, read func(rowScanner) error) error {
	return s.queryContext(context.Background(), query, args, read)
}

func (s *statements) within(ctx context.Context) querier {
	return querierFunc(func(query string, args []any, read func(rowScanner) error) error {
		return s.queryContext(ctx, query, args, read)
	})
}

func (s *statements) queryContext(ctx context.Context, query string, args []any, read func(rowScanner) error) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	return cmp.Or(read(rows), rows.Err())
}

func (s *statements) exec(query string, args ...any) { _, s.failed = s.execAffected(query, args...) }

func (s *statements) execAffected(query string, args ...any) (bool, error) {
	statement, err := s.prepare(query)
	if err != nil {
		return false, err
	}
	result, err := statement.Exec(args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

func (s *statements) expect(failure error, query string, args ...any) {
	var found bool
	if strings.HasPrefix(query, "SELECT") { // SQLite counts only the rows that a statement changes
		s.failed = s.query(query, args, func(rows rowScanner) error { found = rows.Next(); return nil })
	} else {
		found, s.failed = s.execAffected(query, args...)
	}
	if s.failed == nil && !found {
		s.failed = failure
	}
}

// notify does nothing, because no other process uses the database.
func (*statements) notify([]Change) {}

// lock does nothing, because SQLite allows only one write transaction at a time.
func (*statements) lock(string) {}
