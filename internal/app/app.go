// Package app is the one place that puts Errand's parts together, starts them and stops them.
package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"time"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/storage/backup"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// ErrLocked means that another process has the data directory. Find says how to reach it.
var ErrLocked = store.ErrLocked

// These refusals of PostgreSQL's may pass.
var (
	ErrUnreachable = store.ErrUnreachable
	ErrNameTaken   = store.ErrNameTaken
)

// Options say how to run.
type Options struct {
	Config *config.Config
	Log    slog.Handler
	// Serve turns on channels, schedules, recovery and reloading. Without it the app listens on a loopback port
	// of its own and drives only the runs that it is asked about.
	Serve bool
	// Listen replaces the config's address.
	Listen string
}

// An App is a running Errand.
type App struct {
	// Address is where its API listens.
	Address Address
	// Lost is closed if it loses its place among the nodes. It must then be closed, and may be started again.
	Lost <-chan struct{}
	// HasNodes means that, at its start, some node was serving from its database.
	HasNodes bool

	server *server
	// stops are run in reverse.
	stops []func() error
}

// Start opens the data directory and starts every part.
func Start(options Options) (_ *App, err error) {
	c, app := options.Config, &App{}
	defer func() {
		if err != nil {
			_ = app.Close()
		}
	}()
	redactor := redact.New(c.Secrets...)
	log := slog.New(redactor.Handler(options.Log))

	stand, err := takeStand(options, log)
	if err != nil {
		return nil, err
	}
	app.stops, app.Lost = append(app.stops, stand.close), stand.lost()
	backup.ClearScratch(c.Data)
	app.onClose(func() { backup.ClearScratch(c.Data) })
	if app.server, err = listen(options, stand); err != nil {
		return nil, err
	}
	app.Address = app.server.address
	app.stops = append(app.stops, app.server.close)
	redactor.Add(app.Address.Token)

	procs, err := proc.Open(filepath.Join(c.Data, "processes"), c.MaxProcesses)
	if err != nil {
		return nil, err
	}
	app.onClose(procs.Close)
	procs.Redactor = redactor

	p := assemble(options, stand, redactor, supplies{newHTTPClient(), procs, log}, app.server)
	app.onClose(p.shutDown)
	if err := p.configure(c); err != nil {
		return nil, err
	}
	if err := stand.start(); err != nil {
		return nil, err
	}
	if app.HasNodes = len(stand.nodes()) > 0; options.Serve {
		p.serve()
	}

	if err = app.server.start(log, p.handler(app.server)); err != nil {
		return nil, fmt.Errorf("leave the server's address in the data directory: %w", err)
	}
	return app, nil
}

func (a *App) onClose(stop func()) {
	a.stops = append(a.stops, func() error { stop(); return nil })
}

// WaitForClients returns when no client is connected, or ctx is done. From then on none can connect.
// waiting is called first if that takes more than a moment.
func (a *App) WaitForClients(ctx context.Context, waiting func()) {
	notice := time.AfterFunc(time.Second, waiting)
	defer notice.Stop()
	a.server.awaitClients(ctx)
}

// Close drains briefly and stops every part. What is unfinished is left to the next start.
func (a *App) Close() (err error) {
	for _, stop := range slices.Backward(a.stops) {
		err = errors.Join(err, stop())
	}
	return err
}
