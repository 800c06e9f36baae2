package app

import (
	"context"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// singleNode is the deployment of one process with SQLite, which does all the work itself.
type singleNode struct {
	*delivery.Outbox
	db         *store.DB
	dataDir    string
	components *components

	started     bool
	connections channel.Connections
}

func (n *singleNode) database() *store.DB        { return n.db }
func (n *singleNode) token() (string, error)     { return loadOrCreateSecret(n.dataDir, tokenFile) }
func (*singleNode) remoteFiles() blob.Remote     { return nil }
func (*singleNode) runsAgent(*config.Agent) bool { return true }
func (*singleNode) nodes() []client.NodeStatus   { return nil }
func (*singleNode) isLeader() bool               { return true }
func (*singleNode) evicted() <-chan struct{}     { return nil }
func (*singleNode) drain()                       {}
func (n *singleNode) close() error               { return n.db.Close() }

func (*singleNode) botHealth(bot *channel.Link) (channel.Health, string) { return bot.Health(), "" }

func (n *singleNode) attach(c *components) runner.Dispatcher {
	n.components = c
	return nil
}

func (n *singleNode) apply(_ *snapshot, routes []delivery.Route) {
	n.SetRoutes(routes)
	if n.started {
		n.connectBots()
	}
}

func (n *singleNode) start() error {
	c := n.components
	if !c.serving {
		return nil
	}
	if err := n.Start(); err != nil {
		return err
	}
	if err := c.runner.Recover(); err != nil {
		return err
	}
	n.started = true
	n.connectBots()
	c.tasks.Go(func() { c.schedules.Run(c.ctx) })
	return nil
}

func (n *singleNode) connectBots() {
	wanted := map[*channel.Link]channel.Receiver{}
	for _, b := range n.components.current().bots {
		wanted[b.link] = b.chat
	}
	n.connections.Set(context.Background(), wanted)
}

func (n *singleNode) closeBots(ctx context.Context) {
	n.Close(ctx)
	n.connections.Set(ctx, nil)
}
