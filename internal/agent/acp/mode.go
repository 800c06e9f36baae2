package acp

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"errand/internal/agent"
)

// isAskingMode reports whether a mode lets an agent change nothing without asking.
func isAskingMode(mode string) bool {
	return mode == "default" || mode == "read-only" || mode == "plan"
}

// mode returns the mode that sessions must be in, or "" if the agent may choose.
func (p *peer) mode() string { return cmp.Or(p.settings.Mode, askingModes[p.product()]) }

// setMode puts a session into the required mode. It is called before every prompt, because an
// agent's settings, a restored transcript or an earlier turn may all have chosen another mode.
func (p *peer) setMode(ctx context.Context, sessionID string) error {
	mode := p.mode()
	if mode == "" {
		return nil
	}
	err := p.call(ctx, "session/set_mode", setModeParams{SessionID: sessionID, ModeID: mode}, nil)
	if rpcErr, ok := errors.AsType[*rpcError](err); ok && rpcErr.Code == codeMethodNotFound {
		err = p.call(ctx, "session/set_config_option", setOptionParams{SessionID: sessionID, ConfigID: "mode", Value: mode}, nil)
	}
	if err != nil {
		return fmt.Errorf("put %s into the mode %q: %w; update the program, or set mode to one that it has", p.name(), mode, err)
	}
	return nil
}

// modeChanged stops the turn if the agent has gone from an asking mode to a mode that does not ask.
func (t *turn) modeChanged(mode string) {
	if p := t.session.peer; isAskingMode(p.mode()) && !isAskingMode(mode) {
		t.abort(fmt.Errorf("%s switched to the mode %q, in which it may act without asking, so the turn was stopped; the next turn starts in the mode %q",
			p.name(), agent.Truncate(mode), p.mode()))
	}
}
