package acp

import (
	"encoding/json"
	"fmt"

	"errand/internal/agent"
)

// This file passes the agent's notifications and requests to the turn that they belong to. Messages that
// belong to no turn are dropped.

func (p *peer) route(sessionID string, t *turn) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns[sessionID] != nil {
		return fmt.Errorf("its session %q is serving another turn; set process: %s", clip(sessionID), PerConversation)
	}
	p.turns[sessionID] = t
	return nil
}

func (p *peer) unroute(sessionID string, t *turn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.turns[sessionID] == t {
		delete(p.turns, sessionID)
	}
}

// markActive records activity for a session's turn, and returns the turn. It returns nil if no turn is
// running.
func (p *peer) heardFrom(sessionID []byte) *turn {
	p.mu.Lock()
	t := p.turns[string(sessionID)]
	p.mu.Unlock()
	if t != nil && !t.heard.Load() {
		t.heard.Store(true)
	}
	return t
}

func (p *peer) onChunk(c chunk) {
	t := p.heardFrom(c.sessionID)
	switch {
	case t == nil || c.text == "":
	case c.thought:
		t.observe(agent.Thought(c.text))
	default:
		t.observe(agent.Text(c.text))
	}
}

func (p *peer) onNotification(method string, params json.RawMessage) {
	var n updateParams
	_ = json.Unmarshal(params, &n) // A field of an unexpected type stays empty.
	switch method {
	case methodUpdate:
		if t := p.heardFrom([]byte(n.SessionID)); t != nil {
			t.update(&n.Update)
		}
	case "_claude/sdkMessage":
		if t := p.heardFrom([]byte(n.SessionID)); t != nil {
			t.transcriptID.Store(&n.Message.TranscriptID)
		}
	}
}

func (p *peer) onRequest(id json.RawMessage, method string, params json.RawMessage) {
	if method != "session/request_permission" {
		p.conn.refuse(id, codeMethodNotFound, "Method not found")
		return
	}
	// Unlike an update, a permission request is refused if any part of it cannot be decoded.
	var request permissionParams
	if err := json.Unmarshal(params, &request); err != nil {
		p.conn.refuse(id, codeInvalidParams, err.Error())
		return
	}
	answer := func(o outcome) { p.conn.respond(id, permissionResult{Outcome: o}) }
	if t := p.heardFrom([]byte(request.SessionID)); t != nil {
		t.ask(&request, answer)
	} else {
		answer(cancelled())
	}
}
