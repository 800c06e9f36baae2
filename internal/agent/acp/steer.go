package acp

import (
	"context"
	"encoding/json"
	"time"

	"errand/internal/agent"
)

const (
	methodSteer = "_session/steering"
	// methodDrain is how Qwen Code asks for new messages, between two tool calls.
	methodDrain = "craft/drainMidTurnQueue"
	// drainTimeout is how long a message waits for that request.
	drainTimeout = 5 * time.Second
)

// steerMeta keeps an agent whose turn has just ended from starting a turn that nobody follows.
var steerMeta = json.RawMessage(`{"steering": {"idleBehavior": "promptRequired"}}`)

type steerParams struct {
	promptParams
	Meta json.RawMessage `json:"_meta"`
}

type drainResult struct {
	Messages        []string `json:"messages"`
	HasQueuedPrompt bool     `json:"hasQueuedPrompt"`
}

// Steer implements agent.Steerer.
func (a *Agent) Steer(ctx context.Context, key, text string) error {
	a.mu.Lock()
	s := a.sessions[key]
	a.mu.Unlock()
	var t *turn
	if s != nil {
		t = s.prompted.Load()
	}
	if t == nil {
		return agent.ErrCannotSteer
	}
	p, text := s.peer, agent.EscapeMentions(agent.PlainText(text), s.dir)
	switch {
	case p.info.Meta.Steering.Supported:
		var result struct{ Outcome string }
		prompt := promptParams{SessionID: s.id, Prompt: []any{contentBlock{Type: "text", Text: text}}}
		err := p.call(ctx, methodSteer, steerParams{prompt, steerMeta}, &result)
		if err != nil || result.Outcome == "injected" || result.Outcome == "startedNewTurn" {
			return err
		}
	case p.product() == qwen:
		select {
		case t.steering <- text:
			return nil
		case <-t.permitCtx.Done(): // the turn is ending
		case <-time.After(drainTimeout):
		}
	}
	return agent.ErrCannotSteer
}

// answerDrain gives the agent the message that waits in Steer, if there is one.
func (s *session) answerDrain(id json.RawMessage) {
	result := drainResult{Messages: []string{}}
	if t := s.prompted.Load(); t != nil {
		select {
		case text := <-t.steering:
			result.Messages = []string{text}
		default:
		}
	}
	s.peer.conn.respond(id, result)
}
