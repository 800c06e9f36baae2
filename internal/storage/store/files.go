package store

import (
	"database/sql"
	"errors"
	"io/fs"
	"time"
)

// Files stores the files that all nodes share.
type Files struct{ pg *postgresDB }

// Put stores a file for all nodes. If its folder already has one, only the time is updated.
func (s Files) Put(folder, name string, content []byte) error {
	return s.pg.exec(putFile, folder, name, micros(time.Now()), content)
}

const putFile = `INSERT INTO files (folder, name, saved, content) VALUES ($1, $2, $3, $4) ON CONFLICT (folder) DO UPDATE SET saved = excluded.saved`

// Get returns the file in a folder, or fs.ErrNotExist.
func (s Files) Get(folder string) (name string, content []byte, err error) {
	if err = queryRow(s.pg, `SELECT name, content FROM files WHERE folder = $1`, folder).Scan(&name, &content); errors.Is(err, sql.ErrNoRows) {
		err = fs.ErrNotExist
	}
	return name, content, err
}

// Prune removes the files that were stored before the given time, except those in the folders to keep.
func (s Files) Prune(before time.Time, keep []string) error {
	return s.pg.exec(`DELETE FROM files WHERE saved < $1 AND folder <> ALL ($2)`, micros(before), append([]string{}, keep...))
}

// Size returns the total size of the files, in bytes.
func (s Files) Size() (int64, error) {
	return scanValue[int64](queryRow(s.pg, `SELECT coalesce(sum(octet_length(content)), 0)::bigint FROM files`))
}
