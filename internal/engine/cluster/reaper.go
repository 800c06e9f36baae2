package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/channel"
	"errand/internal/storage/store"
)

const (
	leaderLock = "scheduler"
	// reapInterval is how often the reaper looks for the work of lost nodes, even if it has seen none go.
	reapInterval  = 10 * time.Second
	pruneInterval = time.Minute
)

// reconcileLoop calls reconcile at each heartbeat.
func (n *Node) reconcileLoop() {
	for known, wasFailing := []string(nil), false; n.sleep(heartbeatInterval); {
		err := n.reconcile()
		if err != nil && !wasFailing && n.ctx.Err() == nil {
			n.log.Error("cannot look after the work of other nodes, and will keep trying", "error", err)
		}
		wasFailing = err != nil
		if ids := n.peerIDs(); !slices.Equal(ids, known) { // a node that was alone has sent no notifications
			known = ids
			n.resync()
		}
	}
}

func (n *Node) peerIDs() (ids []string) {
	for _, p := range n.Peers() {
		ids = append(ids, p.ID)
	}
	return ids
}

// reconcile evicts the nodes whose leases have expired, and takes the locks that are free.
func (n *Node) reconcile() error {
	nodes, err := n.readNodes()
	if err != nil || !n.serving || n.activeCtx.Err() != nil {
		return err
	}
	if i := slices.IndexFunc(nodes, func(node store.Node) bool { return node.Expired }); i >= 0 && n.hasLease() {
		n.log.Info("a node is gone, and the others take over its work", "node", nodes[i].Name)
		err = n.Store.EvictExpired()
	}
	if err == nil && !n.IsLeader() {
		var leads bool
		if leads, err = n.Store.TryLock(leaderLock); leads {
			n.isLeader.Store(true)
			n.tasks.Go(n.lead)
		}
	}
	return errors.Join(err, n.Bots.reconcile())
}

// lead does what only one node may do, until this node drains.
func (n *Node) lead() {
	var work sync.WaitGroup
	repeat := func(interval time.Duration, do func(context.Context) error) {
		for more, wasFailing := true, false; more; more = channel.Sleep(n.activeCtx, interval) {
			err := do(n.activeCtx)
			if err != nil && !wasFailing && n.activeCtx.Err() == nil {
				n.log.Error("cannot look after the queues, and will keep trying", "error", err)
			}
			wasFailing = err != nil
		}
	}
	r := &reaper{Node: n}
	work.Go(func() { repeat(heartbeatInterval, r.reap) })
	work.Go(func() {
		repeat(pruneInterval, func(ctx context.Context) error { return errors.Join(n.workflows.prune(ctx), n.Store.Queues.Prune()) })
	})
	n.Scheduler.Run(n.activeCtx)
	work.Wait()
	n.isLeader.Store(false)
	_ = n.Store.Unlock(leaderLock) // if this fails, the lock ends with the lease
}

// A reaper gives DBOS the work that no node is going to do.
type reaper struct {
	*Node
	// alive holds the ids of the nodes at the last search for lost work.
	alive    []string
	searched time.Time
}

func (r *reaper) reap(context.Context) error {
	alive, served, err := r.readAlive()
	if err != nil {
		return err
	}
	if err := r.Store.Queues.WakeDue(served, r.Queues.knownTargets()); err != nil || slices.Equal(alive, r.alive) && time.Since(r.searched) < reapInterval {
		return err
	}
	running, err := r.workflows.running()
	if err != nil {
		return err
	}
	if alive, _, err = r.readAlive(); err != nil { // read again, because a node joins before it runs a workflow
		return err
	}
	var resuming errgroup.Group
	resuming.SetLimit(256) // so that they share commits
	for workflow, node := range running {
		if !slices.Contains(alive, node) {
			resuming.Go(func() error {
				target, err := r.Store.Queues.Reassign(workflow)
				if err != nil {
					return err
				}
				return r.workflows.resume(workflow, target)
			})
		}
	}
	if err = resuming.Wait(); err == nil {
		r.alive, r.searched = alive, time.Now()
	}
	return err
}

// readAlive returns the ids of all nodes, and the DBOS queues that have a node.
func (r *reaper) readAlive() (ids, served []string, err error) {
	nodes, err := r.readNodes()
	for _, node := range nodes {
		ids = append(ids, node.ID)
	}
	served = []string{store.AnyNode}
	for _, p := range r.Peers() {
		served = append(append(served, store.OwnPrefix+p.Name), p.Targets...)
	}
	return ids, served, err
}
