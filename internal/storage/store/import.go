package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"

	"github.com/jackc/pgx/v5"
)

// Import copies an SQLite database, its token and its files into an unused PostgreSQL database. files maps
// folders to paths. Import reads everything back and compares it before it commits. It returns the number of
// rows in each table.
func Import(ctx context.Context, from *DB, url, token string, files map[string]string) (counts map[string]int64, err error) {
	db, err := openPostgres(url, "import", 0)
	if err != nil {
		return nil, err
	}
	defer db.close()
	local := from.db
	// The search index and the usage totals are left out. The first node builds them again.
	tables, err := list(local, scanValue[string], `SELECT name FROM sqlite_schema WHERE type = 'table'
		AND name NOT IN ('migrations', 'usage_totals') AND name NOT LIKE 'sqlite%' AND name NOT LIKE 'run_terms%' ORDER BY name`)
	if err != nil {
		return nil, err
	}
	counts = map[string]int64{"files": int64(len(files))}
	return counts, pgx.BeginFunc(ctx, db.pool, func(open pgx.Tx) (err error) {
		t := &postgresTx{ctx: ctx, conn: open.Conn()}
		if err := checkUnused(t, tables); err != nil {
			return err
		}
		for _, table := range tables {
			if counts[table], err = importTable(t, local, table); err != nil {
				return fmt.Errorf("copy the table %s: %w", table, err)
			}
		}
		for folder, path := range files {
			if err := importFile(t, folder, path); err != nil {
				return fmt.Errorf("copy the file %s: %w", path, err)
			}
		}
		t.exec(`INSERT INTO queues (key, wake) SELECT DISTINCT line, 1 FROM runs WHERE ended = 0`)
		_, err = t.execAffected(`INSERT INTO settings (name, value) VALUES ('token', $1) ON CONFLICT (name) DO UPDATE SET value = excluded.value`, token)
		return err
	})
}

// checkUnused fails if the database has a live node or any data. It keeps nodes from joining until t ends.
func checkUnused(t *postgresTx, tables []string) error {
	t.queue(`LOCK TABLE nodes`)
	if busy, err := t.execAffected(`SELECT FROM nodes WHERE expires > now()`); err != nil {
		return err
	} else if busy {
		return errs.Refuse(errs.ErrConflict, "a node is using the PostgreSQL database; stop it first")
	}
	for _, table := range tables {
		if used, err := t.execAffected(`SELECT FROM ` + table + ` LIMIT 1`); err != nil {
			return err
		} else if used {
			return errs.Refuse(errs.ErrConflict, "the PostgreSQL database already has Errand's %s, so nothing was copied; name an empty one", table)
		}
	}
	return nil
}

func importTable(t *postgresTx, local database, table string) (count int64, err error) {
	columns, err := list(local, scanValue[string], `SELECT name FROM pragma_table_info($1) WHERE name <> 'is_indexed' ORDER BY cid`, table)
	if err != nil {
		return 0, err
	}
	boolColumns, err := list(local, scanValue[string], `SELECT name FROM pragma_table_info($1) WHERE type = 'BOOLEAN'`, table)
	if err != nil {
		return 0, err
	}
	key, err := list(local, scanValue[string], `SELECT name FROM pragma_table_info($1) WHERE pk > 0 ORDER BY pk`, table)
	if err != nil {
		return 0, err
	}
	query := `SELECT ` + strings.Join(columns, ", ") + ` FROM ` + table + ` ORDER BY ` + strings.Join(key, ", ")
	var sent, stored digest
	err = local.within(t.ctx).query(query, nil, func(rows rowScanner) (err error) {
		count, err = t.conn.CopyFrom(t.ctx, pgx.Identifier{table}, columns, pgx.CopyFromFunc(func() ([]any, error) {
			if !rows.Next() {
				return nil, nil // query returns any error
			}
			row, err := scanAny(rows, columns, boolColumns)
			sent.add(row)
			return convertText(row, escapeUnstorableBytes), err
		}))
		return err
	})
	if err != nil {
		return 0, err
	}
	readBack, _ := t.conn.Query(t.ctx, query) // addAll returns the error
	if err = stored.addAll(readBack); err == nil && stored != sent {
		err = errors.New("what PostgreSQL gives back differs from what it was given, so nothing was copied")
	}
	return count, err
}

// scanAny reads a row of any table. It converts the columns in boolColumns, which SQLite stores as numbers.
func scanAny(rows scanner, columns, boolColumns []string) ([]any, error) {
	row, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		into[i] = &row[i]
	}
	err := rows.Scan(into...)
	for i, name := range columns {
		if number, ok := row[i].(int64); ok && slices.Contains(boolColumns, name) {
			row[i] = number != 0
		}
	}
	return row, err
}

// A digest is an order-independent hash of a set of distinct rows.
type digest [sha256.Size]byte

func (d *digest) add(row []any) {
	sum := sha256.New()
	for _, value := range row {
		text := fmt.Sprint(value)
		fmt.Fprintf(sum, "%T %d %s", value, len(text), text)
	}
	for i, b := range sum.Sum(nil) {
		d[i] ^= b
	}
}

func (d *digest) addAll(rows pgx.Rows) error {
	defer rows.Close()
	for rows.Next() {
		row, err := rows.Values()
		if err != nil {
			return err
		}
		d.add(convertText(row, unescape))
	}
	return rows.Err()
}

func importFile(t *postgresTx, folder, path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	t.queue(putFile, folder, filepath.Base(path), micros(time.Now()), content)
	sum := sha256.Sum256(content)
	same, err := t.execAffected(`SELECT FROM files WHERE folder = $1 AND sha256(content) = $2`, folder, sum[:])
	if err == nil && !same {
		err = errors.New("PostgreSQL has other content for it, so nothing was copied")
	}
	return err
}

// checkImported fails if SQLite has runs and PostgreSQL has none. Otherwise an installation that switches to
// PostgreSQL would seem to have lost its history.
func (s *Cluster) checkImported(dir string) error {
	const anyRun = `SELECT count(*) FROM (SELECT 1 FROM runs LIMIT 1) one`
	file := filepath.Join(dir, FileName)
	if _, err := os.Stat(file); err != nil {
		return nil //nolint:nilerr // there is nothing to import
	}
	if shared, err := scanValue[int](queryRow(s.pg, anyRun)); err != nil || shared > 0 {
		return err
	}
	local, err := connectSQLite(file, "query_only(1)")
	if err != nil {
		return err
	}
	defer local.Close()
	if runs, _ := scanValue[int](local.QueryRow(anyRun)); runs > 0 {
		return fmt.Errorf("PostgreSQL has no runs, and %s has; copy them with `errand migrate`, or move that file away to start afresh", file)
	}
	return nil
}
