package acp

import (
	"encoding/json"
	"fmt"

	"errand/internal/agent"
)

// This file takes what the agent sends of its own accord to the turn that it belongs to. What
// belongs to none is dropped.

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

// heardFrom returns a session's turn, if it has one, and notes the sign of life.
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
	_ = json.Unmarshal(params, &n) // A field of a surprising type is left empty, and the rest is used.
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
	// Unlike an update, a request that is only partly understood must not be acted on.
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
