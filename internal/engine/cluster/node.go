// Package cluster shares the work among the nodes of one PostgreSQL database.
//
// DBOS queues the work, picks the node, and resumes the work of a node that is gone: each queue of runs that has
// something to do is one workflow. Errand adds the heartbeat that shows a node to be gone, and the reaper that
// tells DBOS. A bot and the scheduler are each held by a lock. Everything else is a row, and a notification
// only says which rows to read again.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/config"
	"errand/internal/storage/store"
)

// A Scheduler fires the schedules on one node.
type Scheduler interface {
	Run(context.Context)
	Reload()
	OnFailure(name string)
}

// A Node is this process in the cluster.
type Node struct {
	// Store is the shared database. Close closes it.
	Store  *store.Cluster
	Queues *Queues
	Bots   *Bots
	// These must be set before Start. OnLease learns until when the node's children may run, and OnRunEnd
	// of each run that ends on another node.
	Scheduler    Scheduler
	OnLease      func(until time.Time) error
	OnRunEnd     func(id string)
	ReloadPeople func() error

	name      string
	serving   bool
	log       *slog.Logger
	workflows *workflows
	isLeader  atomic.Bool
	heartbeat

	// activeCtx ends when the node starts draining. ctx ends when the node is closed or has lost its lease.
	activeCtx, ctx     context.Context
	deactivate, cancel context.CancelFunc
	tasks              sync.WaitGroup
}

// Join connects to the database. A node that is not serving takes no work.
func Join(c *config.Config, serving bool, log *slog.Logger) (_ *Node, err error) {
	n := &Node{name: c.Node, serving: serving, log: log}
	n.Queues, n.Bots = &Queues{node: n, held: map[string]*heldQueue{}}, newBots(n)
	n.Store, err = store.Join(store.JoinOptions{
		URL: string(c.Database), Dir: c.Data, Name: c.Node, Serving: serving, Lease: c.Lease, Committed: n.Queues.onChanges,
	})
	if err != nil {
		return nil, err
	}
	n.ctx, n.cancel = context.WithCancel(n.Store.Context())
	n.activeCtx, n.deactivate = context.WithCancel(n.ctx)
	n.startHeartbeat(c.Lease)
	if n.workflows, err = openWorkflows(n.Store, n.Queues.drive); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Start makes the node listen to the other nodes and, if it is serving, take work.
func (n *Node) Start() error {
	listening := make(chan struct{}, 1)
	go n.Store.Listen(func() { n.resync(); signal(listening) }, n.onChange)
	select {
	case <-listening:
	case <-n.ctx.Done():
		return context.Cause(n.ctx)
	}
	if n.serving {
		n.updateStatus(func(s *Status) { s.Ready = true })
		if err := errors.Join(n.renewLease(), n.workflows.launch()); err != nil {
			return err
		}
		n.tasks.Go(n.Bots.loadLoop)
	}
	if err := n.reconcile(); err != nil {
		return err
	}
	n.tasks.Go(n.reconcileLoop)
	n.tasks.Go(func() { n.repeat(n.ctx, countInterval, n.Queues.countUnfinished) })
	return nil
}

// onChange handles a change by another node.
func (n *Node) onChange(c store.Change) {
	switch c.Kind {
	case store.MessageStored, store.PreviewStored:
		n.Bots.enqueue(c)
	case store.ScheduleChanged:
		n.Scheduler.Reload()
	case store.ScheduleFailed:
		n.Scheduler.OnFailure(c.ID)
	case store.PeopleChanged:
		n.reloadPeople()
	case store.RunEnded:
		n.OnRunEnd(c.ID)
	default:
		n.Queues.onChanges([]store.Change{c})
	}
}

// resync makes every part of the node read the database again, because notifications may have been missed.
func (n *Node) resync() {
	n.Store.WakeAll()
	n.Queues.wakeAll(true)
	n.Bots.enqueue(store.Change{})
	n.reloadPeople()
	n.Scheduler.Reload()
}

// reloadPeople stops the node if it cannot know who has lost their rights.
func (n *Node) reloadPeople() {
	if err := n.ReloadPeople(); err != nil && n.ctx.Err() == nil {
		n.log.Error("this node stops, because it cannot read the people", "error", err)
		n.Store.Abandon()
	}
}

// IsLeader reports whether this node runs the scheduler and the reaper.
func (n *Node) IsLeader() bool { return n.isLeader.Load() }

// Lost is closed when the node has lost its lease or is closed. All of the node's work must then stop.
func (n *Node) Lost() <-chan struct{} { return n.ctx.Done() }

// Drain passes on the scheduler, and makes the node take no new work.
func (n *Node) Drain() {
	n.deactivate()
	n.workflows.stopListening()
	_ = n.Store.StopServing() // if this fails, the lease expires soon
	n.Queues.wakeAll(false)
}

// Close leaves the node's work to the others. Its runs and bots must have stopped. If a step has been left with
// its keeper, the node keeps its lease, so that a restart finds that step still its own.
func (n *Node) Close() error {
	keepsWork := n.Queues.close()
	n.cancel()
	n.tasks.Wait()
	if n.workflows != nil {
		n.workflows.close()
	}
	if !keepsWork {
		_ = n.Store.Leave() // if this fails, the lease expires
	}
	n.expiry.Stop()
	return n.Store.Close()
}

// signal sends on c without blocking. It does nothing if a signal is already pending.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
