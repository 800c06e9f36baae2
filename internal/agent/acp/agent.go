// Package acp runs agents that speak version 1 of the Agent Client Protocol (ACP) on their standard input and
// output.
//
// An Agent starts processes when turns need them, and has one peer for each process. A peer holds sessions,
// and a session runs one turn at a time. The peer's read loop passes each update directly to the host of its
// turn.
package acp

import (
	"cmp"
	"context"
	"sync"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// Agent implements agent.Agent.
type Agent struct {
	settings  Settings
	procs     *proc.Supervisor
	peerGroup sync.WaitGroup // counts the running peers

	mu       sync.Mutex
	closed   bool
	shared   map[string]*peer // by sandbox.Policy.Key
	peers    map[*peer]struct{}
	sessions map[string]*session // by key
}

var _ agent.Agent = (*Agent)(nil)

// New returns an agent for validated settings. No process starts until the first turn.
func New(settings Settings, procs *proc.Supervisor) *Agent {
	return &Agent{settings: settings, procs: procs, shared: map[string]*peer{}, peers: map[*peer]struct{}{}, sessions: map[string]*session{}}
}

// Traits implements agent.Agent.
func (*Agent) Traits() agent.Traits {
	return agent.Traits{OpensSessions: true, TakesTools: true, StartsProcesses: true, HasFiles: true}
}

// Run implements agent.Agent.
func (a *Agent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if turn.Attach != "" {
		return agent.ErrTurnLost
	}
	s, err := a.acquireSession(turn)
	if err != nil {
		return agent.Mark(err, agent.ErrNotStarted)
	}
	defer a.releaseSession(s)

	err = s.prepare(ctx, turn, host)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err != nil {
		return err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	t := newTurn(ctx, abort, s, host)
	err = t.run(ctx, turn)
	return cmp.Or(err, s.storeTranscriptID(t.transcriptID.Load(), host))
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
	a.closed = true
	for p := range a.peers {
		p.stop(proc.ErrClosed)
	}
	a.mu.Unlock()
	a.peerGroup.Wait()
}
