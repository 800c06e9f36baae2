package app

import (
	"context"
	"maps"
	"slices"
	"sync"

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

	started bool
	// connected maps each connected bot to the function that disconnects it.
	connected map[*bot]func()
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

func (n *singleNode) apply(next *snapshot, routes []delivery.Route) {
	n.SetRoutes(routes)
	kept := slices.Collect(maps.Values(next.bots))
	for b, disconnect := range n.connected {
		if !slices.Contains(kept, b) {
			disconnect()
			delete(n.connected, b)
		}
	}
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

// connectBots starts the bots that are not listening yet.
func (n *singleNode) connectBots() {
	for _, b := range n.components.current().bots {
		if n.connected[b] == nil {
			n.connected[b] = b.link.Start(context.Background(), b.chat)
		}
	}
}

func (n *singleNode) closeBots(ctx context.Context) {
	n.Close(ctx)
	var bots sync.WaitGroup
	for _, disconnect := range n.connected {
		bots.Go(disconnect)
	}
	bots.Wait()
}
