package acp

import (
	"slices"
	"time"
)

// This file keeps a process from being stopped while one of its sessions works between turns.

// holdDelay bridges the moment between the end of a background task and the start of the report on it.
const holdDelay = 2 * time.Second

// claudeActivity has the fields of Claude Code's messages about its state and its background tasks.
type claudeActivity struct {
	Subtype string       `json:"subtype"`
	State   string       `json:"state"`
	Tasks   []claudeTask `json:"tasks"`
}

type claudeTask struct {
	// Ambient marks Claude Code's own housekeeping.
	Ambient bool `json:"ambient"`
}

// trackActivity notes whether the agent has work of its own. The caller holds s.mu.
func (s *session) trackActivity(m *claudeActivity, hasTurn bool) {
	switch m.Subtype {
	case "background_tasks_changed":
		s.hasTasks = slices.ContainsFunc(m.Tasks, func(task claudeTask) bool { return !task.Ambient })
	case "session_state_changed":
		s.running = m.State != "idle"
		s.awake = s.running && !hasTurn
	}
}

// updateWorking tells the pool if the session has begun or ended its own work. The caller holds s.mu.
func (s *session) updateWorking() {
	working := s.host != nil && (s.hasTasks || s.awake || s.late != nil)
	if s.working.Swap(working) == working {
		return
	}
	delay := holdDelay
	if working {
		delay = 0
	}
	time.AfterFunc(delay, func() { // The read loop must not wait for Agent.mu.
		a := s.agent
		a.mu.Lock()
		defer a.mu.Unlock()
		if a.sessions[s.key] == s && !s.busy && s.held != s.working.Load() {
			a.keepIdle(s)
		}
	})
}

// keepIdle sets the time for which a session without a turn is kept. The caller holds a.mu.
func (a *Agent) keepIdle(s *session) {
	a.setHeld(s, s.working.Load())
	timeout := a.settings.KeepAlive
	if s.held {
		timeout = max(timeout, a.settings.BackgroundTimeout)
	}
	s.idle.reset(timeout, func() { a.expireSession(s) })
}

// setHeld counts a session's own work as an active turn of its process. The caller holds a.mu.
func (a *Agent) setHeld(s *session, held bool) {
	switch {
	case held && !s.held:
		s.held = true
		a.countTurn(s.peer)
	case !held && s.held:
		s.held = false
		a.releasePeer(s.peer)
	}
}
