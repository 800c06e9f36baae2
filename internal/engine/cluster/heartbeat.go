package cluster

import (
	"encoding/json"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/channel"
	"errand/internal/storage/store"
)

// heartbeatInterval is how often a node renews its lease and checks the other nodes.
const heartbeatInterval = 500 * time.Millisecond

// A Status is what a node reports with each heartbeat. Nodes of other releases read it too.
type Status struct {
	URL     string    `json:"url"`
	Version string    `json:"version"`
	Since   time.Time `json:"since"`
	Ready   bool      `json:"ready"`
	// Agents lists the agents that the node can run, and Targets the DBOS queues that it listens to.
	Agents  []string `json:"agents"`
	Targets []string `json:"targets"`
	// These fields say what the node holds: the scheduler, bots by account, and the number of queues.
	Scheduler bool                      `json:"scheduler"`
	Bots      map[string]channel.Health `json:"bots"`
	Queues    int                       `json:"queues"`
}

// A Peer is a serving node. It may be this node.
type Peer struct {
	store.Node
	Status
}

// A heartbeat holds a node's lease. The node stops itself shortly before the others may evict it, so that its
// agents have stopped when another node takes over.
type heartbeat struct {
	// term is how long the node may keep working, counted from the start of the last successful renewal.
	term   time.Duration
	until  atomic.Pointer[time.Time]
	expiry *time.Timer
	peers  atomic.Pointer[[]Peer]

	// statusMu is held during a renewal, so that an older status cannot overwrite a newer one.
	statusMu sync.Mutex
	status   Status
}

func (n *Node) startHeartbeat(lease time.Duration) {
	n.term, n.status.Since = lease*8/10, time.Now()
	n.until.Store(new(time.Now().Add(n.term)))
	n.peers.Store(new([]Peer))
	n.expiry = time.AfterFunc(n.term, n.Store.Abandon)
	n.tasks.Go(func() {
		for n.sleep(heartbeatInterval) {
			_ = n.renewLease() // if this keeps failing, the lease expires
		}
	})
}

// sleep returns false if the node has stopped.
func (n *Node) sleep(d time.Duration) bool { return channel.Sleep(n.ctx, d) }

func (n *Node) renewLease() error {
	n.statusMu.Lock()
	defer n.statusMu.Unlock()
	until := time.Now().Add(n.term)
	n.status.Scheduler, n.status.Bots, n.status.Queues = n.IsLeader(), n.Bots.healths(), n.Queues.count("")
	if err := n.Store.RenewLease(n.status); err != nil {
		return err
	}
	n.until.Store(&until)
	n.expiry.Reset(time.Until(until))
	if !n.status.Ready {
		return nil
	}
	return n.OnLease(until)
}

// hasLease reports whether the lease still holds, even right after a freeze when the timer has not fired yet.
func (n *Node) hasLease() bool {
	valid := time.Now().Before(*n.until.Load())
	if !valid {
		n.Store.Abandon()
	}
	return valid
}

func (n *Node) updateStatus(change func(*Status)) {
	n.statusMu.Lock()
	defer n.statusMu.Unlock()
	change(&n.status)
}

// SetInfo sets the address and the version that the node reports.
func (n *Node) SetInfo(url, version string) {
	n.updateStatus(func(s *Status) { s.URL, s.Version = url, version })
}

// Peers lists the serving nodes as of the last heartbeat, sorted by name.
func (n *Node) Peers() []Peer { return *n.peers.Load() }

// isServed reports whether any node can take work.
func (n *Node) isServed() bool { return n.serving || len(n.Peers()) > 0 }

// readNodes updates Peers. It returns all nodes, even those that have expired or are not serving.
func (n *Node) readNodes() ([]store.Node, error) {
	nodes, err := n.Store.Nodes()
	var peers []Peer
	for _, node := range nodes {
		if peer := (Peer{Node: node}); node.Serving && !node.Expired && json.Unmarshal(node.Report, &peer.Status) == nil {
			peers = append(peers, peer)
		}
	}
	if err == nil {
		n.peers.Store(&peers)
	}
	return nodes, err
}
