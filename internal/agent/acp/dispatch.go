package acp

import (
	"bytes"
	"encoding/json"
	"fmt"

	"errand/internal/agent"
)

// This file passes the agent's notifications and requests to the turn that they belong to. Messages that
// belong to no turn are dropped.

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
	if method != "session/request_permission" {
		p.conn.respondError(id, codeMethodNotFound, "Method not found")
		return
	}
	// Unlike an update, a permission request is refused if any part of it cannot be decoded.
	var message struct{ Params permissionParams }
	if err := json.Unmarshal(line, &message); err != nil {
		p.conn.respondError(id, codeInvalidParams, err.Error())
		return
	}
	if t := p.markActive(message.Params.SessionID); t == nil || !t.requestPermission(bytes.Clone(id), &message.Params) {
		p.conn.respond(id, permissionResult{Outcome: cancelled()})
	}
}
