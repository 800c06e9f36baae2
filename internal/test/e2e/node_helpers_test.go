package e2e

import (
	"fmt"
	"slices"
	"testing"

	"errand/internal/client"
)

// A node is one server of a cluster.
type node struct {
	*server
	name    string
	fixture *fixture
}

// nodeConfig returns the first lines of a node's config. Each node has its own data directory.
func nodeConfig(name, database string) string {
	return fmt.Sprintf("listen: 127.0.0.1:0\ndata: ../data-%s\ntoken: %s\nnode: %s\ndatabase: %s\n", name, token, name, database)
}

// launchNode starts a node in the fixture's workspace. It returns a function that waits until the node is
// serving.
func (f *fixture) launchNode(name, database, config string) func() node {
	f.write(name+".yaml", nodeConfig(name, database)+config)
	f.t.Cleanup(func() { endKeepers(f.dataDir() + "-" + name) })
	p := f.start("serve", "--json", "--config", name+".yaml")
	return func() node { return node{f.awaitServer(p), name, f} }
}

// startNode starts a node in a new fixture, as if it ran on a separate machine.
func startNode(t testing.TB, name, database, config string) node {
	t.Helper()
	return newFixture(t, "").launchNode(name, database, config)()
}

// awaitNodes waits until each node is healthy and sees exactly these nodes as ready.
func awaitNodes(nodes ...node) {
	for _, n := range nodes {
		n.t.Helper()
		pollUntil(n.t, "the nodes know each other", func() bool {
			status, err := n.api.Status(n.t.Context())
			return err == nil && status.Health == "ok" && len(status.Nodes) == len(nodes) &&
				!slices.ContainsFunc(status.Nodes, func(peer client.NodeStatus) bool { return peer.State != "ready" })
		})
	}
}

// holderFirst returns the nodes, rotated so that the node that holds the channel comes first.
func holderFirst(channel string, nodes []node) []node {
	channels := nodes[0].status().Channels
	name := channels[slices.IndexFunc(channels, func(c client.ChannelStatus) bool { return c.Name == channel })].Node
	i := slices.IndexFunc(nodes, func(n node) bool { return n.name == name })
	return append(slices.Clone(nodes[i:]), nodes[:i]...)
}
