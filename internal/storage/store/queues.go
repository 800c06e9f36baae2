package store

import (
	"errors"
	"strings"
	"time"

	"errand/internal/core/run"
)

// Queues stores which workflow drives each queue of runs. A queue has at most one, and none while it is idle
// or only waits. Workflows are enqueued through DBOS's SQL function, in the transaction that needs them.
type Queues struct{ node *Cluster }

const (
	// WorkflowName is the workflow's name in DBOS.
	WorkflowName = "queue"
	// WorkflowVersion need not change with a release, because the workflow has no steps to replay.
	WorkflowVersion = "2"
	// AnyNode is the DBOS queue that every node listens to.
	AnyNode = "any"
	// OwnPrefix starts the name of each node's own DBOS queue.
	OwnPrefix = "node "
)

// enqueue returns a statement that gives the queues which match a condition a new workflow. It goes to the
// queue's home if that node is serving, and else to the DBOS queue $1.
func enqueue(condition string) string {
	return `WITH woken AS (UPDATE queues SET workflow = gen_random_uuid(), target = ` + homeOr(`$1`) + `, ` + condition + ` RETURNING *)
		SELECT errand_dbos.enqueue_workflow('` + WorkflowName + `', target, ARRAY[to_json(key)], workflow_id => workflow, app_version => '` + WorkflowVersion + `') FROM woken`
}

func homeOr(target string) string {
	return `coalesce((SELECT '` + OwnPrefix + `' || name FROM nodes WHERE serving AND name = home), ` + target + `)`
}

// WakeQueue is a TxOp that makes a node read a queue again. It does not wait for an absent node and, if it is
// urgent, not for a free worker.
type WakeQueue struct {
	Key, Target string
	Urgent      bool
}

func (op WakeQueue) apply(t *tx, _ string) error {
	t.exec(`INSERT INTO queues (key) VALUES ($1) ON CONFLICT (key) DO UPDATE SET version = queues.version + 1`, op.Key)
	t.exec(enqueue(`parked = FALSE WHERE key = $2 AND node = '' AND (workflow = '' OR parked OR $3)`), op.Target, op.Key, op.Urgent)
	t.announce(QueueWoken, op.Key)
	return nil
}

// ErrQueueChanged means that a queue was woken after its node last read it.
var ErrQueueChanged = errors.New("the queue has changed")

// QueueUnchanged is a TxOp that fails with ErrQueueChanged unless a queue still has a version.
type QueueUnchanged struct {
	Key     string
	Version int64
}

func (op QueueUnchanged) apply(t *tx, _ string) error {
	t.expect(ErrQueueChanged, `SELECT FROM queues WHERE key = $1 AND version = $2`, op.Key, op.Version)
	return nil
}

// Start makes this node the holder and the home of a queue. It returns the DBOS queue that the workflow came
// from, or "" if the workflow has been replaced or has a holder.
func (s Queues) Start(key, workflow, name string) (target string, err error) {
	return writeValue(s.node.conn, func(t *tx) (string, error) {
		return orZero(scanValue[string](queryRow(t, `UPDATE queues SET node = $3, home = $4, wake = NULL, parked = FALSE
			WHERE key = $1 AND workflow = $2 AND node = '' RETURNING target`, key, workflow, s.node.ID, name)))
	})
}

// Version returns how often a queue has been woken.
func (s Queues) Version(key string) (int64, error) {
	return scanValue[int64](queryRow(s.node.pg, `SELECT version FROM queues WHERE key = $1`, key))
}

// Runs lists summaries of a queue's unfinished runs: those that have started, and then in order of arrival.
func (s Queues) Runs(key string) ([]run.Run, error) {
	return list(s.node.pg, scanRun, selectRunSummaries+`line = $1 AND ended = 0 ORDER BY started = 0, arrival`, key)
}

// A QueueRelease says what a queue needs next, when its workflow ends.
type QueueRelease struct {
	QueueUnchanged
	// Wake, if set, is when the queue needs a node again. Stays means that this node should be the one.
	Wake  time.Time
	Stays bool
	// Target, if set, gets a new workflow at once. Parked means that no node listens to it yet.
	Target string
	Parked bool
}

// Release gives up a queue, or returns ErrQueueChanged.
func (s Queues) Release(r QueueRelease) error {
	return s.node.write(func(t *tx) error {
		t.expect(ErrQueueChanged, `UPDATE queues SET workflow = '', node = '', home = CASE WHEN $3 THEN home ELSE '' END,
			wake = nullif($4::bigint, 0), changed = now() WHERE key = $1 AND version = $2`, r.Key, r.Version, r.Stays, micros(r.Wake))
		if r.Target != "" {
			t.exec(enqueue(`parked = $3 WHERE key = $2`), r.Target, r.Key, r.Parked)
		}
		return nil
	})
}

// WakeDue gives a new workflow to each queue whose time has come, whose node is gone although Reassign has been
// called, or whose workflow waits in a DBOS queue that is not served. A parked one waits while its DBOS queue is known.
func (s Queues) WakeDue(served, known []string) error {
	return s.node.pg.exec(enqueue(`node = '', parked = FALSE, wake = NULL WHERE node NOT IN (SELECT id FROM nodes) AND (wake <= $2 OR
		workflow <> '' AND (node <> '' OR target <> ALL (CASE WHEN parked THEN $4::text[] ELSE $3::text[] END)))`), AnyNode, micros(time.Now()), served, known)
}

// Reassign frees the queues of the workflows that no node holds, and returns those workflows by the DBOS queue to
// resume them in. One that has been replaced only needs to end, on any node.
func (s Queues) Reassign(workflows []string) (map[string][]string, error) {
	found, err := list(s.node.pg, scanPair, `WITH freed AS (
			UPDATE queues SET node = '', target = `+homeOr(`CASE WHEN starts_with(target, $2) THEN $3 ELSE target END`)+`
			WHERE workflow = ANY ($1) AND workflow <> '' AND node NOT IN (SELECT id FROM nodes) RETURNING workflow, target)
		SELECT workflow, target FROM freed UNION ALL
		SELECT w, $3 FROM unnest($1) w WHERE w NOT IN (SELECT workflow FROM queues WHERE workflow <> '')`, workflows, OwnPrefix, AnyNode)
	byTarget := map[string][]string{}
	for _, pair := range found {
		byTarget[pair[1]] = append(byTarget[pair[1]], pair[0])
	}
	return byTarget, err
}

func scanPair(from scanner) (pair [2]string, err error) {
	err = from.Scan(&pair[0], &pair[1])
	return pair, err
}

// Prune removes the rows that no longer matter. An idle conversation remembers its home for 90 days.
func (s Queues) Prune() error {
	return errors.Join(
		s.node.pg.exec(`DELETE FROM queues WHERE workflow = '' AND wake IS NULL AND (home = '' OR changed < now() - interval '90 days')`),
		s.node.pg.exec(`DELETE FROM commands WHERE result <> '' AND id < $1`, firstID(time.Now().Add(-time.Hour))),
		s.node.pg.exec(`DELETE FROM previews WHERE run NOT IN (SELECT id FROM runs WHERE ended = 0)`))
}

// CountUnfinished returns the number of unfinished runs.
func (s Queues) CountUnfinished() (int64, error) {
	return scanValue[int64](queryRow(s.node.pg, `SELECT count(*) FROM runs WHERE ended = 0`))
}

// AddCommand stores a command for the holder of a queue.
func (s Queues) AddCommand(id, key string, body any) error {
	return s.node.write(func(t *tx) error {
		t.exec(`INSERT INTO commands (id, queue, body) VALUES ($1, $2, $3)`, id, key, toJSON(body))
		return WakeQueue{key, AnyNode, true}.apply(t, "")
	})
}

// Commands lists the ids and the bodies of a queue's commands that have no result, oldest first.
func (s Queues) Commands(key string) ([][2]string, error) {
	return list(s.node.pg, scanPair, `SELECT id, body FROM commands WHERE queue = $1 AND result = '' ORDER BY id`, key)
}

// CommandResult is a TxOp that ends a command, and wakes those who watch its id.
type CommandResult struct {
	ID     string
	Result any
}

func (op CommandResult) apply(t *tx, _ string) error {
	t.exec(`UPDATE commands SET result = $2 WHERE id = $1`, op.ID, toJSON(op.Result))
	t.announce(Watched, op.ID)
	return nil
}

// ReadResult decodes a command's result, or returns sql.ErrNoRows if it has none yet.
func (s Queues) ReadResult(id string, into any) error {
	return queryRow(s.node.pg, `SELECT result FROM commands WHERE id = $1 AND result <> ''`, id).Scan(asJSON(into))
}

// IsConversation reports whether a queue belongs to a conversation. A run's id never contains a slash.
func IsConversation(queue string) bool { return strings.Contains(queue, "/") }
