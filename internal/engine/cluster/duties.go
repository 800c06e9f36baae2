package cluster

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"

	"errand/internal/storage/store"
)

// A role is one kind of duty. A duty's key is its role's name, a space, and a name within the role.
type role interface {
	// suits reports whether a node is a good place for a duty.
	suits(name string, p Peer) bool
	// begin returns the one who is to do a duty here. A signal on stirred means that it should look at
	// the ledger again.
	begin(name string, stirred <-chan struct{}) holder
	// neglected names the duties that should always be held, and seem not to be.
	neglected() []string
}

// A holder does one duty, for as long as this node has it.
type holder interface {
	// hold reports whether the duty has been discharged or passed on. If not, the node is stopping.
	hold() (finished bool)
	// answer handles another node's call, or returns errNotHeld.
	answer(request json.RawMessage) (reply any, err error)
}

func dutyKey(role, name string) string { return role + " " + name }

// duties are those that this node holds.
type duties struct {
	roles map[string]role
	// stirs has the keys of duties that have news in the ledger.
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

// admit reserves a place in holding, unless the node is closed.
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

// perform is the body of a duty's workflow. It is safe to run twice, since only one run gets to hold.
func (n *Node) perform(key, workflow string) (finished bool) {
	d := &n.duties
	r, name := d.roleOf(key)
	if r == nil || n.active.Err() != nil || !d.admit() {
		return false
	}
	defer d.holding.Done()
	if held, err := n.Store.Assignments.Acquire(key, workflow); err != nil || !held {
		return true // if the duty is still open, it is given a new workflow
	}
	t := &tenure{stirred: make(chan struct{}, 1)}
	t.holder = r.begin(name, t.stirred)
	d.mu.Lock()
	d.held[key] = t
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.held[key] == t { // its next workflow may have begun
			delete(d.held, key)
		}
	}()
	return t.hold()
}

// enqueue returns how to give a duty a new workflow, on the best node for it.
func (n *Node) enqueue(suits func(Peer) bool) store.Assign {
	return func(tx pgx.Tx, duty *store.Assignment) error {
		duty.Assignee = n.roster.choose(duty.Home, suits)
		return n.workflows.enqueue(tx, duty)
	}
}

// suits returns the test of a duty's role.
func (n *Node) suits(key string) func(Peer) bool {
	r, name := n.duties.roleOf(key)
	return func(p Peer) bool { return r != nil && r.suits(name, p) }
}

func (n *Node) summon(key string) error {
	return n.Store.Assignments.Ensure(store.EnsureAssignment{Key: key, Assign: n.enqueue(n.suits(key))})
}
