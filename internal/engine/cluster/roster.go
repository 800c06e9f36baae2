package cluster

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/storage/store"
)

// A Status is what a node says of itself, with each renewal of its lease.
type Status struct {
	URL     string    `json:"url"`
	Version string    `json:"version"`
	Since   time.Time `json:"since"`
	// Ready means that it takes duties.
	Ready bool `json:"ready"`
	// Agents are those that it can run, and Accounts the bots that it can hold.
	Agents   []string `json:"agents"`
	Accounts []string `json:"accounts"`

	// The rest is what it holds: the clock, bots by account, and how many lines.
	Scheduler bool                      `json:"clock"`
	Bots      map[string]channel.Health `json:"bots"`
	Queues    int                       `json:"lines"`
}

// A Peer is a node that serves. It may be this one.
type Peer struct {
	ID, Name string
	// Late means that it has missed a few renewals, and may be dead.
	Late bool
	Status
}

// A roster is what this node knows of the nodes.
type roster struct {
	store  *store.Cluster
	nudged chan struct{}
	// reporters add what changes by itself to the node's report. They are set before its start.
	reporters []func(*Status)

	mu    sync.Mutex
	own   Status
	peers []Peer
	// given counts the duties that this node has given each peer since the last refresh.
	given map[string]int
}

func newRoster(s *store.Cluster) *roster {
	return &roster{store: s, nudged: make(chan struct{}, 1), own: Status{Since: time.Now()}, given: map[string]int{}}
}

// nudge asks for an early refresh.
func (r *roster) nudge() { signal(r.nudged) }

func (r *roster) report(change func(*Status)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.own)
}

func (r *roster) addReporter(add func(*Status)) {
	r.report(func(*Status) { r.reporters = append(r.reporters, add) })
}

func (r *roster) ownReport() Status {
	r.mu.Lock()
	own, reporters := r.own, r.reporters
	r.mu.Unlock()
	for _, add := range reporters {
		add(&own)
	}
	return own
}

// refresh reads the nodes, and returns all of them, also those that do not serve or have expired.
func (r *roster) refresh() ([]store.Node, error) {
	nodes, err := r.store.Nodes()
	if err != nil {
		return nil, err
	}
	var peers []Peer
	for _, node := range nodes {
		peer := Peer{ID: node.ID, Name: node.Name, Late: node.Late}
		if node.Serving && !node.Expired && json.Unmarshal(node.Report, &peer.Status) == nil {
			peers = append(peers, peer)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.peers = peers
	clear(r.given)
	return nodes, nil
}

func (r *roster) list() []Peer {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.peers
}

func (r *roster) any(is func(Peer) bool) bool { return slices.ContainsFunc(r.list(), is) }

// choose returns the id of the best ready node for a duty: one that suits it, then its home, then one that
// is on time, then the least busy. With none ready it is this node's, which leaves the duty to be adopted.
func (r *roster) choose(home string, suits func(Peer) bool) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(r.peers), func(p Peer) bool { return !p.Ready })
	if len(ready) == 0 {
		return r.store.ID
	}
	best := slices.MinFunc(ready, func(a, b Peer) int {
		return cmp.Or(trueFirst(suits(a), suits(b)), trueFirst(a.Name == home, b.Name == home), trueFirst(!a.Late, !b.Late),
			cmp.Compare(a.Queues+len(a.Bots)+r.given[a.ID], b.Queues+len(b.Bots)+r.given[b.ID]))
	})
	r.given[best.ID]++
	return best.ID
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// Peers lists the nodes that serve, by name, as they were a moment ago.
func (n *Node) Peers() []Peer { return n.roster.list() }

// SetInfo sets what the node reports of its address, its version and the agents that it can run.
func (n *Node) SetInfo(url, version string, agents []string) {
	n.roster.report(func(r *Status) { r.URL, r.Version, r.Agents = url, version, agents })
}
