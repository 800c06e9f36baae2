package store

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"errand/internal/core/run"
)

// A Duty is something that one node at a time does, in a workflow of that node's.
type Duty struct {
	Key string
	// Workflow is empty while there is nothing to do.
	Workflow string
	// Assignee is the id of the node that is to do it, and Home is as SetHome left it.
	Assignee, Home string
}

// An Assign gives a duty its Workflow and its Assignee, within the transaction that stores them.
type Assign func(pgx.Tx, *Duty) error

const (
	dutyColumns = `key, workflow, assignee, home`
	// orphaned holds for a duty whose node is gone, or has not begun it in time.
	orphaned = `workflow <> '' AND (assignee NOT IN (SELECT id FROM nodes) OR NOT held AND changed < now() - interval '3 seconds')`
)

func scanDuty(from scanner) (d Duty, err error) {
	err = from.Scan(&d.Key, &d.Workflow, &d.Assignee, &d.Home)
	return d, err
}

// Summons is a Rider that has a duty assigned, unless it is.
type Summons struct {
	Key    string
	Assign Assign
}

func (s Summons) ride(t *tx, _ string) error {
	t.lock("duty " + s.Key)
	d, err := orZero(scanDuty(t.row(`SELECT `+dutyColumns+` FROM duties WHERE key = ?`, s.Key)))
	if d.Key = s.Key; err != nil || d.Workflow != "" {
		return err
	}
	return t.assign(d, s.Assign)
}

func (t *tx) assign(d Duty, assign Assign) error {
	if err := assign(t.transaction.(*postgresTx).open, &d); err != nil {
		return err
	}
	return t.exec(`INSERT INTO duties (`+dutyColumns+`, held, changed) VALUES (?, ?, ?, ?, FALSE, now()) ON CONFLICT (key)
		DO UPDATE SET workflow = excluded.workflow, assignee = excluded.assignee, held = FALSE, changed = now()`, d.Key, d.Workflow, d.Assignee, d.Home)
}

// Summon stores a Summons by itself.
func (s *Shared) Summon(summons Summons) error {
	return s.write(func(t *tx) error { return summons.ride(t, "") })
}

// Hold makes this node the holder of a duty, unless the workflow is no longer the duty's or a node that
// has not been evicted holds it.
func (s *Shared) Hold(key, workflow string) (held bool, err error) {
	err = s.write(func(t *tx) (err error) {
		t.lock("duty " + key)
		held, err = t.changes(`UPDATE duties SET assignee = ?, held = TRUE, changed = now()
			WHERE key = ? AND workflow = ? AND (NOT held OR assignee NOT IN (SELECT id FROM nodes))`, s.ID, key, workflow)
		return err
	})
	return held, err
}

// SetHome notes the name of the node on which a duty has left something behind.
func (s *Shared) SetHome(key, name string) error {
	return s.pg.do(`UPDATE duties SET home = ? WHERE key = ? AND assignee = ?`, name, key, s.ID)
}

// Pass assigns a duty that this node holds to another.
func (s *Shared) Pass(key string, assign Assign) error {
	return s.write(func(t *tx) error {
		t.lock("duty " + key)
		return t.assign(Duty{Key: key}, assign)
	})
}

// Discharge ends a duty that this node holds, unless the line of that name has an unfinished run. With
// remember, the duty keeps its Home.
func (s *Shared) Discharge(key, line string, remember bool) (discharged bool, err error) {
	change := `DELETE FROM duties`
	if remember {
		change = `UPDATE duties SET workflow = '', assignee = '', held = FALSE, changed = now()`
	}
	err = s.write(func(t *tx) (err error) {
		t.lock("duty " + key)
		discharged, err = t.changes(change+` WHERE key = ? AND NOT EXISTS (SELECT FROM runs WHERE line = ? AND ended = 0)`, key, line)
		return err
	})
	return discharged, err
}

// Orphans lists the duties that no node is doing.
func (s *Shared) Orphans() ([]Duty, error) {
	return list(s.pg, scanDuty, `SELECT `+dutyColumns+` FROM duties WHERE `+orphaned+` ORDER BY key`)
}

// Adopt assigns a duty anew, if it is still an orphan.
func (s *Shared) Adopt(key string, assign Assign) (adopted bool, err error) {
	err = s.write(func(t *tx) error {
		t.lock("duty " + key)
		d, err := orZero(scanDuty(t.row(`SELECT `+dutyColumns+` FROM duties WHERE key = ? AND `+orphaned, key)))
		if adopted = d.Key != ""; !adopted || err != nil {
			return err
		}
		return t.assign(d, assign)
	})
	return adopted, err
}

// PruneDuties forgets the homes of the duties that have had nothing to do for some time.
func (s *Shared) PruneDuties(idle time.Duration) error {
	return s.pg.do(`DELETE FROM duties WHERE workflow = '' AND changed < now() - ?::interval`, idle)
}

// LineOf names the line of a run: its conversation or, if it has none, itself.
func LineOf(r run.Run) string {
	if conversation := conversationColumn(r.Origin); conversation != "" {
		return conversation
	}
	return r.ID
}

// IsConversation reports whether a line is one. A run's id has no slash.
func IsConversation(line string) bool { return strings.Contains(line, "/") }

// Line lists, as Runs does, the unfinished runs of a line in the order of their arrival.
func (s *Shared) Line(line string) ([]run.Run, error) {
	return list(s.pg, scanRun, listedRuns+`line = ? AND ended = 0 ORDER BY arrival`, line)
}

// UnassignedLines lists those with unfinished runs whose duty, named by prefix and line, has no workflow.
// Only an Import leaves any.
func (s *Shared) UnassignedLines(prefix string) ([]string, error) {
	return list(s.pg, scanText, `SELECT DISTINCT line FROM runs WHERE ended = 0
		AND NOT EXISTS (SELECT FROM duties WHERE key = ? || line AND workflow <> '')`, prefix)
}

// CountUnfinished returns how many runs are.
func (s *Shared) CountUnfinished() (int, error) {
	return scanInt(s.pg.row(`SELECT count(*) FROM runs WHERE ended = 0`))
}
