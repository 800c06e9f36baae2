package acp

import (
	"cmp"
	"fmt"
	"math"

	"errand/internal/agent"
)

// modeRanks orders the known modes by how much an agent may do in them without asking.
var modeRanks = map[string]int{
	"": 0, "default": 0, "read-only": 0, "plan": 0, "build": 0,
	"acceptEdits": 1, "autoEdit": 1, "auto-edit": 1, "workspace-write": 1,
	"auto": 2, "agent": 2,
	"yolo": 3, "bypassPermissions": 3, "full-access": 3, "agent-full-access": 3,
}

// asksLess reports whether an agent may ask for less in a mode than in another. An unknown mode always may.
func asksLess(mode, than string) bool {
	rank, known := modeRanks[mode]
	if !known {
		rank = math.MaxInt
	}
	return mode != than && rank > modeRanks[than]
}

// isAskingMode reports whether a mode lets an agent change nothing without asking.
func isAskingMode(mode string) bool { return !asksLess(mode, "") }

// AsksLess implements agent.ModeChecker.
func (a *Agent) AsksLess(mode string) bool { return asksLess(mode, a.settings.Mode) }

// requiredMode returns the mode that a turn must start in, or "" if the agent may choose.
func (p *peer) requiredMode(turn agent.Turn) string {
	return cmp.Or(turn.Settings.Mode, p.settings.Mode, askingModes[p.product()])
}

// modeChanged stops the turn if the agent has switched to a mode that asks less than both the turn's mode and
// the config's. The caller holds session.mu and t.mu.
func (t *turn) modeChanged(mode string) {
	s := t.session
	_, known := modeRanks[mode]
	switch {
	case mode == s.startMode:
	case asksLess(mode, s.startMode) && asksLess(mode, s.peer.settings.Mode) && (known || s.modeRequired):
		s.controls.Replaced.Mode = cmp.Or(s.controls.Replaced.Mode, s.startMode)
		s.publishControls()
		t.abort(fmt.Errorf("%s switched to the mode %q, in which it may act without asking, so the turn was stopped; an admin can choose that mode with /mode",
			s.peer.name(), agent.Truncate(mode)))
	default:
		t.host.Observe(agent.ModeChanged(mode))
	}
}
