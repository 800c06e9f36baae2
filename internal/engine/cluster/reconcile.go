package cluster

import (
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sync/errgroup"

	"errand/internal/storage/store"
)

// adoptBatch is how many orphaned assignments are adopted concurrently, so that they share commits.
const adoptBatch = 256

// reconcileLoop refreshes the list of nodes and, on a node that takes assignments, ensures that each
// assignment has a holder. All nodes run it, and the database lets only one node make each repair.
func (n *Node) reconcileLoop() {
	var known []store.Node
	var wasFailing bool
	for ticks := time.Tick(heartbeatInterval); ; {
		nodes, err := n.checkNodes(known)
		if err == nil {
			known = nodes
			if n.serving && n.activeCtx.Err() == nil {
				err = errors.Join(n.adoptOrphans(), n.ensureAllAssigned())
			}
		}
		if err != nil && !wasFailing && n.ctx.Err() == nil {
			n.log.Error("cannot look after the work of other nodes, and will keep trying", "error", err)
		}
		wasFailing = err != nil
		select {
		case <-ticks:
		case <-n.members.refreshRequested:
		case <-n.ctx.Done():
			return
		}
	}
}

// checkNodes evicts the nodes whose leases have expired, and resyncs if a known node is gone.
func (n *Node) checkNodes(known []store.Node) ([]store.Node, error) {
	nodes, err := n.members.refresh()
	if err == nil && n.lease.valid() && slices.ContainsFunc(nodes, func(node store.Node) bool { return node.Expired }) {
		if err = n.Store.EvictExpired(); err == nil {
			nodes, err = n.members.refresh()
		}
	}
	for _, before := range known {
		if err != nil || slices.ContainsFunc(nodes, func(node store.Node) bool { return node.ID == before.ID }) {
			continue
		}
		if before.Serving {
			n.log.Info("a node is gone, and the others take over its work", "node", before.Name)
		}
		n.resync() // the node may have died between a commit and its signal
	}
	return nodes, err
}

func (n *Node) adoptOrphans() error {
	orphans, err := n.Store.Assignments.Orphans()
	for batch := range slices.Chunk(orphans, adoptBatch) {
		err = errors.Join(err, n.adopt(batch))
	}
	return err
}

// adopt reassigns orphaned assignments, and then makes DBOS resume their workflows on the new nodes. If the
// second step fails, they soon count as orphans again.
func (n *Node) adopt(orphans []store.Assignment) error {
	ids := make([]string, len(orphans))
	for i, assignment := range orphans {
		ids[i] = assignment.Workflow
	}
	resumable, err := n.workflows.resumable(ids)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	var adopting errgroup.Group
	byNode := map[string][]string{}
	for _, orphan := range orphans {
		adopting.Go(func() error {
			var moved store.Assignment
			adopted, err := n.Store.Assignments.Adopt(orphan.Key, func(tx pgx.Tx, assignment *store.Assignment) error {
				defer func() { moved = *assignment }()
				assignment.Assignee = n.members.choose(assignment.Home, n.suitableFor(assignment.Key))
				if slices.Contains(resumable, assignment.Workflow) {
					return nil
				}
				return n.workflows.enqueue(tx, assignment)
			})
			if err == nil && adopted && slices.Contains(resumable, moved.Workflow) {
				mu.Lock()
				defer mu.Unlock()
				byNode[moved.Assignee] = append(byNode[moved.Assignee], moved.Workflow)
			}
			return err
		})
	}
	err = adopting.Wait()
	for node, workflows := range byNode {
		err = errors.Join(err, n.workflows.resume(workflows, node))
	}
	return err
}

func (n *Node) ensureAllAssigned() (err error) {
	for kind, r := range n.assignments.roles {
		for _, name := range r.unassigned() {
			key := assignmentKey(kind, name)
			err = errors.Join(err, n.Store.Assignments.Ensure(store.EnsureAssignment{Key: key, Assign: n.assignTo(n.suitableFor(key))}))
		}
	}
	return err
}
