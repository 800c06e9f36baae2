package acp

import (
	"errors"
	"reflect"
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
	servers := mcpServers(turn)
	if s := a.sessions[turn.Key]; s != nil {
		sameSession := s.storedID == turn.Session && s.dir == turn.Dir && reflect.DeepEqual(s.servers, servers)
		if sameSession && s.peer.sandbox.Serves(turn.Sandbox) && (s.peer.dedicated || !dedicated) && a.acquirePeer(s.peer) {
			s.busy = true
			return s, nil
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
	s := &session{key: turn.Key, dir: turn.Dir, peer: p, servers: servers, busy: true}
	a.sessions[s.key] = s
	return s, nil
}

// releaseSession ends a turn's use of its session and process. If that stops the process, it waits for the
// exit. So an agent that ignored a cancel has really stopped when Run returns.
func (a *Agent) releaseSession(s *session) {
	p := s.peer
	a.mu.Lock()
	s.busy = false
	p.activeTurns--
	if p.retired || p.broken.Load() || p.activeTurns == 0 && p.process == nil {
		a.retire(p)
	}
	if s.id == "" || p.retired {
		a.removeSession(s)
	} else {
		s.idle.reset(a.settings.KeepAlive, func() { a.expireSession(s) })
	}
	if p.activeTurns == 0 && !p.retired {
		p.process.Idle()
		p.idle.reset(a.settings.KeepAlive, func() { a.expirePeer(p) })
	}
	a.mu.Unlock()
	p.waitIfStopped()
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
	a.peers[p] = struct{}{}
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

// removePeer removes a peer whose process has exited, together with its idle sessions.
func (a *Agent) removePeer(p *peer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.retire(p)
	delete(a.peers, p)
	for _, s := range a.sessions {
		if s.peer == p && !s.busy {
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

// isOnlySession reports whether s is the only session of its process. The caller holds a.mu.
func (a *Agent) isOnlySession(s *session) bool {
	for _, other := range a.sessions {
		if other != s && other.peer == s.peer {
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
	switch {
	case s.peer.dedicated:
		a.retire(s.peer)
	case s.id != "" && !s.peer.retired:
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
