package acp

import (
	"errors"
	"time"

	"errand/internal/agent"
	"errand/internal/host/proc"
)

// This file decides which process serves a turn, and when sessions and processes end.

var errRetired = errors.New("its process is no longer in use")

// acquireSession returns the open session that the turn continues, or else a new session that is not open
// yet.
func (a *Agent) acquireSession(turn agent.Turn) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.closed {
		return nil, proc.ErrClosed
	}
	dedicated := turn.Isolated || a.settings.Process == PerConversation || !turn.Sandbox.IsShareable()
	if rulesArePerProcess(a.settings.Product) && a.settings.asks(turn) != isAskingMode(a.settings.Mode) {
		dedicated = true
	}
	if spare := a.sessions[turn.Spare]; spare != nil && turn.Spare != "" && !spare.busy {
		a.moveSession(spare, turn.Key)
	}
	var previous *peer
	if s := a.sessions[turn.Key]; s != nil {
		if s.serves(turn) && (s.peer.dedicated || !dedicated) && a.acquirePeer(s.peer) {
			s.busy = true
			return s, nil
		}
		if previous = s.peer; dedicated && s.storedID == turn.Session && previous.info.AgentCapabilities.Session.Close == nil {
			a.retire(previous) // It would keep an outdated copy of the session.
		}
		a.removeSession(s)
	}

	p := a.shared[turn.Sandbox.Key()]
	if p != nil && a.settings.Product == openCode && !sharesOpenCodeRules(p.dir, turn.Dir) {
		dedicated = true
	}
	if dedicated || p == nil || !a.acquirePeer(p) {
		p = a.startPeer(turn, dedicated)
	}
	s := a.newSession(turn, p)
	a.sessions[s.key], s.previous = s, previous
	return s, nil
}

// acquireIdleSession returns a key's open session, even if its process takes no more prompts. It may return nil.
func (a *Agent) acquireIdleSession(key string) *session {
	a.mu.Lock()
	defer a.mu.Unlock()
	s := a.sessions[key]
	if s == nil || s.busy || a.closed {
		return nil
	}
	s.busy = true
	a.countTurn(s.peer)
	return s
}

// releaseSession ends a turn's use of its session and process. If that stops the process, it waits for the
// exit. So an agent that ignored a cancel has really stopped when Run returns.
func (a *Agent) releaseSession(s *session) {
	p := s.peer
	a.mu.Lock()
	s.busy = false
	if p.broken.Load() {
		a.retire(p)
	}
	if s.id == "" || p.broken.Load() || p.retired && !s.working.Load() {
		a.removeSession(s)
	} else {
		a.keepIdle(s)
	}
	a.releasePeer(p)
	a.mu.Unlock()
	p.waitIfStopped()
}

// countTurn counts one more active turn on p, even if p takes no more prompts. The caller holds a.mu.
func (a *Agent) countTurn(p *peer) {
	if !a.acquirePeer(p) {
		p.activeTurns++
	}
}

// releasePeer counts one active turn less on p. The caller holds a.mu.
func (a *Agent) releasePeer(p *peer) {
	p.activeTurns--
	if p.retired || p.activeTurns == 0 && p.process == nil {
		a.retire(p)
	} else if p.activeTurns == 0 {
		p.process.Idle()
		p.idle.reset(a.settings.KeepAlive, func() { a.expirePeer(p) })
	}
}

func (a *Agent) expireSession(s *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !s.busy && s.idle.expired() {
		a.removeSession(s)
	}
}

func (a *Agent) expirePeer(p *peer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if p.activeTurns == 0 && p.idle.expired() {
		a.retire(p)
	}
}

// startPeer starts a peer and counts one active turn on it. The caller holds a.mu.
func (a *Agent) startPeer(turn agent.Turn, dedicated bool) *peer {
	p := newPeer(&a.settings, a.procs, turn.Dir, turn.Sandbox.WithProgram(a.settings.Command), dedicated)
	a.peers[p], p.asks = struct{}{}, a.settings.asks(turn)
	if !dedicated {
		a.shared[p.sandbox.Key()] = p
	}
	a.peerGroup.Go(func() {
		p.launch(func(process *proc.Process) {
			a.mu.Lock()
			defer a.mu.Unlock()
			p.process = process
		})
		a.removePeer(p)
	})
	return p
}

// removePeer removes a peer whose process has exited, together with its sessions, unless they have late output.
func (a *Agent) removePeer(p *peer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.retire(p)
	delete(a.peers, p)
	for _, s := range a.sessions {
		if s.peer == p && !s.busy && !s.working.Load() {
			a.removeSession(s)
		}
	}
}

// acquirePeer counts one more active turn on p, or returns false if p accepts no more turns. The caller holds
// a.mu.
func (a *Agent) acquirePeer(p *peer) bool {
	if p.retired || p.broken.Load() || p.ctx.Err() != nil || p.process != nil && !p.process.Busy() {
		a.retire(p)
		return false
	}
	p.activeTurns++
	return true
}

// retire stops giving new turns to p, and stops p when it has no active turn. The caller holds a.mu.
func (a *Agent) retire(p *peer) {
	p.retired = true
	p.idle.stop()
	if key := p.sandbox.Key(); a.shared[key] == p {
		delete(a.shared, key)
	}
	if p.activeTurns == 0 {
		p.stop(errRetired)
	}
}

// isOnlySession reports whether s is the only session of its process, besides spares. The caller holds a.mu.
func (a *Agent) isOnlySession(s *session) bool {
	for _, other := range a.sessions {
		if other != s && other.peer == s.peer && !other.isSpare {
			return false
		}
	}
	return true
}

// removeSession removes an idle session, and retires its process if that is dedicated. The caller holds a.mu.
func (a *Agent) removeSession(s *session) {
	if a.sessions[s.key] != s {
		return
	}
	delete(a.sessions, s.key)
	s.idle.stop()
	s.peer.forgetSession(s)
	defer a.setHeld(s, false)
	switch {
	case s.peer.dedicated:
		a.retire(s.peer)
	case s.id != "" && (!s.peer.retired || s.held):
		s.peer.closeSession(s.id, s.storedID)
	}
}

// An idleTimer is a timer whose callback can detect that the timer was reset after it fired.
type idleTimer struct {
	timer    *time.Timer
	deadline time.Time
}

// reset restarts the timer. Only the callback from the first call is used.
func (e *idleTimer) reset(after time.Duration, expire func()) {
	e.deadline = time.Now().Add(after)
	if e.timer == nil {
		e.timer = time.AfterFunc(after, expire)
	} else {
		e.timer.Reset(after)
	}
}

func (e *idleTimer) expired() bool { return !time.Now().Before(e.deadline) }

func (e *idleTimer) stop() {
	if e.timer != nil {
		e.timer.Stop()
	}
}
