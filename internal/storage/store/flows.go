package store

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
	"time"

	"errand/internal/core/run"
)

// A Program is the text of a flow as it was when it was run or published. It never changes.
type Program struct {
	ID, File, Source string
	// Uses maps each NAME@VERSION that the text names, with 0 for the newest, to a program's id.
	Uses map[string]string
}

// A Version is a published flow.
type Version struct {
	Name      string
	Number    int
	Program   string
	Published time.Time
}

// SaveProgram stores a program, unless it is there.
func (s *Store) SaveProgram(p Program) error {
	return s.write(func(t *tx) error {
		return t.exec(`INSERT INTO programs (id, saved, file, uses, source) VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET saved = excluded.saved`,
			p.ID, micros(time.Now()), p.File, toJSON(p.Uses), p.Source)
	})
}

// Program returns a program that was saved.
func (s *Store) Program(id string) (p Program, err error) {
	err = s.db.row(`SELECT id, file, uses, source FROM programs WHERE id = ?`, id).Scan(&p.ID, &p.File, asJSON(&p.Uses), &p.Source)
	return p, err
}

const versionColumns = `name, version, program, published`

func scanVersion(from scanner) (v Version, err error) {
	err = from.Scan(&v.Name, &v.Number, &v.Program, asTime(&v.Published))
	return v, err
}

// Publish makes a saved program the newest version of a flow, and reports false if it already was.
// No number is used twice, even after RemoveFlow.
func (s *Store) Publish(name, program string) (v Version, fresh bool, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock("flow " + name)
		v, err = getVersion(t, name, 0)
		if fresh = v.Program != program; !fresh || err != nil && !errors.Is(err, run.ErrNotFound) {
			return err
		}
		v = Version{Name: name, Program: program, Published: time.Now()}
		if err := t.row(`SELECT coalesce(max(version), 0) + 1 FROM flows WHERE name = ?`, name).Scan(&v.Number); err != nil {
			return err
		}
		return t.exec(`INSERT INTO flows (`+versionColumns+`, removed) VALUES (?, ?, ?, ?, FALSE)`, name, v.Number, program, micros(v.Published))
	})
	return v, fresh, err
}

// Version returns one version of a flow, or for 0 the newest, or run.ErrNotFound.
func (s *Store) Version(name string, number int) (Version, error) {
	return getVersion(s.db, name, number)
}

func getVersion(from source, name string, number int) (Version, error) {
	v, err := scanVersion(from.row(`SELECT `+versionColumns+` FROM flows
		WHERE name = ? AND CAST(? AS BIGINT) IN (0, version) AND NOT removed ORDER BY version DESC LIMIT 1`, name, number))
	switch {
	case !errors.Is(err, sql.ErrNoRows):
		return v, err
	case number != 0:
		return v, run.Refuse(run.ErrNotFound, "flow %q has no version %d; `errand flow list` shows the newest", name, number)
	}
	return v, notPublished(name)
}

func notPublished(name string) error {
	return run.Refuse(run.ErrNotFound, "no flow %q is published; `errand flow publish FILE` does that, and `errand flow list` shows those that are", name)
}

// Flows lists the newest version of up to limit flows whose names sort after the given one.
func (s *Store) Flows(after string, limit int) ([]Version, error) {
	return list(s.db, scanVersion, `SELECT `+versionColumns+` FROM flows f
		WHERE name > ? AND NOT removed AND version = (SELECT max(version) FROM flows WHERE name = f.name) ORDER BY name LIMIT ?`, after, limit)
}

// Versions lists up to limit of a flow's versions, newest first, below a number unless that is 0.
func (s *Store) Versions(name string, below, limit int) ([]Version, error) {
	return list(s.db, scanVersion, `SELECT `+versionColumns+` FROM flows
		WHERE name = ? AND version < ? AND NOT removed ORDER BY version DESC LIMIT ?`, name, cmp.Or(below, math.MaxInt32), limit)
}

// RemoveFlow withdraws every version of a flow. Its programs stay, for the runs and flows that hold them.
func (s *Store) RemoveFlow(name string) error {
	return s.write(func(t *tx) error {
		removed, err := t.changes(`UPDATE flows SET removed = TRUE WHERE name = ? AND NOT removed`, name)
		if err == nil && !removed {
			return notPublished(name)
		}
		return err
	})
}
