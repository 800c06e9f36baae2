package app

import (
	"context"
	"log/slog"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/engine/delivery"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// A deployment hides the differences between a single process with SQLite and a node of a cluster. The
// methods are listed in life-cycle order.
type deployment interface {
	database() *store.DB
	// token returns the API token to use if the config has none.
	token() (string, error)
	// attach passes in the components, after the file store exists. On one machine it returns nil.
	attach(*components) runner.Dispatcher
	remoteFiles() blob.Remote
	// runsAgent reports whether the agent may run on this node.
	runsAgent(*config.Agent) bool
	// apply installs the bots of a new config.
	apply(*snapshot, []delivery.Route)
	// start resumes unfinished runs, and starts the bots and the scheduler, if the process is serving.
	start() error

	runner.Outbox
	Resend(id string) error
	deploymentState
	isLeader() bool
	// evicted is closed if other nodes have taken over this node's work.
	evicted() <-chan struct{}

	// drain stops accepting new work.
	drain()
	// closeBots sends due messages until ctx is done, and then disconnects the bots.
	closeBots(ctx context.Context)
	close() error
}

// deploymentState is the part of a deployment that status and doctor read.
type deploymentState interface {
	// botHealth returns the state of a bot's connection, and the node that holds the connection.
	botHealth(bot *channel.Link) (_ channel.Health, node string)
	nodes() []client.NodeStatus
}

func openDeployment(options Options, log *slog.Logger) (deployment, error) {
	if options.Config.Database != "" {
		return joinCluster(options, log)
	}
	db, err := store.Open(options.Config.Data)
	if err != nil {
		return nil, err
	}
	n := &singleNode{db: db, dataDir: options.Config.Data}
	n.Outbox = delivery.New(db.Deliveries, log, func(file channel.File) (channel.File, error) { return n.components.files.Fetch(file) })
	return n, nil
}
