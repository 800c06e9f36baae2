// Package acp runs agents that speak version 1 of the Agent Client Protocol (ACP) on their standard input and
// output.
//
// An Agent starts processes when turns need them, and has one peer for each process. A peer holds sessions,
// and a session runs one turn at a time. The peer's read loop passes each update directly to the host of its
// turn.
package acp

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"sync"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// Agent implements agent.Agent.
type Agent struct {
	settings  Settings
	procs     *proc.Supervisor
	peerGroup sync.WaitGroup // counts the running peers

	closing chan struct{}
	// latePrefix starts the handles of this Agent's late output.
	latePrefix string

	mu       sync.Mutex
	closed   bool
	shared   map[string]*peer // by sandbox.Policy.Key
	peers    map[*peer]struct{}
	sessions map[string]*session // by key
	// keptTurns holds the turns of inherited processes that nobody has attached to yet, by job.
	keptTurns map[string]*keptTurn
}

var _ agent.Agent = (*Agent)(nil)

// New returns an agent for validated settings. No process starts until the first turn.
func New(settings Settings, procs *proc.Supervisor) *Agent {
	return &Agent{
		settings: settings, procs: procs, closing: make(chan struct{}), latePrefix: latePrefix + rand.Text() + "/",
		shared: map[string]*peer{}, peers: map[*peer]struct{}{}, sessions: map[string]*session{}, keptTurns: map[string]*keptTurn{},
	}
}

// Traits implements agent.Agent.
func (*Agent) Traits() agent.Traits {
	return agent.Traits{OpensSessions: true, TakesTools: true, StartsProcesses: true, HasFiles: true, TakesAudio: true}
}

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, request agent.Turn, host agent.Host) error {
	switch { // Attach even if ctx is done, because the turn must then be cancelled.
	case strings.HasPrefix(request.Attach, latePrefix):
		return a.followLate(ctx, request, host)
	case request.Attach != "":
		return a.attach(ctx, request, host)
	}
	err := a.prompt(ctx, request, host)
	if errors.Is(err, errSessionDead) {
		host.Observe(agent.Note(agent.Truncate("Starting the agent again, after this error: " + err.Error())))
		err = a.prompt(ctx, request, host)
	}
	return err
}

func (a *Agent) prompt(ctx context.Context, request agent.Turn, host agent.Host) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	s, err := a.acquireSession(request)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	defer a.releaseSession(s)

	err = s.prepare(ctx, request, host)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	return s.runTurn(ctx, request, host, func(t *turn) error { return t.prompt(request) })
}

// Release implements agent.Agent. If no other key has a session in the same process, Release stops the
// process and waits for it. That is the only way to end the child processes that the session started.
func (a *Agent) Release(key string) {
	a.mu.Lock()
	s := a.sessions[key]
	if s == nil || s.busy {
		a.mu.Unlock()
		return
	}
	a.setHeld(s, false)
	if a.isOnlySession(s) {
		a.retire(s.peer)
	}
	a.removeSession(s)
	a.mu.Unlock()
	s.peer.waitIfStopped()
}

// Close implements agent.Agent.
func (a *Agent) Close() {
	a.mu.Lock()
	if !a.closed {
		a.closed = true
		close(a.closing)
	}
	for p := range a.peers {
		p.stop(proc.ErrClosed)
	}
	a.mu.Unlock()
	a.peerGroup.Wait()
}
