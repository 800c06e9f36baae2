package app

import (
	"context"
	"log/slog"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/cluster"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// clusterNode is the deployment of a process that shares a PostgreSQL database, and the work, with other
// nodes.
type clusterNode struct {
	*cluster.Bots
	node *cluster.Node
	// joinConfig is the config at the time of joining, which determines the node's name.
	joinConfig *config.Config
	components *components
}

func joinCluster(options Options, log *slog.Logger) (deployment, error) {
	node, err := cluster.Join(options.Config, options.Serve, log)
	if err != nil {
		return nil, err
	}
	return &clusterNode{Bots: node.Bots, node: node, joinConfig: options.Config}, nil
}

func (n *clusterNode) database() *store.DB            { return n.node.Store.DB }
func (n *clusterNode) remoteFiles() blob.Remote       { return n.node.Store.Files }
func (n *clusterNode) runsAgent(a *config.Agent) bool { return n.joinConfig.RunsAgent(a) }
func (n *clusterNode) isLeader() bool                 { return n.node.IsLeader() }
func (n *clusterNode) evicted() <-chan struct{}       { return n.node.Lost() }
func (n *clusterNode) drain()                         { n.node.Drain() }
func (n *clusterNode) closeBots(ctx context.Context)  { n.Close(ctx) }
func (n *clusterNode) close() error                   { return n.node.Close() }

// token returns the cluster's shared token. It also writes the token to the data directory, where people look
// for it.
func (n *clusterNode) token() (string, error) {
	own, err := loadOrCreateSecret(n.joinConfig.Data, tokenFile)
	if err != nil {
		return "", err
	}
	shared, err := n.node.Store.Token(own)
	if err == nil && shared != own {
		err = writeSecret(n.joinConfig.Data, tokenFile, shared)
	}
	return shared, err
}

func (n *clusterNode) attach(c *components) runner.Dispatcher {
	n.components, n.Fetch, n.Mask = c, c.files.Fetch, c.redactor.String
	n.node.SetInfo(c.url, Version())
	return n.node.Queues
}

func (n *clusterNode) apply(next *snapshot, routes []delivery.Route) {
	bots := map[string]cluster.Bot{}
	for _, route := range routes {
		bots[route.Link.Account()] = cluster.Bot{Route: route, Receiver: next.bots[route.Name].chat}
	}
	n.Configure(bots)
	if err := n.node.Queues.Configure(next.agents); err != nil {
		n.components.log.Error("this node may not take the work of all its agents until the config is saved again", "error", err)
	}
}

func (n *clusterNode) start() error {
	c, node := n.components, n.node
	node.Queues.Runner, node.Scheduler, node.OnLease = c.runner, c.schedules, c.procs.ExtendLease
	node.OnRunEnd = func(id string) { c.tools.OnRunEnd(run.Run{ID: id}) }
	node.ReloadPeople = c.access.Reload
	return node.Start()
}

func (n *clusterNode) botHealth(bot *channel.Link) (channel.Health, string) {
	return n.Health(bot.Account())
}

func (n *clusterNode) nodes() (nodes []client.NodeStatus) {
	for _, peer := range n.node.Peers() {
		node := client.NodeStatus{
			Name: peer.Name, State: "ready", URL: peer.URL, Version: peer.Version, Since: peer.Since,
			Agents: append([]string{}, peer.Agents...), Queues: peer.Queues, RunsSchedules: peer.Scheduler,
		}
		if peer.Late {
			node.State = "silent"
		} else if !peer.Ready {
			node.State = "unready"
		}
		nodes = append(nodes, node)
	}
	return nodes
}
