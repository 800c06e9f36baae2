package store

import (
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"errand/internal/core/run"
)

// An Assignment is work that one node at a time does, in a workflow on that node.
type Assignment struct {
	Key string
	// Workflow is empty while there is nothing to do.
	Workflow string
	// Assignee is the id of the node that must do the work. Home is the node name that SetHome stored.
	Assignee, Home string
}

// An AssignFunc sets the Workflow and Assignee of an assignment, inside the transaction that stores them.
type AssignFunc func(pgx.Tx, *Assignment) error

// Assignments stores which node does which work. In SQL, an assignment is a "duty" and a queue is a "line".
type Assignments struct{ node *Cluster }

const (
	assignmentColumns = `key, workflow, assignee, home`
	// isOrphan matches an assignment whose node is gone or has not started it in time.
	isOrphan = `workflow <> '' AND (assignee NOT IN (SELECT id FROM nodes) OR NOT held AND changed < now() - interval '3 seconds')`
)

func scanAssignment(from scanner) (a Assignment, err error) {
	err = from.Scan(&a.Key, &a.Workflow, &a.Assignee, &a.Home)
	return a, err
}

// EnsureAssignment is a TxOp that assigns the work with the given key, unless it is already assigned.
type EnsureAssignment struct {
	Key    string
	Assign AssignFunc
}

func (op EnsureAssignment) apply(t *tx, _ string) error {
	t.lock("duty " + op.Key)
	a, err := orZero(scanAssignment(queryRow(t, `SELECT `+assignmentColumns+` FROM duties WHERE key = ?`, op.Key)))
	if err != nil || a.Workflow != "" {
		return err
	}
	a.Key = op.Key
	return t.assign(a, op.Assign)
}

func (t *tx) assign(a Assignment, assign AssignFunc) error {
	if err := assign(t.transaction.(*postgresTx).tx, &a); err != nil {
		return err
	}
	t.exec(`INSERT INTO duties (`+assignmentColumns+`, held, changed) VALUES (?, ?, ?, ?, FALSE, now()) ON CONFLICT (key)
		DO UPDATE SET workflow = excluded.workflow, assignee = excluded.assignee, held = FALSE, changed = now()`, a.Key, a.Workflow, a.Assignee, a.Home)
	return nil
}

// Ensure commits an EnsureAssignment in its own transaction.
func (s Assignments) Ensure(op EnsureAssignment) error {
	return s.node.write(func(t *tx) error { return op.apply(t, "") })
}

// Acquire makes this node the holder of an assignment. It returns false if the assignment has a different
// workflow, or if a node that has not been evicted holds it.
func (s Assignments) Acquire(key, workflow string) (held bool, err error) {
	return writeValue(s.node.conn, func(t *tx) (bool, error) {
		t.lock("duty " + key)
		return t.execAffected(`UPDATE duties SET assignee = ?, held = TRUE, changed = now()
			WHERE key = ? AND workflow = ? AND (NOT held OR assignee NOT IN (SELECT id FROM nodes))`, s.node.ID, key, workflow)
	})
}

// SetHome records the name of the node that has an assignment's local state, such as agent sessions.
func (s Assignments) SetHome(key, name string) error {
	return s.node.pg.exec(`UPDATE duties SET home = ? WHERE key = ? AND assignee = ?`, name, key, s.node.ID)
}

// Transfer moves an assignment from this node to another node.
func (s Assignments) Transfer(key string, assign AssignFunc) error {
	return s.node.write(func(t *tx) error {
		t.lock("duty " + key)
		return t.assign(Assignment{Key: key}, assign)
	})
}

// Release ends an assignment that this node holds, unless the named queue has an unfinished run. If keepHome
// is set, the assignment's Home stays stored.
func (s Assignments) Release(key, queue string, keepHome bool) (released bool, err error) {
	statement := `DELETE FROM duties`
	if keepHome {
		statement = `UPDATE duties SET workflow = '', assignee = '', held = FALSE, changed = now()`
	}
	return writeValue(s.node.conn, func(t *tx) (bool, error) {
		t.lock("duty " + key)
		return t.execAffected(statement+` WHERE key = ? AND NOT EXISTS (SELECT FROM runs WHERE line = ? AND ended = 0)`, key, queue)
	})
}

// Orphans lists the assignments that no node is working on.
func (s Assignments) Orphans() ([]Assignment, error) {
	return list(s.node.pg, scanAssignment, `SELECT `+assignmentColumns+` FROM duties WHERE `+isOrphan+` ORDER BY key`)
}

// Adopt reassigns an assignment if it is still an orphan.
func (s Assignments) Adopt(key string, assign AssignFunc) (adopted bool, err error) {
	return writeValue(s.node.conn, func(t *tx) (bool, error) {
		t.lock("duty " + key)
		a, err := orZero(scanAssignment(queryRow(t, `SELECT `+assignmentColumns+` FROM duties WHERE key = ? AND `+isOrphan, key)))
		if err != nil || a.Key == "" {
			return false, err
		}
		return true, t.assign(a, assign)
	})
}

// Prune forgets the homes of the assignments that have been idle for the given time.
func (s Assignments) Prune(idle time.Duration) error {
	return s.node.pg.exec(`DELETE FROM duties WHERE workflow = '' AND changed < now() - ?::interval`, idle)
}

// QueueOf returns the name of a run's queue: its conversation, or its id if it has no conversation.
func QueueOf(r run.Run) string {
	if conversation := conversationColumn(r.Origin); conversation != "" {
		return conversation
	}
	return r.ID
}

// IsConversation reports whether a queue belongs to a conversation. A run's id never contains a slash.
func IsConversation(queue string) bool { return strings.Contains(queue, "/") }

// Queue lists summaries of the unfinished runs in a queue, in arrival order.
func (s Assignments) Queue(queue string) ([]run.Run, error) {
	return list(s.node.pg, scanRun, selectRunSummaries+`line = ? AND ended = 0 ORDER BY arrival`, queue)
}

// UnassignedQueues lists the queues that have unfinished runs but no workflow. An assignment's key is prefix
// plus the queue's name. Only Import creates such queues.
func (s Assignments) UnassignedQueues(prefix string) ([]string, error) {
	return list(s.node.pg, scanValue[string], `SELECT DISTINCT line FROM runs WHERE ended = 0
		AND NOT EXISTS (SELECT FROM duties WHERE key = ? || line AND workflow <> '')`, prefix)
}

// CountUnfinished returns the number of unfinished runs.
func (s Assignments) CountUnfinished() (int, error) {
	return scanValue[int](queryRow(s.node.pg, `SELECT count(*) FROM runs WHERE ended = 0`))
}
