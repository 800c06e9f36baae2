package app

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"errand/internal/core/flow"
	"errand/internal/source/draft"
)

// draftCheckTimeout limits the agents' health checks before a flow is drafted.
const draftCheckTimeout = 10 * time.Second

func (c *components) channelNames() []string {
	return append([]string{}, slices.Sorted(maps.Keys(c.current().bots))...)
}

func (c *components) flowCheckEnv() flow.CheckEnv {
	env := flow.CheckEnv{Agents: map[string][]string{}, Channels: c.channelNames()}
	for name, a := range c.current().agents {
		env.Agents[name] = a.Config.Effects
	}
	return env
}

// draftAgents lists the agents that a drafted flow can use, with their problems. An agent whose check times
// out counts as working.
func (c *components) draftAgents(ctx context.Context) []draft.Agent {
	ctx, cancel := context.WithTimeout(ctx, draftCheckTimeout)
	defer cancel()
	current := c.current()
	agents := make([]draft.Agent, len(current.agents))
	var checks sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(current.agents)) {
		a := current.agents[name]
		agents[i] = draft.Agent{Name: name, Kind: a.Config.Kind, Effects: a.Config.Effects}
		checks.Go(func() {
			for _, result := range (agentChecker{c.sandbox, c.procs}).check(ctx, name, a, false) {
				if !result.OK && ctx.Err() == nil {
					agents[i].Problem = c.redactor.String(result.Detail)
				}
			}
		})
	}
	checks.Wait()
	return agents
}
