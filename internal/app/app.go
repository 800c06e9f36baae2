// Package app wires Errand's components together, starts them and stops them.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/relay"
	"errand/internal/storage/backup"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// ErrLocked means that another process is using the data directory. FindAddress returns its address.
var ErrLocked = store.ErrLocked

// These PostgreSQL errors may be temporary, so the caller can retry Start.
var (
	ErrUnreachable = store.ErrUnreachable
	ErrNameTaken   = store.ErrNameTaken
)

// Options are the arguments of Start.
type Options struct {
	Config *config.Config
	Log    slog.Handler
	// Serve turns on channels, schedules, recovery and config reloading. Without Serve, the app listens on a
	// random loopback port and executes only the runs that its clients ask for.
	Serve bool
	// Listen overrides the listen address in the config.
	Listen string
}

// An App is a running Errand.
type App struct {
	// Address is where the API listens.
	Address Address
	// Evicted is closed if the cluster has removed this node. The caller must then close the App, and may
	// start a new one.
	Evicted <-chan struct{}
	// StopRequested is closed by `errand stop`. The caller must then call Stop.
	StopRequested <-chan struct{}
	// HasNodes reports whether any cluster node was serving from the database when the App started.
	HasNodes bool

	server *server
	// endsChildren is set by Stop.
	endsChildren bool
	// closers are called in reverse order by Close.
	closers []func() error
}

// Start opens the data directory and starts every component.
func Start(options Options) (_ *App, err error) {
	cfg, app := options.Config, &App{}
	defer func() {
		if err != nil {
			_ = app.Close()
		}
	}()
	redactor := redact.New(cfg.Secrets...)
	log := slog.New(redactor.Handler(options.Log))

	d, err := openDeployment(options, log)
	if err != nil {
		return nil, err
	}
	app.closers, app.Evicted = append(app.closers, d.close), d.evicted()
	backup.ClearScratch(cfg.Data)
	app.onClose(func() { backup.ClearScratch(cfg.Data) })
	if app.server, err = listen(options, d); err != nil {
		return nil, err
	}
	app.Address = app.server.address
	app.closers = append(app.closers, app.server.close)
	redactor.Add(app.Address.Token)

	procs, err := proc.Open(filepath.Join(cfg.Data, proc.DirName), cfg.MaxProcesses)
	if err != nil {
		return nil, err
	}
	procs.Redactor = redactor
	if options.Serve && runtime.GOOS != "windows" {
		procs.Handover = cfg.Handover
	}
	app.onClose(func() {
		if !app.endsChildren {
			procs.Detach()
		}
		procs.Close()
	})
	tools, err := listenForTools(procs, cfg.Data, options.Serve)
	if err != nil {
		return nil, err
	}
	app.onClose(tools.close)

	c := newComponents(options, d, redactor, adapterDeps{newHTTPClient(), procs, relay.NewClient(procs), log}, app.server, tools)
	app.StopRequested = c.stopRequested
	app.onClose(func() { c.shutdown(app.endsChildren) })
	if err := c.access.Reload(); err != nil {
		return nil, err
	}
	if err := c.configure(cfg); err != nil {
		return nil, err
	}
	c.tasks.Go(func() { c.runner.FollowRights(c.ctx) })
	if err := d.start(); err != nil {
		return nil, err
	}
	app.HasNodes = len(d.nodes()) > 0
	c.tasks.Go(func() {
		c.db.Runs.KeepIndexed(c.ctx, func(err error) {
			log.Warn("cannot index runs for search and usage; trying again in a minute", "error", err)
		})
	})
	if options.Serve {
		c.tasks.Go(c.revokeRemovedPeople)
		c.tasks.Go(c.watchConfig)
		c.tasks.Go(c.retentionLoop)
		c.tasks.Go(func() { c.runner.ReleaseStaleJobs(c.ctx) })
	}
	go c.serveTools()

	if err = app.server.start(log, c.handler(app.server)); err != nil {
		return nil, fmt.Errorf("leave the server's address in the data directory: %w", err)
	}
	return app, nil
}

func (a *App) onClose(stop func()) {
	a.closers = append(a.closers, func() error { stop(); return nil })
}

// WaitForClients returns when no client is connected, or ctx is done. After the last client has left, no new
// client can connect. onSlow is called if the wait takes more than a second.
func (a *App) WaitForClients(ctx context.Context, onSlow func()) {
	notice := time.AfterFunc(time.Second, onSlow)
	defer notice.Stop()
	a.server.waitForClients(ctx)
}

// Stop is like Close, but ends every child process.
func (a *App) Stop() error {
	a.endsChildren = true
	return a.Close()
}

// Close leaves the children that have work with their keepers, gives other work a few seconds to finish, and
// stops every component. Unfinished work resumes at the next start. The children that an App starts without
// Serve end with it.
func (a *App) Close() (err error) {
	for _, stop := range slices.Backward(a.closers) {
		err = errors.Join(err, stop())
	}
	return err
}
