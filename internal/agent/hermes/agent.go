// Package hermes is the adapter for the API server of Hermes Agent's gateway.
//
// A finder locates the gateway and checks it, and can repair a local gateway that does not answer. A
// connector caches the resulting connection, and replaces it when it breaks. A turn is sent over that
// connection as a run, a response or a chat completion.
package hermes

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"errand/internal/agent"
	"errand/internal/agent/command"
	"errand/internal/agent/openai"
	"errand/internal/host/proc"
)

var errClosed = agent.Mark(errors.New("ask Hermes: the agent was closed"), agent.ErrCutOff)

// Agent talks to one profile of one Hermes.
type Agent struct {
	settings  Settings
	bridge    *command.Agent // runs HERMES_BRIDGE_COMMAND; nil if a gateway is used
	connector *connector
	chains    chains
	turns     runningTurns
	calls     *agent.Calls
}

var (
	_ agent.Agent   = (*Agent)(nil)
	_ agent.Starter = (*Agent)(nil)
	_ agent.Checker = (*Agent)(nil)
	_ agent.Steerer = (*Agent)(nil)
)

// New returns an agent for validated settings. It reads the environment, but no files. The HTTP client must
// have no Timeout. procs runs only HERMES_BRIDGE_COMMAND, because a gateway must outlive Errand.
func New(settings Settings, client *http.Client, procs *proc.Supervisor, log *slog.Logger) *Agent {
	a := &Agent{settings: settings.withBridgeVariables(), calls: agent.NewCalls()}
	a.connector = &connector{finder: newFinder(a.settings, client), log: log, ctx: a.calls.Context()}
	if line := a.settings.bridgeCommand(); line != "" {
		a.bridge = newBridge(line, procs)
	}
	return a
}

// Traits implements agent.Agent. Errand keeps the history, because Hermes releases differ in what they
// remember. A remote Hermes has no access to this machine's files.
func (a *Agent) Traits() agent.Traits {
	local := a.settings.URL == ""
	if !local {
		s, _ := a.connector.finder.installation() // With a URL, there is no error.
		local = s != nil
	}
	bridged := a.bridge != nil
	return agent.Traits{NeedsHistory: !bridged, OpensSessions: !bridged, StartsProcesses: bridged, HasFiles: local, NeverAsks: bridged}
}

// Start implements agent.Starter. It finds the gateway, and repairs it if necessary.
func (a *Agent) Start(ctx context.Context) error {
	if a.bridge != nil {
		return nil
	}
	return a.calls.Run(ctx, func(ctx context.Context, _ context.CancelCauseFunc) error {
		_, err := a.connector.get(ctx, func() {})
		return err
	})
}

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	return a.calls.Run(ctx, func(ctx context.Context, cancel context.CancelCauseFunc) error {
		return a.run(context.WithValue(ctx, abortKey{}, cancel), turn, host)
	})
}

func (a *Agent) run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	switch {
	case turn.MustRestore && turn.Attach == "":
		return agent.ErrSessionLost
	case a.bridge != nil:
		return a.runBridge(ctx, turn, host)
	case turn.Session == "" && turn.Attach == "":
		turn.Session = "errand-" + strings.ToLower(rand.Text())
		if err := host.SessionOpened(agent.Session{ID: turn.Session}); err != nil {
			return err
		}
	}
	stale, err := a.attempt(ctx, turn, host)
	if stale && (turn.Attach != "" || errors.Is(err, agent.ErrNotStarted)) {
		_, err = a.attempt(ctx, turn, host)
	}
	if turn.Attach != "" && errors.Is(err, agent.ErrNotStarted) {
		// This attempt sent nothing, but the attempt that started the run did.
		return agent.Mark(errors.New(err.Error()), agent.ErrCutOff)
	}
	return err
}

// attempt runs a turn over the current connection, and drops it if the gateway has died or changed its key.
func (a *Agent) attempt(ctx context.Context, turn agent.Turn, host agent.Host) (stale bool, err error) {
	conn, err := a.connector.get(ctx, func() { host.Observe(agent.Stage("starting Hermes")) })
	if err != nil {
		return false, agent.Mark(err, agent.ErrNotStarted)
	}
	masked := newMaskingHost(host, conn.secrets)
	defer masked.flush()
	err = a.send(ctx, conn, turn, masked)
	stale = isStale(err)
	if stale || errors.Is(err, agent.ErrCutOff) {
		a.connector.drop(conn)
	}
	return stale, mask(conn.secrets, err)
}

func isStale(err error) bool {
	return errors.Is(err, openai.ErrUnreachable) || openai.Status(err) == http.StatusUnauthorized
}

// Release implements agent.Agent.
func (a *Agent) Release(key string) { a.chains.forget(key) }

// Close implements agent.Agent. The gateway keeps running, even if this agent started it.
func (a *Agent) Close() {
	a.calls.Close(errClosed)
	a.connector.close()
}

// abortKey is the key under which a turn's context holds its own cancel function.
type abortKey struct{}

// guard calls f, and fails the turn if f panics.
func guard(turn context.Context, f func()) {
	if err := agent.CatchPanic(func() error { f(); return nil }); err != nil {
		turn.Value(abortKey{}).(context.CancelCauseFunc)(err)
	}
}
