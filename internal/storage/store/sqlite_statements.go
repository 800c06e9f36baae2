package store

import (
	"cmp"
	"context"
	"database/sql"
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

func (s *statements) query(query string, args []any, read func(rowScanner) error) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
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

// lock does nothing, because SQLite allows only one write transaction at a time.
func (*statements) lock(string) {}
