package store

import (
	"context"
	"database/sql"
	"sync"
)

// statements runs SQLite statements, and prepares each only once. On the writer's connection it implements
// transaction.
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

func (s *statements) queryRow(query string, args ...any) scanner {
	statement, err := s.prepare(query)
	if err != nil {
		return failedRow{err}
	}
	return statement.QueryRow(args...)
}

func (s *statements) queryEach(query string, args []any, visit func(scanner) error) error {
	statement, err := s.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.Query(args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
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
