package store

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"errand/internal/core/run"
)

// A Assignment is something that one node at a time does, in a workflow of that node's.
type Assignment struct {
	Key string
	// Workflow is empty while there is nothing to do.
	Workflow string
	// Assignee is the id of the node that is to do it, and Home is as SetHome left it.
	Assignee, Home string
}

// An Assign gives a duty its Workflow and its Assignee, within the transaction that stores them.
type Assign func(pgx.Tx, *Assignment) error

// Assignments stores which node does which work.
type Assignments struct{ node *Cluster }

const (
	dutyColumns = `key, workflow, assignee, home`
	// orphaned holds for a duty whose node is gone, or has not begun it in time.
	orphaned = `workflow <> '' AND (assignee NOT IN (SELECT id FROM nodes) OR NOT held AND changed < now() - interval '3 seconds')`
)

func scanDuty(from scanner) (d Assignment, err error) {
	err = from.Scan(&d.Key, &d.Workflow, &d.Assignee, &d.Home)
	return d, err
}

// EnsureAssignment is a Rider that has a duty assigned, unless it is.
type EnsureAssignment struct {
	Key    string
	Assign Assign
}

func (s EnsureAssignment) apply(t *tx, _ string) error {
	t.lock("duty " + s.Key)
	d, err := orZero(scanDuty(t.row(`SELECT `+dutyColumns+` FROM duties WHERE key = ?`, s.Key)))
	if d.Key = s.Key; err != nil || d.Workflow != "" {
		return err
	}
	return t.assign(d, s.Assign)
}

func (t *tx) assign(d Assignment, assign Assign) error {
	if err := assign(t.transaction.(*postgresTx).open, &d); err != nil {
		return err
	}
	return t.exec(`INSERT INTO duties (`+dutyColumns+`, held, changed) VALUES (?, ?, ?, ?, FALSE, now()) ON CONFLICT (key)
		DO UPDATE SET workflow = excluded.workflow, assignee = excluded.assignee, held = FALSE, changed = now()`, d.Key, d.Workflow, d.Assignee, d.Home)
}

// Ensure stores a Summons by itself.
func (s Assignments) Ensure(summons EnsureAssignment) error {
	return s.node.write(func(t *tx) error { return summons.apply(t, "") })
}

// Acquire makes this node the holder of a duty, unless the workflow is no longer the duty's or a node that
// has not been evicted holds it.
func (s Assignments) Acquire(key, workflow string) (held bool, err error) {
	err = s.node.write(func(t *tx) (err error) {
		t.lock("duty " + key)
		held, err = t.changes(`UPDATE duties SET assignee = ?, held = TRUE, changed = now()
			WHERE key = ? AND workflow = ? AND (NOT held OR assignee NOT IN (SELECT id FROM nodes))`, s.node.ID, key, workflow)
		return err
	})
	return held, err
}

// SetHome notes the name of the node on which a duty has left something behind.
func (s Assignments) SetHome(key, name string) error {
	return s.node.pg.do(`UPDATE duties SET home = ? WHERE key = ? AND assignee = ?`, name, key, s.node.ID)
}

// Transfer assigns a duty that this node holds to another.
func (s Assignments) Transfer(key string, assign Assign) error {
	return s.node.write(func(t *tx) error {
		t.lock("duty " + key)
		return t.assign(Assignment{Key: key}, assign)
	})
}

// Release ends a duty that this node holds, unless the line of that name has an unfinished run. With
// remember, the duty keeps its Home.
func (s Assignments) Release(key, line string, remember bool) (discharged bool, err error) {
	change := `DELETE FROM duties`
	if remember {
		change = `UPDATE duties SET workflow = '', assignee = '', held = FALSE, changed = now()`
	}
	err = s.node.write(func(t *tx) (err error) {
		t.lock("duty " + key)
		discharged, err = t.changes(change+` WHERE key = ? AND NOT EXISTS (SELECT FROM runs WHERE line = ? AND ended = 0)`, key, line)
		return err
	})
	return discharged, err
}

// Orphans lists the duties that no node is doing.
func (s Assignments) Orphans() ([]Assignment, error) {
	return list(s.node.pg, scanDuty, `SELECT `+dutyColumns+` FROM duties WHERE `+orphaned+` ORDER BY key`)
}

// Adopt assigns a duty anew, if it is still an orphan.
func (s Assignments) Adopt(key string, assign Assign) (adopted bool, err error) {
	err = s.node.write(func(t *tx) error {
		t.lock("duty " + key)
		d, err := orZero(scanDuty(t.row(`SELECT `+dutyColumns+` FROM duties WHERE key = ? AND `+orphaned, key)))
		if adopted = d.Key != ""; !adopted || err != nil {
			return err
		}
		return t.assign(d, assign)
	})
	return adopted, err
}

// Prune forgets the homes of the duties that have had nothing to do for some time.
func (s Assignments) Prune(idle time.Duration) error {
	return s.node.pg.do(`DELETE FROM duties WHERE workflow = '' AND changed < now() - ?::interval`, idle)
}

// QueueOf names the line of a run: its conversation or, if it has none, itself.
func QueueOf(r run.Run) string {
	if conversation := conversationColumn(r.Origin); conversation != "" {
		return conversation
	}
	return r.ID
}

// IsConversation reports whether a line is one. A run's id has no slash.
func IsConversation(line string) bool { return strings.Contains(line, "/") }

// Queue lists, as Runs does, the unfinished runs of a line in the order of their arrival.
func (s Assignments) Queue(line string) ([]run.Run, error) {
	return list(s.node.pg, scanRun, listedRuns+`line = ? AND ended = 0 ORDER BY arrival`, line)
}

// UnassignedQueues lists those with unfinished runs whose duty, named by prefix and line, has no workflow.
// Only an Import leaves any.
func (s Assignments) UnassignedQueues(prefix string) ([]string, error) {
	return list(s.node.pg, scanText, `SELECT DISTINCT line FROM runs WHERE ended = 0
		AND NOT EXISTS (SELECT FROM duties WHERE key = ? || line AND workflow <> '')`, prefix)
}

// CountUnfinished returns how many runs are.
func (s Assignments) CountUnfinished() (int, error) {
	return scanInt(s.node.pg.row(`SELECT count(*) FROM runs WHERE ended = 0`))
}
