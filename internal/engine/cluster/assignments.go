package cluster

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"errand/internal/storage/store"
)

// A role is one kind of assignment. An assignment's key has the form "ROLE NAME".
type role interface {
	// isSuitable reports whether a node is a good choice for the named assignment.
	isSuitable(name string, p Peer) bool
	// newWorker returns the worker for an assignment on this node. After a signal on notified, the worker
	// should read the database again.
	newWorker(name string, notified <-chan struct{}) worker
	// unassigned lists the assignments that should always have a holder and seem to have none.
	unassigned() []string
}

// A worker executes one assignment while this node holds it.
type worker interface {
	// run returns true if the assignment was released or transferred, and false if the node is stopping.
	run() (finished bool)
	// handleCall handles a call from any node, or returns errNotHeld.
	handleCall(request json.RawMessage) (reply any, err error)
}

func assignmentKey(role, name string) string { return role + " " + name }

// assignments tracks the assignments that this node holds.
type assignments struct {
	roles map[string]role
	// notifications carries the keys of the assignments whose data in the database has changed.
	notifications topic[string]

	mu      sync.Mutex
	held    map[string]*heldAssignment
	closed  bool
	running sync.WaitGroup
}

type heldAssignment struct {
	worker
	notified chan struct{}
}

func (a *assignments) roleOf(key string) (r role, name string) {
	kind, name, _ := strings.Cut(key, " ")
	return a.roles[kind], name
}

func (a *assignments) find(key string) *heldAssignment {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held[key]
}

func (a *assignments) notify(key string) {
	if entry := a.find(key); entry != nil {
		signal(entry.notified)
	}
}

func (a *assignments) notifyAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, entry := range a.held {
		signal(entry.notified)
	}
}

// tryAdd counts a new worker. It returns false if the node is closed.
func (a *assignments) tryAdd() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.running.Add(1)
	}
	return !a.closed
}

func (a *assignments) close() {
	a.mu.Lock()
	a.closed = true
	a.mu.Unlock()
	a.running.Wait()
}

// runAssignment is the body of an assignment's workflow. It is safe to run twice, because only one call
// acquires the assignment.
func (n *Node) runAssignment(key, workflow string) (finished bool) {
	a := &n.assignments
	r, name := a.roleOf(key)
	if r == nil || n.activeCtx.Err() != nil || !a.tryAdd() {
		return false
	}
	defer a.running.Done()
	if held, err := n.Store.Assignments.Acquire(key, workflow); err != nil || !held {
		return true // an assignment that is still open gets a new workflow later
	}
	entry := &heldAssignment{notified: make(chan struct{}, 1)}
	entry.worker = r.newWorker(name, entry.notified)
	a.mu.Lock()
	a.held[key] = entry
	a.mu.Unlock()
	defer func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.held[key] == entry { // the assignment's next workflow may have started
			delete(a.held, key)
		}
	}()
	return entry.run()
}

// assignTo returns a function that enqueues a new workflow for an assignment on the best node.
func (n *Node) assignTo(suits func(Peer) bool) store.AssignFunc {
	return func(tx pgx.Tx, assignment *store.Assignment) error {
		assignment.Assignee = n.members.choose(assignment.Home, suits)
		return n.workflows.enqueue(tx, assignment)
	}
}

// suitableFor returns a function that reports whether a node suits the assignment with the given key.
func (n *Node) suitableFor(key string) func(Peer) bool {
	r, name := n.assignments.roleOf(key)
	return func(p Peer) bool { return r != nil && r.isSuitable(name, p) }
}
