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

// A Status is what a node reports about itself each time it renews its lease.
type Status struct {
	URL     string    `json:"url"`
	Version string    `json:"version"`
	Since   time.Time `json:"since"`
	// Ready means that the node takes assignments.
	Ready bool `json:"ready"`
	// Agents lists the agents that the node can run, and Accounts the bots that it can connect.
	Agents   []string `json:"agents"`
	Accounts []string `json:"accounts"`

	// These fields say what the node holds: the scheduler, bots by account, and the number of queues.
	Scheduler bool                      `json:"clock"`
	Bots      map[string]channel.Health `json:"bots"`
	Queues    int                       `json:"lines"`
}

// A Peer is a serving node. It may be this node.
type Peer struct {
	ID, Name string
	// Late means that the node has missed a few renewals, and may be dead.
	Late bool
	Status
}

// membership is this node's view of the cluster's nodes.
type membership struct {
	store            *store.Cluster
	refreshRequested chan struct{}
	// reporters add the current values to the node's status. They are registered before the node starts.
	reporters []func(*Status)

	mu    sync.Mutex
	own   Status
	peers []Peer
	// assigned counts the assignments that this node has given to each peer since the last refresh.
	assigned map[string]int
}

func newMembership(s *store.Cluster) *membership {
	return &membership{store: s, refreshRequested: make(chan struct{}, 1), own: Status{Since: time.Now()}, assigned: map[string]int{}}
}

// requestRefresh asks for a refresh before the next heartbeat.
func (m *membership) requestRefresh() { signal(m.refreshRequested) }

func (m *membership) updateStatus(change func(*Status)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.own)
}

func (m *membership) ownStatus() Status {
	m.mu.Lock()
	own, reporters := m.own, m.reporters
	m.mu.Unlock()
	for _, add := range reporters {
		add(&own)
	}
	return own
}

// refresh reads the nodes from the database. It returns all of them, even expired and non-serving nodes.
func (m *membership) refresh() ([]store.Node, error) {
	nodes, err := m.store.Nodes()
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
	m.mu.Lock()
	defer m.mu.Unlock()
	m.peers = peers
	clear(m.assigned)
	return nodes, nil
}

func (n *Node) anyPeer(matches func(Peer) bool) bool { return slices.ContainsFunc(n.Peers(), matches) }

// choose returns the id of the best ready node for an assignment. It prefers, in this order, a suitable node,
// the home node, a node that is not late, and the least busy node. If no node is ready it returns this node's
// id, and the assignment is adopted later.
func (m *membership) choose(home string, suits func(Peer) bool) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	ready := slices.DeleteFunc(slices.Clone(m.peers), func(p Peer) bool { return !p.Ready })
	if len(ready) == 0 {
		return m.store.ID
	}
	best := slices.MinFunc(ready, func(a, b Peer) int {
		return cmp.Or(trueFirst(suits(a), suits(b)), trueFirst(a.Name == home, b.Name == home), trueFirst(!a.Late, !b.Late),
			cmp.Compare(a.Queues+len(a.Bots)+m.assigned[a.ID], b.Queues+len(b.Bots)+m.assigned[b.ID]))
	})
	m.assigned[best.ID]++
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

// Peers lists the serving nodes as of the last refresh, sorted by name.
func (n *Node) Peers() []Peer {
	n.members.mu.Lock()
	defer n.members.mu.Unlock()
	return n.members.peers
}

// SetInfo sets the address, version and agents that the node reports.
func (n *Node) SetInfo(url, version string, agents []string) {
	n.members.updateStatus(func(s *Status) { s.URL, s.Version, s.Agents = url, version, agents })
}

func (m *membership) addReporter(add func(*Status)) {
	m.updateStatus(func(*Status) { m.reporters = append(m.reporters, add) })
}
