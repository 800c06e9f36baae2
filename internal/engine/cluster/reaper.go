package cluster

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/storage/store"
)

const (
	leaderLock = "scheduler"
	// reapInterval is how often the reaper looks for lost workflows, even if it has seen no node go.
	reapInterval  = 3 * time.Second
	countInterval = 5 * time.Second
	pruneInterval = time.Minute
)

// repeat calls do at each interval, until ctx is done. It logs only the first error in a row.
func (n *Node) repeat(ctx context.Context, interval time.Duration, do func() error) {
	for more, wasFailing := true, false; more; more = channel.Sleep(ctx, interval) {
		err := do()
		if err != nil && !wasFailing && ctx.Err() == nil {
			n.log.Error("cannot look after the cluster's work, and will keep trying", "error", err)
		}
		wasFailing = err != nil
	}
}

// reconcileLoop calls reconcile at each heartbeat.
func (n *Node) reconcileLoop() {
	var known []Peer
	n.sleep(heartbeatInterval) // so that the first resync also finds the commits that were under way at the start
	n.repeat(n.ctx, heartbeatInterval, func() error {
		err := n.reconcile()
		// A node that was alone has sent no notifications.
		if peers := n.Peers(); !slices.EqualFunc(peers, known, func(a, b Peer) bool { return a.ID == b.ID }) {
			known = peers
			n.resync()
		}
		return err
	})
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
	r := &reaper{Node: n}
	work.Go(func() { n.repeat(n.activeCtx, heartbeatInterval, r.reap) })
	work.Go(func() { n.repeat(n.activeCtx, pruneInterval, func() error { return n.workflows.prune(n.activeCtx) }) })
	work.Go(func() { n.repeat(n.activeCtx, pruneInterval, n.Store.Queues.Prune) })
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

func (r *reaper) reap() error {
	nodes, err := r.readNodes()
	if err != nil {
		return err
	}
	alive, served := []string(nil), []string{store.AnyNode}
	for _, node := range nodes {
		alive = append(alive, node.ID)
	}
	for _, p := range r.Peers() {
		served = append(append(served, store.OwnPrefix+p.Name), p.Targets...)
	}
	if !slices.Equal(alive, r.alive) || time.Since(r.searched) > reapInterval {
		if err = r.resumeLost(alive); err == nil {
			r.alive, r.searched = alive, time.Now()
		}
	}
	return errors.Join(err, r.Store.Queues.WakeDue(served, r.Queues.config.Load().restricted))
}

// resumeLost resumes the workflows of nodes that are gone. It also resumes those that a node has claimed but never
// started, which happens if its connection breaks during the claim. Reassign leaves out those that a node holds.
func (r *reaper) resumeLost(alive []string) error {
	claims, err := r.workflows.claims()
	if err != nil {
		return err
	}
	var suspects []string
	for _, c := range claims {
		if !slices.Contains(alive, c.node) || time.Since(c.at) > reapInterval {
			suspects = append(suspects, c.workflow)
		}
	}
	lost, err := r.Store.Queues.Reassign(suspects)
	for target, ids := range lost {
		err = errors.Join(err, r.workflows.resume(ids, target))
	}
	return err
}
