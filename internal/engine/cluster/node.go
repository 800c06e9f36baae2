// Package cluster distributes work among the nodes that share a PostgreSQL database.
//
// Work that must happen on one node is an assignment: a queue of runs, a bot, or the scheduler. An assignment
// is a DBOS workflow in the DBOS queue of its node. When a node's lease expires, another node evicts it,
// which blocks its writes, and makes DBOS resume its workflows elsewhere. The database is the source of
// truth, and signals between nodes only say what to read again.
//
// Role names, topic names and JSON names are shared with nodes of other releases, and must not change.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"errand/internal/config"
	"errand/internal/storage/store"
)

// A Node is this process in the cluster. Create its Queues, Bots and SchedulerLeader before Start.
type Node struct {
	// Store is the shared database. Close closes it.
	Store *store.Cluster

	name    string
	serving bool
	log     *slog.Logger

	lease       *lease
	members     *membership
	bus         *bus
	workflows   *workflows
	assignments assignments
	calls       calls
	// changed signals that a node has joined, is draining or has left.
	changed topic[struct{}]

	// activeCtx ends when the node starts draining. ctx ends when the node is closed or has lost its lease.
	activeCtx, ctx     context.Context
	deactivate, cancel context.CancelFunc
	tasks              sync.WaitGroup
}

// Join connects to the database. A node that is not serving takes no assignments.
func Join(c *config.Config, serving bool, log *slog.Logger) (*Node, error) {
	n := &Node{name: c.Node, serving: serving, log: log, bus: newBus()}
	committed := newTopic(n.bus, "committed", func(ids []string) { n.Store.Wake(ids) })
	shared, err := store.Join(store.JoinOptions{
		URL: string(c.Database), Dir: c.Data, Name: c.Node, Serving: serving, Lease: c.Lease,
		Committed: func(ids []string) {
			if len(ids) > 0 {
				committed.publishRemote(ids)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	n.Store = shared
	n.ctx, n.cancel = context.WithCancel(shared.Context())
	n.activeCtx, n.deactivate = context.WithCancel(n.ctx)
	n.members = newMembership(shared)
	n.lease = newLease(shared, c.Lease)
	n.changed = newTopic(n.bus, "nodes", func(struct{}) { n.members.requestRefresh() })
	n.assignments.roles, n.assignments.held = map[string]role{}, map[string]*heldAssignment{}
	n.assignments.notifications = newTopic(n.bus, "stir", n.assignments.notify)
	n.initCalls()
	n.tasks.Go(func() { n.lease.renewLoop(n.ctx, n.members.ownStatus) })
	if n.workflows, err = openWorkflows(shared, n.runAssignment); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Start makes the node listen to the other nodes and, if it is serving, take assignments.
func (n *Node) Start() error {
	if err := n.bus.connect(n.Store, n.resync); err != nil {
		return err
	}
	if n.serving {
		if err := n.workflows.launch(); err != nil {
			return err
		}
		if err := n.announceReady(true); err != nil {
			return err
		}
	}
	if _, err := n.members.refresh(); err != nil {
		return err
	}
	n.tasks.Go(n.reconcileLoop)
	return nil
}

// announceReady stores whether this node takes assignments, and tells the other nodes to read that.
func (n *Node) announceReady(ready bool) error {
	n.members.updateStatus(func(s *Status) { s.Ready = ready })
	err := n.lease.renew(n.members.ownStatus)
	n.changed.publish(struct{}{})
	return err
}

// resync makes every part of the node read the database again, because signals may have been lost.
func (n *Node) resync() {
	n.Store.WakeAll()
	n.assignments.notifyAll()
	n.members.requestRefresh()
}

// Lost is closed when the node has lost its lease or is closed. All of the node's work must then stop.
func (n *Node) Lost() <-chan struct{} { return n.ctx.Done() }

// Drain stops the node's scheduler, and makes it refuse new assignments. It keeps the rest until Close.
func (n *Node) Drain() {
	n.deactivate()
	if n.serving {
		_ = n.announceReady(false) // if this fails, the lease expires soon
	}
}

// Close leaves the node's assignments to the other nodes. Its runs and bots must have stopped.
func (n *Node) Close() error {
	n.cancel()
	n.assignments.close()
	n.tasks.Wait()
	if n.workflows != nil {
		n.workflows.close()
	}
	if n.Store.Leave() == nil && n.serving { // if Leave fails, the lease expires
		n.changed.publishRemote(struct{}{})
	}
	n.bus.close()
	n.lease.expiry.Stop()
	return n.Store.Close()
}

// signal sends on c without blocking. It does nothing if a signal is already pending.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
