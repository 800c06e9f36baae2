package app

import (
	"context"
	"log/slog"
	"net/http"
	"slices"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/cluster"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// clusterNode is the deployment of a process that shares a PostgreSQL database, and the work, with other
// nodes.
type clusterNode struct {
	*cluster.Bots
	node   *cluster.Node
	queues *cluster.Queues
	leader *cluster.SchedulerLeader[schedule.Request, schedule.Response]
	// joinConfig is the config at the time of joining, which determines the node's name.
	joinConfig *config.Config
	components *components
}

func joinCluster(options Options, log *slog.Logger) (deployment, error) {
	node, err := cluster.Join(options.Config, options.Serve, log)
	if err != nil {
		return nil, err
	}
	return &clusterNode{node: node, queues: cluster.NewQueues(node), leader: cluster.NewSchedulerLeader[schedule.Request, schedule.Response](node), joinConfig: options.Config}, nil
}

func (n *clusterNode) database() *store.DB            { return n.node.Store.DB }
func (n *clusterNode) remoteFiles() blob.Remote       { return n.node.Store.Files }
func (n *clusterNode) schedules() schedule.Service    { return schedule.Remote(n.leader.Call) }
func (n *clusterNode) runsAgent(a *config.Agent) bool { return n.joinConfig.RunsAgent(a) }
func (n *clusterNode) isLeader() bool                 { return n.leader.IsLeader() }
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

func (n *clusterNode) attach(c *components) (runner.Cluster, func(run.Run)) {
	n.components, n.Bots = c, cluster.NewBots(n.node, c.files, c.redactor.String)
	return n.queues, n.node.BroadcastRunEnds(c.onRunEnd)
}

func (n *clusterNode) apply(next *snapshot, routes []delivery.Route) {
	var bots []cluster.Bot
	for _, route := range routes {
		bots = append(bots, cluster.Bot{Route: route, Receiver: next.bots[route.Name].chat})
	}
	n.Configure(bots)
	var agents []string
	for name, a := range next.agents {
		if !a.Remote {
			agents = append(agents, name)
		}
	}
	slices.Sort(agents)
	n.node.SetInfo(n.components.url, Version(), agents)
}

func (n *clusterNode) start() error {
	n.queues.Runner, n.leader.Scheduler = n.components.runner, n.components.schedules
	return n.node.Start()
}

func (n *clusterNode) callback(bot *channel.Link, local http.Handler) http.Handler {
	return n.Callback(bot.Account(), local)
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
