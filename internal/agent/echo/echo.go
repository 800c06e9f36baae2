// Package echo is a built-in agent that repeats its prompt.
package echo

import (
	"context"

	"errand/internal/agent"
)

// Settings is empty, because echo needs no configuration.
type Settings struct{}

// Agent answers every prompt with the prompt.
type Agent struct{}

// Traits implements agent.Agent.
func (Agent) Traits() agent.Traits { return agent.Traits{Repeatable: true} }

// Run implements agent.Agent.
func (Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	host.Observe(agent.Text(turn.Prompt))
	return nil
}

// Release implements agent.Agent.
func (Agent) Release(string) {}

// Close implements agent.Agent.
func (Agent) Close() {}
