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

// examinePatience is how long a draft waits to learn which agents work.
const examinePatience = 10 * time.Second

func (p *parts) channelNames() []string {
	return append([]string{}, slices.Sorted(maps.Keys(p.current().bots))...)
}

func (p *parts) flowSurroundings() flow.CheckEnv {
	around := flow.CheckEnv{Agents: map[string][]string{}, Channels: p.channelNames()}
	for name, a := range p.current().agents {
		around.Agents[name] = a.Config.Effects
	}
	return around
}

// draftAgents gives the benefit of the doubt to an agent that is slow to be examined.
func (p *parts) draftAgents(ctx context.Context) []draft.Agent {
	ctx, cancel := context.WithTimeout(ctx, examinePatience)
	defer cancel()
	arranged := p.current()
	agents := make([]draft.Agent, len(arranged.agents))
	var examining sync.WaitGroup
	for i, name := range slices.Sorted(maps.Keys(arranged.agents)) {
		a := arranged.agents[name]
		agents[i] = draft.Agent{Name: name, Kind: a.Config.Kind, Effects: a.Config.Effects}
		examining.Go(func() {
			for _, found := range examineAgent(ctx, a, arranged.config.Workspace, false) {
				if !found.OK && ctx.Err() == nil {
					agents[i].Problem = p.redactor.String(found.Detail)
				}
			}
		})
	}
	examining.Wait()
	return agents
}
