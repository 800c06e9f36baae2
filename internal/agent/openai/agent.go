// Package openai is the adapter for any server with an OpenAI-compatible HTTP API.
//
// A Client sends requests and reads event streams, in two dialects: Chat Completions and Responses. Adapters
// for servers that extend the API also use Client.
package openai

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/setting"
)

var errClosed = agent.Mark(errors.New("ask the model: the agent was closed"), agent.ErrCutOff)

// Agent sends prompts to one model on one server. It keeps no state between turns.
type Agent struct {
	client   *Client
	settings Settings
	calls    *agent.Calls
}

// New returns an agent for validated settings. The HTTP client must have no Timeout, because that would cut
// off long answers. It should keep one idle connection for each concurrent turn.
func New(settings Settings, httpClient *http.Client) *Agent {
	client := NewClient(settings.URL, string(settings.Key), settings.IdleTimeout, httpClient)
	return &Agent{client: client, settings: settings, calls: agent.NewCalls()}
}

// Traits implements agent.Agent.
func (*Agent) Traits() agent.Traits { return agent.Traits{Repeatable: true, NeedsHistory: true} }

// Adjustable implements agent.Adjuster.
func (a *Agent) Adjustable() ([]setting.Name, setting.Values) {
	return []setting.Name{setting.Model, setting.Effort}, setting.Values{Model: a.settings.Model, Effort: a.settings.Effort}
}

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	return a.calls.Run(ctx, func(ctx context.Context, _ context.CancelCauseFunc) error { return a.ask(ctx, turn, host) })
}

func (a *Agent) ask(ctx context.Context, turn agent.Turn, host agent.Host) error {
	switch {
	case turn.Attach != "":
		return agent.ErrTurnLost
	case turn.MustRestore:
		return agent.ErrSessionLost
	}
	req := Request{
		Model: cmp.Or(turn.Settings.Model, a.settings.Model), Effort: cmp.Or(turn.Settings.Effort, a.settings.Effort),
		System: strings.Trim(a.settings.System+"\n\n"+turn.Instructions, "\n"), History: turn.History, Prompt: turn.Prompt,
		repeatable: !turn.Unrepeatable,
	}
	if err := req.Attach(turn.Files); err != nil {
		return err
	}
	for {
		filter := &thinkFilter{Host: host, mayStartInside: !strings.Contains(req.Prompt, "think>")}
		err := a.send(ctx, a.client.WithHeader("Traceparent", turn.TraceParent), req, filter)
		filter.flush()
		if isOverflow(err) && !filter.spoke && len(req.History) > 0 {
			req.History = withoutOldest(req.History)
			continue
		}
		if left := len(turn.History) - len(req.History); left > 0 {
			host.Observe(agent.Note(fmt.Sprintf("the model's context is full, so the oldest %d of %d earlier exchanges were left out", left, len(turn.History))))
		}
		return err
	}
}

func (a *Agent) send(ctx context.Context, client *Client, req Request, host agent.Host) error {
	if a.settings.API == Responses {
		_, err := client.Respond(ctx, req, host)
		return err
	}
	return client.Chat(ctx, req, host)
}

// Release implements agent.Agent.
func (*Agent) Release(string) {}

// Close implements agent.Agent.
func (a *Agent) Close() {
	a.calls.Close(errClosed)
	a.client.httpClient.CloseIdleConnections()
}
