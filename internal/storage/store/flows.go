package store

import (
	"cmp"
	"database/sql"
	"errors"
	"math"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
)

// SaveProgram stores a program. If the program is already stored, only its time is updated.
func (s Flows) SaveProgram(p domain.Program) error {
	return s.exec(`INSERT INTO programs (id, saved, file, uses, source) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO UPDATE SET saved = excluded.saved`,
		p.ID, micros(time.Now()), p.File, toJSON(p.Uses), p.Source)
}

// Program returns a saved program.
func (s Flows) Program(id string) (p domain.Program, err error) {
	err = queryRow(s.db, `SELECT id, file, uses, source FROM programs WHERE id = $1`, id).Scan(&p.ID, &p.File, asJSON(&p.Uses), &p.Source)
	return p, err
}

const versionColumns = `name, version, program, published`

func scanVersion(from scanner) (v domain.FlowVersion, err error) {
	err = from.Scan(&v.Name, &v.Number, &v.Program, asTime(&v.Published))
	return v, err
}

// Publish makes a saved program the newest version of a flow. fresh is false if it already was the newest. A
// version number is never reused, even after Remove.
func (s Flows) Publish(name, program string) (v domain.FlowVersion, fresh bool, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock("flow " + name)
		v, err = getVersion(t, name, 0)
		fresh = v.Program != program
		if !fresh || err != nil && !errors.Is(err, errs.ErrNotFound) {
			return err
		}
		v = domain.FlowVersion{Name: name, Program: program, Published: time.Now()}
		if err := queryRow(t, `SELECT coalesce(max(version), 0) + 1 FROM flows WHERE name = $1`, name).Scan(&v.Number); err != nil {
			return err
		}
		t.exec(`INSERT INTO flows (`+versionColumns+`, removed) VALUES ($1, $2, $3, $4, FALSE)`, name, v.Number, program, micros(v.Published))
		return nil
	})
	return v, fresh, err
}

// Version returns one version of a flow, or errs.ErrNotFound. Number 0 means the newest.
func (s Flows) Version(name string, number int) (domain.FlowVersion, error) {
	return getVersion(s.db, name, number)
}

func getVersion(from querier, name string, number int) (domain.FlowVersion, error) {
	v, err := scanVersion(queryRow(from, `SELECT `+versionColumns+` FROM flows
		WHERE name = $1 AND CAST($2 AS BIGINT) IN (0, version) AND NOT removed ORDER BY version DESC LIMIT 1`, name, number))
	switch {
	case !errors.Is(err, sql.ErrNoRows):
		return v, err
	case number != 0:
		return v, errs.Refuse(errs.ErrNotFound, "flow %q has no version %d", name, number)
	}
	return v, notPublished(name)
}

func notPublished(name string) error {
	return errs.Refuse(errs.ErrNotFound, "no flow %q is published", name)
}

// List lists the newest version of up to limit flows whose names sort after the given one.
func (s Flows) List(after string, limit int) ([]domain.FlowVersion, error) {
	return list(s.db, scanVersion, `SELECT `+versionColumns+` FROM flows f
		WHERE name > $1 AND NOT removed AND version = (SELECT max(version) FROM flows WHERE name = f.name) ORDER BY name LIMIT $2`, after, limit)
}

// Versions lists up to limit of a flow's versions below a number, newest first. 0 means no bound.
func (s Flows) Versions(name string, below, limit int) ([]domain.FlowVersion, error) {
	return list(s.db, scanVersion, `SELECT `+versionColumns+` FROM flows
		WHERE name = $1 AND version < $2 AND NOT removed ORDER BY version DESC LIMIT $3`, name, cmp.Or(below, math.MaxInt32), limit)
}

// Remove unpublishes every version of a flow. Its programs stay, because runs and other flows may use them.
func (s Flows) Remove(name string) error {
	removed, err := s.execAffected(`UPDATE flows SET removed = TRUE WHERE name = $1 AND NOT removed`, name)
	if err == nil && !removed {
		return notPublished(name)
	}
	return err
}
