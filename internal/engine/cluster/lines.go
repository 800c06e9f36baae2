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
	lineRole = "line"
	// idleHoldTime is how long a node keeps a conversation after its last run, so that the next run starts
	// sooner.
	linger = time.Minute
	// countCacheTime is how long the count of unfinished runs is cached.
	recount = 5 * time.Second
)

// Queues ensures that one node executes each queue of runs. It implements runner.Cluster.
type Queues struct {
	// Runner is this node's runner. It must be set before the node starts.
	Runner *runner.Runner

	node     *Node
	releases topic[string]
	held     atomic.Int64
	// allAssigned means that every imported queue has been given an assignment.
	surveyed bool

	mu         sync.Mutex
	unfinished int
	counted    time.Time
}

// NewQueues registers the queue role on a node.
func NewQueues(n *Node) *Queues {
	l := &Queues{node: n}
	l.releases = newTopic(n.bus, "release", func(conversation string) { l.Runner.ReleaseLocal(conversation) })
	n.duties.roles[lineRole] = l
	n.roster.addReporter(func(r *Status) { r.Queues = int(l.held.Load()) })
	return l
}

func has(agent string) func(Peer) bool {
	return func(p Peer) bool { return agent == "" || slices.Contains(p.Agents, agent) }
}

// Submit implements runner.Cluster.
func (l *Queues) Submit(key string, change run.Change, agent string, riders []store.TxOp) (id string, err error) {
	n, duty := l.node, dutyKey(lineRole, store.QueueOf(change.Run))
	if !n.serving && len(n.Peers()) == 0 {
		return "", errNoNodes
	}
	id, err = n.Store.Runs.Create(key, change, append(slices.Clip(riders), store.EnsureAssignment{Key: duty, Assign: n.enqueue(has(agent))})...)
	if err == nil {
		n.duties.stirs.tell(duty)
	}
	return id, err
}

// CountUnfinished implements runner.Cluster.
func (l *Queues) CountUnfinished() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.counted) > recount {
		l.unfinished, _ = l.node.Store.Assignments.CountUnfinished() // on an error, the caller's write fails too
		l.counted = time.Now()
	}
	return l.unfinished
}

// Queue implements runner.Cluster.
func (l *Queues) Queue(conversation string) (ids []string, err error) {
	runs, err := l.node.Store.Assignments.Queue(conversation)
	for _, r := range runs {
		if r.BlocksQueue() {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}

// Release implements runner.Cluster.
func (l *Queues) Release(conversation string) { l.releases.tell(conversation) }

// Notify implements runner.Cluster.
func (l *Queues) Notify(line string) { l.node.duties.stir(dutyKey(lineRole, line)) }

// Send implements runner.Cluster.
func (l *Queues) Send(s runner.Command) error {
	r, err := l.node.Store.Runs.Get(s.Run)
	ended := func() error {
		status, err := l.node.Store.Runs.Status(s.Run)
		if err == nil && status.Ended() {
			return errs.Refuse(errs.ErrConflict, "run %s has already ended as %s", s.Run, status)
		}
		return err
	}
	if err == nil {
		err = ended()
	}
	if err == nil {
		_, err = ask[struct{}](context.Background(), l.node, dutyKey(lineRole, store.QueueOf(r)), s, ended)
	}
	return err
}

// isSuitable accepts any node, because a queue moves when it needs an agent that its node lacks.
func (*Queues) suits(string, Peer) bool { return true }

func (l *Queues) neglected() []string {
	if l.surveyed {
		return nil
	}
	lines, err := l.node.Store.Assignments.UnassignedQueues(dutyKey(lineRole, ""))
	l.surveyed = err == nil && len(lines) == 0
	return lines
}

func (l *Queues) begin(line string, stirred <-chan struct{}) holder {
	return &heldLine{Queues: l, line: line, key: dutyKey(lineRole, line), stirred: stirred}
}
