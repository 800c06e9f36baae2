package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	schedulerRole = "clock"
	pruneInterval = 10 * time.Minute
	// homeRetention is how long an idle conversation remembers its node.
	homeRetention = 90 * 24 * time.Hour
)

// A SchedulerLeader ensures that one node fires the schedules and handles every change to them.
type SchedulerLeader[Request, Reply any] struct {
	// Scheduler is this node's scheduler. It must be set before the node starts.
	Scheduler interface {
		Run(context.Context)
		Handle(Request) (Reply, error)
	}

	node *Node
	held atomic.Bool
	// handling is read-locked while a request is handled.
	handling sync.RWMutex
}

// NewSchedulerLeader registers the scheduler role on a node.
func NewSchedulerLeader[Request, Reply any](n *Node) *SchedulerLeader[Request, Reply] {
	c := &SchedulerLeader[Request, Reply]{node: n}
	n.assignments.roles[schedulerRole] = c
	n.members.addReporter(func(s *Status) { s.Scheduler = c.held.Load() })
	return c
}

// Call sends a request to the Scheduler of the leading node.
func (c *SchedulerLeader[Request, Reply]) Call(request Request) (Reply, error) {
	return callHolder[Reply](context.Background(), c.node, assignmentKey(schedulerRole, ""), request, nil)
}

// IsLeader reports whether this node runs the scheduler. The leader also does the cluster-wide maintenance.
func (c *SchedulerLeader[Request, Reply]) IsLeader() bool { return c.held.Load() }

func (*SchedulerLeader[Request, Reply]) isSuitable(string, Peer) bool { return true }

func (c *SchedulerLeader[Request, Reply]) unassigned() []string {
	if c.node.anyPeer(func(p Peer) bool { return p.Scheduler }) {
		return nil
	}
	return []string{""}
}

// newWorker can return c itself, because a node stays the leader until it stops.
func (c *SchedulerLeader[Request, Reply]) newWorker(string, <-chan struct{}) worker { return c }

// run transfers the role as soon as the node starts draining, so that no tick waits for the drain.
func (c *SchedulerLeader[Request, Reply]) run() (finished bool) {
	n := c.node
	c.held.Store(true)
	defer c.held.Store(false)
	var work sync.WaitGroup
	work.Go(c.pruneLoop)
	c.Scheduler.Run(n.activeCtx)
	work.Wait()
	c.handling.Lock()
	defer c.handling.Unlock()
	other := func(p Peer) bool { return p.Ready && p.ID != n.Store.ID }
	return n.ctx.Err() == nil && n.anyPeer(other) && n.Store.Assignments.Transfer(assignmentKey(schedulerRole, ""), n.assignTo(other)) == nil
}

func (c *SchedulerLeader[Request, Reply]) pruneLoop() {
	for n := c.node; n.activeCtx.Err() == nil; {
		if err := errors.Join(n.workflows.prune(n.activeCtx, n.Store.Nodes), n.Store.Assignments.Prune(homeRetention)); err != nil && n.activeCtx.Err() == nil {
			n.log.Warn("cannot remove finished assignments", "error", err)
		}
		select {
		case <-time.After(pruneInterval):
		case <-n.activeCtx.Done():
		}
	}
}

func (c *SchedulerLeader[Request, Reply]) handleCall(request json.RawMessage) (any, error) {
	var decoded Request
	if err := json.Unmarshal(request, &decoded); err != nil {
		return nil, err
	}
	c.handling.RLock()
	defer c.handling.RUnlock()
	if c.node.activeCtx.Err() != nil {
		return nil, errNotHeld
	}
	return c.Scheduler.Handle(decoded)
}
