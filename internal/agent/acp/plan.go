package acp

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/setting"
	"errand/internal/host/proc"
	"errand/internal/text/decode"
)

// This file makes the mode "plan", and the approval of a plan, the same for agents that have other ways to offer them.

const (
	// planCategory is that of Codex's option for planning, which is separate from its modes.
	planCategory = "collaboration_mode"
	// geminiPlanTitle starts the title of Gemini CLI's request to leave its plan. The path of the plan's file follows.
	geminiPlanTitle = "Requesting plan approval for: "
	// maxPlanFile is more than a person is asked to review, so a plan is never cut in silence.
	maxPlanFile = 2 << 20
)

// addPlanMode lists an option for planning among the modes. The caller holds s.mu.
func (s *session) addPlanMode(reported []configOption, modes []agent.Option) []agent.Option {
	if i := slices.IndexFunc(reported, func(o configOption) bool { return o.Category == planCategory }); i >= 0 {
		s.planOptionID = reported[i].ID
	}
	if _, isListed := agent.FindOption(modes, setting.PlanMode); isListed || s.planOptionID == "" {
		return modes
	}
	return append(slices.Clip(modes), agent.Option{ID: setting.PlanMode})
}

// adjustPlanning sets the option for planning, if the agent has one, and returns the mode that goes with it. It
// leaves the option alone if the agent's own command has set it.
func (s *session) adjustPlanning(ctx context.Context, mode string) (string, error) {
	s.mu.Lock()
	optionID, wasPlanning := s.planOptionID, s.controls.Planning
	s.mu.Unlock()
	plans, value := mode == setting.PlanMode, "default"
	if optionID == "" || !plans && !wasPlanning {
		return mode, nil
	}
	if plans {
		mode, value = askingModes[s.peer.product()], setting.PlanMode
	}
	err := s.peer.callWith(ctx, "session/set_config_option", setOptionParams{SessionID: s.id, ConfigID: optionID, Value: value}, nil, func(r response) {
		s.takeState(r, func(*sessionState) { s.controls.Planning = plans })
	})
	if err != nil {
		err = s.peer.settingError(setting.Mode, setting.PlanMode, nil, err)
	}
	return mode, err
}

// planApproved reports the end of planning for Codex, which does not do so itself.
func (t *turn) planApproved() {
	if t.session.peer.product() == codex {
		t.host.Observe(agent.ModeChanged(askingModes[codex]))
	}
}

// planFile returns the path in Gemini CLI's request to leave its plan, or "" for any other request.
func (p *peer) planFile(call *toolState) string {
	path, found := strings.CutPrefix(call.title, geminiPlanTitle)
	if !found || p.product() != gemini || call.kind != "other" || call.result != "" || !filepath.IsAbs(path) || filepath.Ext(path) != ".md" {
		return ""
	}
	return path
}

// readPlan returns the text of a plan's file, or "". The agent has named the file, so it is read inside the agent's sandbox.
func (p *peer) readPlan(ctx context.Context, path string) string {
	var text []byte
	if p.sandbox != nil {
		ctx, cancel := context.WithTimeout(ctx, p.settings.HandshakeTimeout)
		defer cancel()
		process, err := p.procs.Start(ctx, proc.Spec{Argv: []string{"cat", path}, Dir: p.dir, Env: p.settings.Env, Sandbox: p.sandbox, Uncapped: true})
		if err != nil {
			return ""
		}
		defer process.Stop()
		defer context.AfterFunc(ctx, func() { process.Stop() })()
		text, _ = io.ReadAll(io.LimitReader(process.Stdout(), maxPlanFile))
	} else if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxPlanFile {
		text, _ = os.ReadFile(path)
	}
	return decode.Repair(string(text))
}
