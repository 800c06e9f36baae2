package e2e

import (
	"fmt"
	"slices"
	"testing"

	"errand/internal/client"
)

// A node is a server among others.
type node struct {
	*server
	name string
	site *site
}

// nodeConfig is the start of the config of a node with a data directory of its own.
func nodeConfig(name, database string) string {
	return fmt.Sprintf("listen: 127.0.0.1:0\ndata: ../data-%s\ntoken: %s\nnode: %s\ndatabase: %s\n", name, token, name, database)
}

// launchNode starts a node in the site's workspace, and returns what waits until it serves.
func (s *site) launchNode(name, database, config string) func() node {
	s.write(name+".yaml", nodeConfig(name, database)+config)
	p := s.start("serve", "--json", "--config", name+".yaml")
	return func() node { return node{s.served(p), name, s} }
}

// startNode starts one as if on a machine of its own.
func startNode(t testing.TB, name, database, config string) node {
	t.Helper()
	return newSite(t, "").launchNode(name, database, config)()
}

// awaitNodes waits until each of the nodes has just these as ready, and all its channels connected.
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

// holderFirst returns the nodes with the one that holds a channel in front.
func holderFirst(channel string, nodes []node) []node {
	channels := nodes[0].report().Channels
	name := channels[slices.IndexFunc(channels, func(c client.ChannelStatus) bool { return c.Name == channel })].Node
	i := slices.IndexFunc(nodes, func(n node) bool { return n.name == name })
	return append(slices.Clone(nodes[i:]), nodes[:i]...)
}
