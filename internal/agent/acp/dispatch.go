package acp

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"

	"errand/internal/agent"
)

// This file passes the agent's notifications and requests to the session and the turn that they belong to.
// Messages that belong to no turn are dropped, unless they are late output.

func (p *peer) addSession(id string, s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sessions[id] = s
}

func (p *peer) findSession(id string) *session {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sessions[id]
}

func (p *peer) forgetSession(s *session) {
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.sessions, func(_ string, other *session) bool { return other == s })
}

// receive handles a notification or a request that names the session.
func (s *session) receive(m *incomingMessage, line []byte) {
	if m.Method == methodDrain {
		s.answerDrain(m.ID)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.updateWorking()
	t := s.peer.markActive(m.Params.SessionID)
	s.trackControls(&m.Params.Update)
	s.trackActivity(&m.Params.Message.claudeActivity, t != nil)
	if t == nil && s.keepLate(m, line) {
		return
	}
	s.peer.conn.dispatch(m, line)
	if t != nil && s.late != nil && s.late.turn == t {
		s.advanceLate(m)
	}
}

func (p *peer) register(sessionID string, t *turn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns[sessionID] != nil {
		return fmt.Errorf("its session %q is serving another turn; set process: %s", agent.Truncate(sessionID), PerConversation)
	}
	p.turns[sessionID] = t
	return nil
}

func (p *peer) unregister(sessionID string, t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns[sessionID] == t {
		delete(p.turns, sessionID)
	}
}

// markActive records activity for a session's turn, and returns the turn. It returns nil if no turn is
// running.
func (p *peer) markActive(sessionID string) *turn {
	p.mu.Lock()
	t := p.turns[sessionID]
	p.mu.Unlock()
	if t != nil {
		t.active.Store(true)
	}
	return t
}

func (p *peer) handleNotification(method string, params *updateParams) {
	if method != methodUpdate && method != methodClaudeMessage {
		return
	}
	switch t := p.markActive(params.SessionID); {
	case t == nil:
	case method == methodUpdate:
		t.handleUpdate(&params.Update)
	default:
		t.handleClaudeMessage(&params.Message)
	}
}

func (p *peer) handleRequest(id json.RawMessage, method string, line []byte) {
	// Unlike an update, a request is refused if any part of it cannot be decoded.
	var err error
	switch method {
	case "session/request_permission":
		var message struct{ Params permissionParams }
		if err = json.Unmarshal(line, &message); err != nil {
			break
		}
		if t := p.markActive(message.Params.SessionID); t == nil || !t.requestPermission(bytes.Clone(id), &message.Params) {
			p.conn.respond(id, permissionResult{Outcome: cancelled()})
		}
	case "elicitation/create":
		var message struct{ Params elicitationParams }
		if err = json.Unmarshal(line, &message); err != nil {
			break
		}
		if t := p.markActive(message.Params.SessionID); t == nil || !t.elicit(bytes.Clone(id), &message.Params) {
			p.conn.respond(id, elicitationResult{Action: "cancel"})
		}
	default:
		p.conn.respondError(id, codeMethodNotFound, "Method not found")
	}
	if err != nil {
		p.conn.respondError(id, codeInvalidParams, err.Error())
	}
}
