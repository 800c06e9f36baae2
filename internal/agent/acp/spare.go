package acp

import (
	"context"

	"errand/internal/agent"
)

var _ agent.Preparer = (*Agent)(nil)

// Prepare implements agent.Preparer.
func (a *Agent) Prepare(ctx context.Context, turn agent.Turn) error {
	s, err := a.acquireSession(turn)
	if err != nil {
		return err
	}
	defer a.releaseSession(s)
	a.mu.Lock()
	s.isSpare = true
	a.mu.Unlock()
	return s.open(ctx, turn, func(agent.Event) {})
}

// IsPrepared implements agent.Preparer.
func (a *Agent) IsPrepared(key string) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[key]
	return s != nil && !s.peer.retired
}

// moveSession gives an idle session to another key, in the place of that key's own. The caller holds a.mu.
func (a *Agent) moveSession(s *session, key string) {
	if old := a.sessions[key]; old != nil {
		a.removeSession(old)
	}
	delete(a.sessions, s.key)
	s.key, s.isSpare, a.sessions[key] = key, false, s
}
