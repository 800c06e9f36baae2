// Package cluster places work on the nodes that share a PostgreSQL database.
//
// Whatever must happen in one place is a duty: a line of runs, a bot, the clock. A duty is a DBOS workflow
// in the queue of the node that is to do it. When a node's lease runs out, another evicts it, which fences
// off its writes, and has DBOS resume its workflows elsewhere. All truth is in the ledger; the signals
// between nodes only say where to look. docs/cluster.md has the user's view.
package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"errand/internal/config"
	"errand/internal/storage/store"
)

// A Node is this process among the others. Lines, Bots and a Clock are made on it before its Start.
type Node struct {
	// Store is the ledger. It is closed with the node.
	Store *store.Cluster

	name    string
	serving bool
	log     *slog.Logger

	lease     *lease
	roster    *roster
	bus       *bus
	workflows *workflows
	duties    duties
	calls     calls
	// changed says that a node has come, is leaving or has gone.
	changed topic[struct{}]

	// active ends when the node begins to leave, and life when it has left or has lost its lease.
	active, life context.Context
	retire, end  context.CancelFunc
	tasks        sync.WaitGroup
}

// Join connects to the database. A node that is not serving takes no duties.
func Join(c *config.Config, serving bool, log *slog.Logger) (*Node, error) {
	n := &Node{name: c.Node, serving: serving, log: log, bus: newBus()}
	committed := newTopic(n.bus, "committed", func(ids []string) { n.Store.Wake(ids) })
	shared, err := store.Join(store.JoinOptions{
		URL: string(c.Database), Dir: c.Data, Name: c.Node, Serving: serving, Lease: c.Lease,
		Committed: func(ids []string) {
			if len(ids) > 0 {
				committed.tellOthers(ids)
			}
		},
	})
	if err != nil {
		return nil, err
	}
	n.Store = shared
	n.life, n.end = context.WithCancel(shared.Context())
	n.active, n.retire = context.WithCancel(n.life)
	n.roster = newRoster(shared)
	n.lease = newLease(shared, c.Lease)
	n.changed = newTopic(n.bus, "nodes", func(struct{}) { n.roster.nudge() })
	n.initDuties()
	n.initCalls()
	n.tasks.Go(func() { n.lease.keep(n.life, n.roster.ownReport) })
	if n.workflows, err = openWorkflows(shared, n.perform); err != nil {
		return nil, errors.Join(err, n.Close())
	}
	return n, nil
}

// Start has the node listen to the others and, if it is serving, take duties.
func (n *Node) Start() error {
	if err := n.bus.connect(n.Store, n.resync); err != nil {
		return err
	}
	if n.serving {
		if err := n.workflows.launch(); err != nil {
			return err
		}
		if err := n.announce(func(r *Status) { r.Ready = true }); err != nil {
			return err
		}
	}
	if _, err := n.roster.refresh(); err != nil {
		return err
	}
	n.tasks.Go(n.patrol)
	return nil
}

// announce changes this node's report, and has the others read it.
func (n *Node) announce(change func(*Status)) error {
	n.roster.report(change)
	err := n.lease.renew(n.roster.ownReport)
	n.changed.tell(struct{}{})
	return err
}

// resync has everything here look at the ledger again, since signals may have been lost.
func (n *Node) resync() {
	n.Store.WakeAll()
	n.duties.stirAll()
	n.roster.nudge()
}

// Lost is closed when the node has lost its lease, or is closed. All that it was doing must stop then.
func (n *Node) Lost() <-chan struct{} { return n.life.Done() }

// Drain has the node take no more duties, and stops its clock. It keeps the others until it is closed.
func (n *Node) Drain() {
	n.retire()
	if n.serving {
		_ = n.announce(func(r *Status) { r.Ready = false }) // a node that cannot is as good as gone
	}
}

// Close leaves the node's duties to the others. Its runs and bots must have stopped.
func (n *Node) Close() error {
	n.end()
	n.duties.close()
	n.tasks.Wait()
	if n.workflows != nil {
		n.workflows.close()
	}
	if n.Store.Leave() == nil && n.serving { // or else its lease runs out
		n.changed.tellOthers(struct{}{})
	}
	n.bus.close()
	n.lease.expiry.Stop()
	return n.Store.Close()
}

// signal wakes the one who waits on c, and merges with a signal that is still there.
func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
