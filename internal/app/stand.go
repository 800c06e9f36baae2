package app

import (
	"context"
	"log/slog"
	"net/http"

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

// A stand is all that differs between a process that is alone with its SQLite and a node among others.
// The methods are listed in the order of a life.
type stand interface {
	ledger() *store.DB
	// token returns the one to use where the config has none.
	token() (string, error)
	// enlist gives it the parts, once they have their shelf. It returns the runner's Peers, and whom the
	// runner tells of a run's end.
	enlist(*parts) (peers runner.Cluster, ended func(run.Run))
	schedules() schedule.Service
	remoteFiles() blob.Remote
	// has reports whether an agent may run here.
	has(*config.Agent) bool
	// arrange puts a config's bots in force.
	arrange(*arrangement, []delivery.Route)
	// start takes up the unfinished work, the bots and the clock, if it is serving.
	start() error

	runner.Outbox
	Resend(id string) error
	// callback returns the way to the adapter that is listening for a bot.
	callback(bot *channel.Link, local http.Handler) http.Handler
	// health is that of a bot's connection, on whichever node that is.
	health(bot *channel.Link) (_ channel.Health, node string)
	nodes() []client.NodeStatus
	keepsSchedules() bool
	// lost is closed if others have taken over its work.
	lost() <-chan struct{}

	// retire takes on nothing new.
	retire()
	// closeBots delivers what is due until ctx is done, and then disconnects them.
	closeBots(ctx context.Context)
	close() error
}

func takeStand(options Options, log *slog.Logger) (stand, error) {
	if options.Config.Database != "" {
		return joinNodes(options, log)
	}
	ledger, err := store.Open(options.Config.Data)
	if err != nil {
		return nil, err
	}
	return &alone{Outbox: delivery.New(ledger.Deliveries, log), store: ledger, data: options.Config.Data, connected: map[*bot]func(){}}, nil
}
