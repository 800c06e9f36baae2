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
	// homeLife is how long an idle conversation remembers its node.
	homeLife = 90 * 24 * time.Hour
)

// A SchedulerLeader has one node keep the schedules: it fires them, and takes every change to them.
type SchedulerLeader[Request, Reply any] struct {
	// Scheduler is this node's, and is set before the node starts.
	Scheduler interface {
		Run(context.Context)
		Handle(Request) (Reply, error)
	}

	node *Node
	held atomic.Bool
	// obeying is read-locked while an order is carried out.
	obeying sync.RWMutex
}

// NewSchedulerLeader gives a node its part in that.
func NewSchedulerLeader[Request, Reply any](n *Node) *SchedulerLeader[Request, Reply] {
	c := &SchedulerLeader[Request, Reply]{node: n}
	n.duties.roles[clockRole] = c
	n.roster.addReporter(func(r *Status) { r.Scheduler = c.held.Load() })
	return c
}

// Call sends a request to the Scheduler of whichever node has the schedules.
func (c *SchedulerLeader[Request, Reply]) Call(request Request) (Reply, error) {
	return ask[Reply](context.Background(), c.node, dutyKey(clockRole, ""), request, never)
}

// IsLeader reports whether this node has the clock, and so does the upkeep that is needed only once.
func (c *SchedulerLeader[Request, Reply]) IsLeader() bool { return c.held.Load() }

func (*SchedulerLeader[Request, Reply]) suits(string, Peer) bool { return true }

func (c *SchedulerLeader[Request, Reply]) neglected() []string {
	if c.node.roster.any(func(p Peer) bool { return p.Scheduler }) {
		return nil
	}
	return []string{""}
}

// begin may return the Clock itself, since a node keeps it until it stops.
func (c *SchedulerLeader[Request, Reply]) begin(string, <-chan struct{}) holder { return c }

// hold passes the clock on as soon as the node begins to leave, so that no tick waits for it to drain.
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
	return n.life.Err() == nil && n.roster.any(other) && n.Store.Assignments.Transfer(dutyKey(clockRole, ""), n.enqueue(other)) == nil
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
