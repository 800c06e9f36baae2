package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"time"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/config"
)

const (
	// lockTimeout is how long to wait for the process that has locked the data directory to answer requests
	// or to release the lock.
	lockTimeout       = 15 * time.Second
	lockRetryInterval = 50 * time.Millisecond
)

// A connection is a command's API client, with facts about the server behind it.
type connection struct {
	*client.Client
	config *config.Config
	// configErr is set if the config is invalid and was loaded only in part.
	configErr error
	// remote is set if ERRAND_URL names the server. The config is then empty.
	remote *app.Address
	// embedded is the server that this command started because none was running. It may be nil.
	embedded *app.App
	// servingHere means that the client talks to `errand serve`. serving means that `errand serve` runs here
	// or on another node.
	servingHere, serving bool
}

// withConnection adapts the body of a command that needs the API.
func (in *invocation) withConnection(body func(ctx context.Context, c *connection, args []string) error) runFunc {
	return in.action(func(ctx context.Context, args []string) error {
		c, err := in.connect(ctx)
		if err != nil {
			return err
		}
		return errors.Join(body(ctx, c, args), c.close(ctx, in))
	})
}

func (in *invocation) connect(ctx context.Context) (*connection, error) {
	if address := in.remoteURL(); address != "" {
		return connectRemote(ctx, address)
	}
	cfg, err := in.loadConfig()
	if err == nil {
		c := &connection{config: cfg}
		return c, c.dial(ctx, in)
	}
	// A running server may still work: it keeps its config after a bad edit, and it may have environment
	// variables that this shell lacks.
	if invalid, ok := errors.AsType[*config.InvalidError](err); ok {
		if c := (&connection{config: invalid.Partial, configErr: err}); c.connectExisting(ctx) {
			return c, nil
		}
	}
	return nil, err
}

// dial connects to the server that owns the data directory. If there is none, it starts an embedded server.
func (c *connection) dial(ctx context.Context, in *invocation) error {
	return retryWhileLocked(ctx, func() (err error) {
		log := slog.NewTextHandler(in.progress, &slog.HandlerOptions{Level: slog.LevelError})
		if c.embedded, err = app.Start(app.Options{Config: c.config, Log: log}); err == nil {
			c.Client, c.servingHere, c.serving = client.New(c.embedded.Address.URL, c.embedded.Address.Token), false, c.embedded.HasNodes
		} else if errors.Is(err, app.ErrLocked) && c.connectExisting(ctx) {
			return nil
		}
		return err
	})
}

// redial returns how a long command finds its server again. If `errand serve` stops, the command waits for it to
// restart. If another command's embedded server stops, it starts its own.
func (c *connection) redial(in *invocation) func(context.Context) (*client.Client, error) {
	return func(ctx context.Context) (*client.Client, error) {
		switch {
		case c.embedded != nil, c.connectExisting(ctx):
		case c.servingHere, c.remote != nil:
			return nil, errors.New("no server answers")
		default:
			if err := c.dial(ctx, in); err != nil {
				return nil, err
			}
		}
		return c.Client, nil
	}
}

// address returns the remote server's address, or else the one that is stored in the data directory.
func (c *connection) address() (app.Address, error) {
	if c.remote != nil {
		return *c.remote, nil
	}
	return app.FindAddress(c.config)
}

// connectExisting connects to a running server, and reports whether it answered.
func (c *connection) connectExisting(ctx context.Context) bool {
	address, err := c.address()
	return err == nil && c.connectTo(ctx, address) == nil
}

func (c *connection) connectTo(ctx context.Context, address app.Address) error {
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	api := client.New(address.URL, address.Token)
	status, err := api.Status(ctx)
	if err == nil {
		c.Client, c.servingHere, c.serving = api, status.Serving, status.Serving || len(status.Nodes) > 0
	}
	return err
}

// retryWhileLocked calls try again while another process has locked the data directory, for up to
// lockTimeout.
func retryWhileLocked(ctx context.Context, try func() error) error {
	for deadline := time.Now().Add(lockTimeout); ; time.Sleep(lockRetryInterval) {
		if err := try(); !errors.Is(err, app.ErrLocked) || time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
	}
}

// reconnect waits for a stopped server to restart, and reports whether it did.
func (c *connection) reconnect(ctx context.Context, interrupts <-chan os.Signal) bool {
	c.Close()
	for deadline := time.Now().Add(4 * lockTimeout); c.embedded == nil && time.Now().Before(deadline); {
		select {
		case <-time.After(4 * lockRetryInterval):
		case <-interrupts:
			return false
		case <-ctx.Done():
			return false
		}
		if c.connectExisting(ctx) {
			return true
		}
	}
	return false
}

// close closes the client. It stops the embedded server, if any, after other commands have finished using it.
func (c *connection) close(ctx context.Context, in *invocation) error {
	c.Close()
	if c.embedded == nil {
		return nil
	}
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	c.embedded.WaitForClients(ctx, func() { fmt.Fprintln(in.progress, "Waiting for another command that is using this one's server.") })
	return c.embedded.Close()
}
