package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/config"
	"errand/internal/text/redact"
)

const joinRetryInterval = 500 * time.Millisecond

func serveCommand(in *invocation) *cobra.Command {
	command := &cobra.Command{Use: "serve", Short: "Run the channels, the schedules, the API and the workbench", Args: cobra.NoArgs}
	listen := command.Flags().String("listen", "", "the `ADDR` of the API (default: listen in errand.yaml, or 127.0.0.1:8700)")
	command.RunE = in.action(func(ctx context.Context, _ []string) error {
		c, err := in.loadConfig()
		if err != nil {
			return err
		}
		options := app.Options{Config: c, Serve: true, Log: slog.NewTextHandler(os.Stderr, nil)}
		if in.json {
			options.Log = slog.NewJSONHandler(os.Stderr, nil)
		}
		if *listen != "" {
			if options.Listen, err = config.ListenAddress(*listen); err != nil {
				return usagef("--listen: %v", err)
			}
		}

		// A log that nobody reads must not end the server. The signal is caught, because children would inherit an ignored one.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
		terminated := ctx
		ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
		defer stop()
		server, err := startServer(ctx, options, false)
		if err != nil {
			return err
		}
		_ = in.printResult(struct {
			URL    string `json:"url"`
			SignIn string `json:"sign_in"`
			Data   string `json:"data"`
		}{server.Address.URL, server.Address.SignInLink(), c.Data}, func() {
			fmt.Fprintf(in.out, "Errand is serving on %s, with its data in %s\n", server.Address.URL, c.Data)
			fmt.Fprintf(in.out, "Open the workbench: %s\n", server.Address.SignInLink())
			if c.File == "" {
				fmt.Fprintln(in.progress, "There is no errand.yaml yet. In another terminal, try `errand ask --agent echo hello`, then `errand init`.")
			}
		})

		return keepServing(ctx, terminated, server, options)
	})
	return command
}

// keepServing closes the server when ctx is done. Its children go on only if terminated is done too, which
// means SIGTERM and not Ctrl-C. If the server loses its lease in the cluster, keepServing stops it at once and
// starts a new one.
func keepServing(ctx, terminated context.Context, server *app.App, options app.Options) (err error) {
	for {
		select {
		case <-ctx.Done():
			signal.Reset(os.Interrupt) // A second Ctrl-C kills the process. Recovery makes that safe.
			if terminated.Err() != nil {
				return server.Close()
			}
			return server.Stop()
		case <-server.StopRequested:
			return server.Stop()
		case <-server.Evicted:
		}
		slog.New(options.Log).Error("this node has lost its lease; it stops its agents and its bots, and joins again")
		_ = server.Stop()
		if edited, err := app.ReloadConfig(options.Config); err == nil {
			options.Config = edited
		}
		server, err = startServer(ctx, options, true)
		if err != nil && ctx.Err() != nil {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// startServer starts the server. It retries while the data directory is locked, the database is unreachable,
// or an earlier node with the same name still has its lease. On a restart, it retries after every error.
func startServer(ctx context.Context, options app.Options, isRestart bool) (server *app.App, err error) {
	c, lastCause := options.Config, ""
	for start := time.Now(); ; {
		err = retryWhileLocked(ctx, func() (err error) {
			server, err = app.Start(options)
			if other := (&connection{config: c}); errors.Is(err, app.ErrLocked) && other.connectExisting(ctx) {
				other.Close()
				if other.servingHere {
					return fmt.Errorf("another Errand is already serving from the data directory %s; stop it first, or set data in errand.yaml", c.Data)
				}
			}
			return err
		})
		retryable := isRestart || errors.Is(err, app.ErrUnreachable) || errors.Is(err, app.ErrNameTaken) && time.Since(start) < c.Lease+time.Second
		if err == nil || !retryable {
			return server, err
		}
		if cause, _, _ := strings.Cut(err.Error(), ":"); cause != lastCause {
			lastCause = cause
			slog.New(redact.New(c.Secrets...).Handler(options.Log)).Warn("cannot join the other nodes yet, and will keep trying", "error", err)
		}
		select {
		case <-time.After(joinRetryInterval):
		case <-ctx.Done():
			return nil, err
		}
	}
}
