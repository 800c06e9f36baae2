package openai

import (
	"context"
	"net/http"

	"errand/internal/agent"
	"errand/internal/host/relay"
)

// Relayed is an Agent whose requests go on while Errand restarts.
type Relayed struct {
	*Agent
	relay *relay.Client
}

// NewRelayed is like New, for an agent that sends its prompts through a relay.
func NewRelayed(settings Settings, httpClient *http.Client, client *relay.Client) *Relayed {
	return &Relayed{New(settings, &http.Client{Transport: relay.Transport{Direct: httpClient.Transport}}), client}
}

// Traits implements agent.Agent.
func (r *Relayed) Traits() agent.Traits {
	traits := r.Agent.Traits()
	traits.HasKeeper = true
	return traits
}

// Run implements agent.Agent. To attach, it runs the turn again, and the relay answers with what it already has.
func (r *Relayed) Run(ctx context.Context, turn agent.Turn, host agent.Host) (err error) {
	var job *relay.Job
	isAttached := turn.Attach != ""
	if !isAttached {
		if job, err = r.relay.Begin(ctx, turn.Job); err != nil {
			return agent.Mark(err, agent.ErrNotStarted)
		}
	} else if job, turn.Attach = r.relay.Attach(turn.Attach), ""; job == nil {
		return agent.ErrTurnLost
	}
	defer job.End()
	if err = r.Agent.Run(job.Context(ctx), turn, host); err != nil && isAttached && job.IsLost() && ctx.Err() == nil {
		return agent.ErrTurnLost
	}
	return err
}
