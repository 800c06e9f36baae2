package hermes

import (
	"context"
	"fmt"
	"math"
	"runtime"

	"errand/internal/agent"
	"errand/internal/agent/command"
	"errand/internal/host/proc"
)

// newBridge returns the agent for HERMES_BRIDGE_COMMAND, which is a shell command that reads a
// prompt and prints the answer. It has no idle timeout, because no setting could raise one.
func newBridge(line string, procs *proc.Supervisor) *command.Agent {
	settings := command.Defaults()
	settings.Command, settings.IdleTimeout = []string{"sh", "-c", line}, math.MaxInt64
	if runtime.GOOS == "windows" {
		settings.Command = []string{"cmd", "/c", line}
	}
	if home := getenv("HERMES_HOME"); home != "" {
		settings.Env = map[string]string{"HERMES_HOME": home}
	}
	return command.New(*settings, procs)
}

func (a *Agent) runBridge(ctx context.Context, turn agent.Turn, host agent.Host) error {
	turn.Prompt, turn.Files = withPaths(turn.Prompt, turn.Files), nil
	if err := a.bridge.Run(ctx, turn, host); err != nil {
		return fmt.Errorf("run HERMES_BRIDGE_COMMAND: %w", err)
	}
	return nil
}
