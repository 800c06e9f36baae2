package app

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// alone is the stand of a process that does all the work itself.
type alone struct {
	*delivery.Outbox
	store *store.DB
	data  string
	parts *parts

	started bool
	// connected has, for each bot that is, what disconnects it.
	connected map[*bot]func()
}

func (a *alone) ledger() *store.DB           { return a.store }
func (a *alone) token() (string, error)      { return keptToken(a.data) }
func (a *alone) schedules() schedule.Service { return a.parts.schedules }
func (*alone) remoteFiles() blob.Remote      { return nil }
func (*alone) has(*config.Agent) bool        { return true }
func (*alone) nodes() []client.NodeStatus    { return nil }
func (*alone) keepsSchedules() bool          { return true }
func (*alone) lost() <-chan struct{}         { return nil }
func (*alone) retire()                       {}
func (a *alone) close() error                { return a.store.Close() }

func (*alone) callback(_ *channel.Link, local http.Handler) http.Handler { return local }
func (*alone) health(bot *channel.Link) (channel.Health, string)         { return bot.Health(), "" }

func (a *alone) enlist(p *parts) (runner.Cluster, func(run.Run)) {
	a.parts = p
	return nil, p.ended
}

func (a *alone) arrange(next *arrangement, routes []delivery.Route) {
	a.SetRoutes(routes)
	kept := slices.Collect(maps.Values(next.bots))
	for b, disconnect := range a.connected {
		if !slices.Contains(kept, b) {
			disconnect()
			delete(a.connected, b)
		}
	}
	if a.started {
		a.connect()
	}
}

func (a *alone) start() error {
	p := a.parts
	if !p.serving {
		return nil
	}
	if err := a.Start(); err != nil {
		return err
	}
	if err := p.runner.Recover(); err != nil {
		return err
	}
	a.started = true
	a.connect()
	p.tasks.Go(func() { p.schedules.Run(p.life) })
	return nil
}

// connect starts the bots that are not listening yet.
func (a *alone) connect() {
	for _, b := range a.parts.current().bots {
		if a.connected[b] == nil {
			a.connected[b] = b.link.Start(context.Background(), b.chat)
		}
	}
}

func (a *alone) closeBots(ctx context.Context) {
	a.Close(ctx)
	var bots sync.WaitGroup
	for _, disconnect := range a.connected {
		bots.Go(disconnect)
	}
	bots.Wait()
}
