package cluster

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"errand/internal/storage/store"
)

// A role is one kind of assignment. An assignment's key is the role's name, a space, and a name within the
// role.
type role interface {
	// isSuitable reports whether a node is a good choice for the named assignment.
	suits(name string, p Peer) bool
	// newWorker returns the worker for an assignment on this node. After a signal on notified, the worker
	// should read the database again.
	begin(name string, stirred <-chan struct{}) holder
	// unassigned lists the assignments that should always have a holder and seem to have none.
	neglected() []string
}

// A worker executes one assignment while this node holds it.
type holder interface {
	// run returns true if the assignment was released or transferred, and false if the node is stopping.
	hold() (finished bool)
	// handleCall handles a call from any node, or returns errNotHeld.
	answer(request json.RawMessage) (reply any, err error)
}

func dutyKey(role, name string) string { return role + " " + name }

// assignments tracks the assignments that this node holds.
type duties struct {
	roles map[string]role
	// notifications carries the keys of the assignments whose data in the database has changed.
	stirs topic[string]

	mu      sync.Mutex
	held    map[string]*tenure
	closed  bool
	holding sync.WaitGroup
}

type tenure struct {
	holder
	stirred chan struct{}
}

func (n *Node) initDuties() {
	d := &n.duties
	d.roles, d.held = map[string]role{}, map[string]*tenure{}
	d.stirs = newTopic(n.bus, "stir", d.stir)
}

func (d *duties) roleOf(key string) (r role, name string) {
	kind, name, _ := strings.Cut(key, " ")
	return d.roles[kind], name
}

func (d *duties) find(key string) *tenure {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.held[key]
}

func (d *duties) stir(key string) {
	if t := d.find(key); t != nil {
		signal(t.stirred)
	}
}

func (d *duties) stirAll() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, t := range d.held {
		signal(t.stirred)
	}
}

// tryAdd counts a new worker. It returns false if the node is closed.
func (d *duties) admit() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if !d.closed {
		d.holding.Add(1)
	}
	return !d.closed
}

func (d *duties) close() {
	d.mu.Lock()
	d.closed = true
	d.mu.Unlock()
	d.holding.Wait()
}

// runAssignment is the body of an assignment's workflow. It is safe to run twice, because only one call
// acquires the assignment.
func (n *Node) perform(key, workflow string) (finished bool) {
	d := &n.duties
	r, name := d.roleOf(key)
	if r == nil || n.active.Err() != nil || !d.admit() {
		return false
	}
	defer d.holding.Done()
	if held, err := n.Store.Assignments.Acquire(key, workflow); err != nil || !held {
		return true // an assignment that is still open gets a new workflow later
	}
	t := &tenure{stirred: make(chan struct{}, 1)}
	t.holder = r.begin(name, t.stirred)
	d.mu.Lock()
	d.held[key] = t
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.held[key] == t { // the assignment's next workflow may have started
			delete(d.held, key)
		}
	}()
	return t.hold()
}

// assignTo returns a function that enqueues a new workflow for an assignment on the best node.
func (n *Node) enqueue(suits func(Peer) bool) store.Assign {
	return func(tx pgx.Tx, duty *store.Assignment) error {
		duty.Assignee = n.roster.choose(duty.Home, suits)
		return n.workflows.enqueue(tx, duty)
	}
}

// suitableFor returns a function that reports whether a node suits the assignment with the given key.
func (n *Node) suits(key string) func(Peer) bool {
	r, name := n.duties.roleOf(key)
	return func(p Peer) bool { return r != nil && r.suits(name, p) }
}

func (n *Node) summon(key string) error {
	return n.Store.Assignments.Ensure(store.EnsureAssignment{Key: key, Assign: n.enqueue(n.suits(key))})
}
