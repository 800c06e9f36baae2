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
	clockRole = "clock"
	tidyEvery = 10 * time.Minute
	// homeRetention is how long an idle conversation remembers its node.
	homeLife = 90 * 24 * time.Hour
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
	obeying sync.RWMutex
}

// NewSchedulerLeader registers the scheduler role on a node.
func NewSchedulerLeader[Request, Reply any](n *Node) *SchedulerLeader[Request, Reply] {
	c := &SchedulerLeader[Request, Reply]{node: n}
	n.duties.roles[clockRole] = c
	n.roster.addReporter(func(r *Status) { r.Scheduler = c.held.Load() })
	return c
}

// Call sends a request to the Scheduler of the leading node.
func (c *SchedulerLeader[Request, Reply]) Call(request Request) (Reply, error) {
	return ask[Reply](context.Background(), c.node, dutyKey(clockRole, ""), request, nil)
}

// IsLeader reports whether this node runs the scheduler. The leader also does the cluster-wide maintenance.
func (c *SchedulerLeader[Request, Reply]) IsLeader() bool { return c.held.Load() }

func (*SchedulerLeader[Request, Reply]) suits(string, Peer) bool { return true }

func (c *SchedulerLeader[Request, Reply]) neglected() []string {
	if c.node.anyPeer(func(p Peer) bool { return p.Scheduler }) {
		return nil
	}
	return []string{""}
}

// newWorker can return c itself, because a node stays the leader until it stops.
func (c *SchedulerLeader[Request, Reply]) begin(string, <-chan struct{}) holder { return c }

// run transfers the role as soon as the node starts draining, so that no tick waits for the drain.
func (c *SchedulerLeader[Request, Reply]) hold() (finished bool) {
	n := c.node
	c.held.Store(true)
	defer c.held.Store(false)
	var work sync.WaitGroup
	work.Go(c.tidy)
	c.Scheduler.Run(n.active)
	work.Wait()
	c.obeying.Lock()
	defer c.obeying.Unlock()
	other := func(p Peer) bool { return p.Ready && p.ID != n.Store.ID }
	return n.life.Err() == nil && n.anyPeer(other) && n.Store.Assignments.Transfer(dutyKey(clockRole, ""), n.enqueue(other)) == nil
}

func (c *SchedulerLeader[Request, Reply]) tidy() {
	for n := c.node; n.active.Err() == nil; {
		if err := errors.Join(n.workflows.tidy(n.active, n.Store.Nodes), n.Store.Assignments.Prune(homeLife)); err != nil && n.active.Err() == nil {
			n.log.Warn("cannot clear away finished duties", "error", err)
		}
		select {
		case <-time.After(tidyEvery):
		case <-n.active.Done():
		}
	}
}

func (c *SchedulerLeader[Request, Reply]) answer(request json.RawMessage) (any, error) {
	var order Request
	if err := json.Unmarshal(request, &order); err != nil {
		return nil, err
	}
	c.obeying.RLock()
	defer c.obeying.RUnlock()
	if c.node.active.Err() != nil {
		return nil, errNotHeld
	}
	return c.Scheduler.Handle(order)
}
