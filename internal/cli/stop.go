package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"errand/internal/app"
	"errand/internal/client"
	"errand/internal/config"
)

// stopTimeout is how long `errand stop` waits for the server to exit.
const stopTimeout = time.Minute

type stopResult struct {
	// Stopped means that a server was running.
	Stopped bool `json:"stopped"`
	// Ended counts the processes that were running without a server.
	Ended int    `json:"ended"`
	Data  string `json:"data"`
}

func stopCommand(in *invocation) *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "End the server, and all its agents and commands", Args: cobra.NoArgs,
		RunE: in.action(func(ctx context.Context, _ []string) error {
			if err := in.refuseRemote(); err != nil {
				return err
			}
			cfg, configErr := in.loadConfig()
			if invalid, ok := errors.AsType[*config.InvalidError](configErr); ok {
				cfg = invalid.Partial // A bad edit must not prevent a stop.
			} else if configErr != nil {
				return configErr
			}
			result, err := stopAll(ctx, cfg)
			if err != nil {
				return err
			}
			if configErr != nil && !result.Stopped && result.Ended == 0 {
				return configErr // The fault may hide the real data directory.
			}
			return in.printResult(result, func() { fmt.Fprintln(in.out, result.describe()) })
		}),
	}
}

// stopAll asks the server to stop, if there is one. The data directory's lock shows when it is gone.
func stopAll(ctx context.Context, cfg *config.Config) (result stopResult, err error) {
	result.Data = cfg.Data
	for deadline := time.Now().Add(stopTimeout); ; time.Sleep(lockRetryInterval) {
		if result.Ended, err = app.EndChildren(cfg); !errors.Is(err, app.ErrLocked) {
			return result, err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return result, fmt.Errorf("%w, and has not stopped, or was started again; see its log and `errand status`", err)
		}
		if c := (&connection{config: cfg}); !result.Stopped && c.connectExisting(ctx) {
			err := c.Stop(ctx)
			c.Close()
			if _, refused := errors.AsType[*client.Problem](err); refused {
				return result, err
			}
			result.Stopped = err == nil // Any other error may mean that the server was already exiting.
		}
	}
}

func (r stopResult) describe() string {
	const next = " Unfinished runs are taken up at the next start."
	switch {
	case r.Stopped:
		return "Stopped Errand, and ended its agents and commands." + next
	case r.Ended == 1:
		return "Errand was not running. Ended 1 agent or command that it had left running." + next
	case r.Ended > 1:
		return fmt.Sprintf("Errand was not running. Ended %d agents or commands that it had left running.", r.Ended) + next
	}
	return "Nothing to stop: Errand is not running with the data in " + r.Data + ", and has left nothing running."
}
