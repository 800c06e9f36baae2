package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

const (
	queueRole = "line"
	// idleHoldTime is how long a node keeps an idle conversation, so that its next run starts sooner.
	idleHoldTime = time.Minute
	// countCacheTime is how long the count of unfinished runs is cached.
	countCacheTime = 5 * time.Second
)

// Queues ensures that one node executes each queue of runs. It implements runner.Cluster.
type Queues struct {
	// Runner is this node's runner. It must be set before the node starts.
	Runner *runner.Runner

	node     *Node
	releases topic[string]
	held     atomic.Int64
	// allAssigned means that every imported queue has been given an assignment.
	allAssigned bool

	mu         sync.Mutex
	unfinished int
	counted    time.Time
}

// NewQueues registers the queue role on a node.
func NewQueues(n *Node) *Queues {
	q := &Queues{node: n}
	q.releases = newTopic(n.bus, "release", func(conversation string) { q.Runner.ReleaseLocal(conversation) })
	n.assignments.roles[queueRole] = q
	n.members.addReporter(func(s *Status) { s.Queues = int(q.held.Load()) })
	return q
}

func hasAgent(agent string) func(Peer) bool {
	return func(p Peer) bool { return agent == "" || slices.Contains(p.Agents, agent) }
}

// Submit implements runner.Cluster.
func (q *Queues) Submit(key string, change run.Change, agent string, txOps []store.TxOp) (id string, err error) {
	n, assignment := q.node, assignmentKey(queueRole, store.QueueOf(change.Run))
	if !n.serving && len(n.Peers()) == 0 {
		return "", errNoNodes
	}
	id, err = n.Store.Runs.Create(key, change, append(slices.Clip(txOps), store.EnsureAssignment{Key: assignment, Assign: n.assignTo(hasAgent(agent))})...)
	if err == nil {
		n.assignments.notifications.publish(assignment)
	}
	return id, err
}

// CountUnfinished implements runner.Cluster.
func (q *Queues) CountUnfinished() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if time.Since(q.counted) > countCacheTime {
		q.unfinished, _ = q.node.Store.Assignments.CountUnfinished() // on an error, the caller's write fails too
		q.counted = time.Now()
	}
	return q.unfinished
}

// Queue implements runner.Cluster.
func (q *Queues) Queue(conversation string) (ids []string, err error) {
	runs, err := q.node.Store.Assignments.Queue(conversation)
	for _, r := range runs {
		if r.BlocksQueue() {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}

// Release implements runner.Cluster.
func (q *Queues) Release(conversation string) { q.releases.publish(conversation) }

// Notify implements runner.Cluster.
func (q *Queues) Notify(queue string) { q.node.assignments.notify(assignmentKey(queueRole, queue)) }

// Send implements runner.Cluster.
func (q *Queues) Send(command runner.Command) error {
	r, err := q.node.Store.Runs.Get(command.Run)
	ended := func() error {
		status, err := q.node.Store.Runs.Status(command.Run)
		if err == nil && status.Ended() {
			return errs.Refuse(errs.ErrConflict, "run %s has already ended as %s", command.Run, status)
		}
		return err
	}
	if err == nil {
		err = ended()
	}
	if err == nil {
		_, err = callHolder[struct{}](context.Background(), q.node, assignmentKey(queueRole, store.QueueOf(r)), command, ended)
	}
	return err
}

// isSuitable accepts any node, because a queue moves when it needs an agent that its node lacks.
func (*Queues) isSuitable(string, Peer) bool { return true }

func (q *Queues) unassigned() []string {
	if q.allAssigned {
		return nil
	}
	queues, err := q.node.Store.Assignments.UnassignedQueues(assignmentKey(queueRole, ""))
	q.allAssigned = err == nil && len(queues) == 0
	return queues
}

func (q *Queues) newWorker(queue string, notified <-chan struct{}) worker {
	return &queueWorker{Queues: q, queue: queue, key: assignmentKey(queueRole, queue), notified: notified}
}

// A runEnded signal tells the other nodes that a run has ended.
type runEnded struct {
	ID       string            `json:"id"`
	Status   run.Status        `json:"status"`
	Schedule *run.ScheduleInfo `json:"schedule,omitempty"`
}

// BroadcastRunEnds returns a function that announces the end of a run to all nodes. Each node then calls
// handle with a run that has only its ID, Status and Origin.Schedule.
func (n *Node) BroadcastRunEnds(handle func(run.Run)) func(run.Run) {
	signals := newTopic(n.bus, "ended", func(e runEnded) {
		r := run.Run{ID: e.ID, Origin: run.Origin{Schedule: e.Schedule}}
		r.Status = e.Status
		handle(r)
	})
	return func(r run.Run) { signals.publish(runEnded{r.ID, r.Status, r.Origin.Schedule}) }
}
