// Package openai is the adapter for any server with an OpenAI-compatible HTTP API.
//
// A Client sends requests and reads event streams, in two dialects: Chat Completions and Responses. Adapters
// for servers that extend the API also use Client.
package openai

import (
	"context"
	"errors"
	"net/http"
	"sync"

	"errand/internal/agent"
)

var errClosed = agent.Mark(errors.New("ask the model: the agent was closed"), agent.ErrCutOff)

// Agent sends prompts to one model on one server. It keeps no state between turns.
type Agent struct {
	endpoint *Endpoint
	settings Settings

	closed context.Context
	close  context.CancelFunc
	turns  sync.RWMutex // read-locked by each turn, so that Close can wait for them
}

// New returns an agent for validated settings. The HTTP client must have no Timeout, because that would cut
// off long answers. It should keep one idle connection for each concurrent turn.
func New(settings Settings, client *http.Client) *Agent {
	a := &Agent{endpoint: NewEndpoint(settings.URL, string(settings.Key), settings.IdleTimeout, client), settings: settings}
	a.closed, a.close = context.WithCancel(context.Background())
	return a
}

// Traits implements agent.Agent.
func (*Agent) Traits() agent.Traits { return agent.Traits{Repeatable: true, NeedsHistory: true} }

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	a.turns.RLock()
	defer a.turns.RUnlock()
	switch {
	case a.closed.Err() != nil:
		return errClosed
	case turn.Attach != "":
		return agent.ErrTurnLost
	case turn.MustRestore:
		return agent.ErrSessionLost
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.closed, func() { cancel(errClosed) })()

	err := a.ask(ctx, turn, host)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (a *Agent) ask(ctx context.Context, turn agent.Turn, host agent.Host) error {
	q := Question{Model: a.settings.Model, System: a.settings.System, History: turn.History, Prompt: turn.Prompt}
	if err := q.Attach(turn.Files); err != nil {
		return err
	}
	if a.settings.API == Responses {
		_, err := a.endpoint.Respond(ctx, q, host)
		return err
	}
	return a.endpoint.Chat(ctx, q, host)
}

// Release implements agent.Agent.
func (*Agent) Release(string) {}

// Close implements agent.Agent.
func (a *Agent) Close() {
	a.close()
	a.turns.Lock()
	defer a.turns.Unlock()
	a.endpoint.client.CloseIdleConnections()
}
