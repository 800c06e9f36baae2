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

// member is the stand of a node, which does the work that falls to it.
type member struct {
	*cluster.Bots
	node  *cluster.Node
	lines *cluster.Queues
	clock *cluster.SchedulerLeader[schedule.Request, schedule.Response]
	// joined is the config that it has its name from.
	joined *config.Config
	parts  *parts
}

func joinNodes(options Options, log *slog.Logger) (stand, error) {
	node, err := cluster.Join(options.Config, options.Serve, log)
	if err != nil {
		return nil, err
	}
	return &member{node: node, lines: cluster.NewQueues(node), clock: cluster.NewSchedulerLeader[schedule.Request, schedule.Response](node), joined: options.Config}, nil
}

func (m *member) ledger() *store.DB             { return m.node.Store.DB }
func (m *member) remoteFiles() blob.Remote      { return m.node.Store.Files }
func (m *member) schedules() schedule.Service   { return schedule.Remote(m.clock.Call) }
func (m *member) has(a *config.Agent) bool      { return m.joined.RunsAgent(a) }
func (m *member) keepsSchedules() bool          { return m.clock.IsLeader() }
func (m *member) lost() <-chan struct{}         { return m.node.Lost() }
func (m *member) retire()                       { m.node.Drain() }
func (m *member) closeBots(ctx context.Context) { m.Close(ctx) }
func (m *member) close() error                  { return m.node.Close() }

// token also leaves the nodes' token in the data directory, where people look for it.
func (m *member) token() (string, error) {
	own, err := keptToken(m.joined.Data)
	if err != nil {
		return "", err
	}
	shared, err := m.node.Store.Token(own)
	if err == nil && shared != own {
		err = writeToken(m.joined.Data, shared)
	}
	return shared, err
}

func (m *member) enlist(p *parts) (runner.Cluster, func(run.Run)) {
	m.parts, m.Bots = p, cluster.NewBots(m.node, p.files, p.redactor.String)
	return m.lines, m.node.BroadcastRunEnds(p.ended)
}

func (m *member) arrange(next *arrangement, routes []delivery.Route) {
	var bots []cluster.Bot
	for _, route := range routes {
		bots = append(bots, cluster.Bot{Route: route, Receiver: next.bots[route.Name].chat})
	}
	m.Configure(bots)
	var agents []string
	for name, a := range next.agents {
		if !a.Remote {
			agents = append(agents, name)
		}
	}
	slices.Sort(agents)
	m.node.SetInfo(m.parts.url, Version(), agents)
}

func (m *member) start() error {
	m.lines.Runner, m.clock.Scheduler = m.parts.runner, m.parts.schedules
	return m.node.Start()
}

func (m *member) callback(bot *channel.Link, local http.Handler) http.Handler {
	return m.Callback(bot.Account(), local)
}

func (m *member) health(bot *channel.Link) (channel.Health, string) { return m.Health(bot.Account()) }

func (m *member) nodes() (nodes []client.NodeStatus) {
	for _, p := range m.node.Peers() {
		node := client.NodeStatus{
			Name: p.Name, State: "ready", URL: p.URL, Version: p.Version, Since: p.Since,
			Agents: append([]string{}, p.Agents...), Queues: p.Queues, RunsSchedules: p.Scheduler,
		}
		if p.Late {
			node.State = "silent"
		} else if !p.Ready {
			node.State = "unready"
		}
		nodes = append(nodes, node)
	}
	return nodes
}
