package runner

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/core/setting"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// maxTitle is how much of its first prompt is a session's title, in characters.
const maxTitle = 100

// Agent returns the enabled agent with a name, or a refusal. The caller must not run it.
func (r *Runner) Agent(name string) (*Agent, error) { return r.agent(name) }

// Adjustable returns the settings that the agent may have, and their values in its config.
func (a *Agent) Adjustable() ([]setting.Name, setting.Values) {
	if adjuster, ok := a.Agent.(agent.Adjuster); ok {
		return adjuster.Adjustable()
	}
	return nil, setting.Values{}
}

// AsksLess reports whether the agent asks for less in a mode than its config allows.
func (a *Agent) AsksLess(mode string) bool {
	checker, ok := a.Agent.(agent.ModeChecker)
	return ok && checker.AsksLess(mode)
}

// addControls gives a turn its settings, its instructions and the host of its session.
func (a *attempt) addControls(turn *agent.Turn, adapter *Agent) error {
	spec, origin := a.task.Turn, a.run.Origin
	turn.Instructions = adapter.Config.Instructions
	adjustable, _ := adapter.Adjustable()
	for _, name := range setting.Names() {
		switch value := spec.Settings.Get(name); {
		case value == "":
		case name == setting.Mode && origin.LateOutput != "" && (value == setting.PlanMode || adapter.AsksLess(value)):
			// The last turn may have ended its plan, and late output is no admin's message.
		case !slices.Contains(adjustable, name):
			if !a.isTurn { // A conversation's choice is from a time when the agent was of another kind.
				return fmt.Errorf("agent %s is of kind %s, which has no %s to choose; remove that key from the step", spec.Agent, adapter.Config.Kind, name)
			}
		case name == setting.Mode && adapter.AsksLess(value) && !a.mayAskLess():
			a.note("the mode %q asks less than the agent's config allows, so it applies only to work that an admin has started, and that has no stranger's text", value)
		default:
			turn.Settings.Set(name, value)
		}
	}
	if spec.Shared {
		a.session = &sessionHost{
			runner: a.job.runner, origin: origin, agent: spec.Agent, key: spec.Session,
			ownFolder: strings.Contains(adapter.Config.Dir, config.ConversationPlaceholder),
		}
		turn.SessionHost = a.session
	}
	return nil
}

// mayAskLess reports whether the turn may run in a mode that asks less than its agent's config. Whoever supplies
// a prompt or a flow's input can steer the agent. That must be an admin, and not a stranger or another agent.
func (a *attempt) mayAskLess() bool {
	origin := a.run.Origin
	switch {
	case origin.Warning != "":
		return false
	case a.isTurn:
		return origin.AllowCommand
	}
	person, err := a.deps.Access.Principal(origin)
	return err == nil && person.Can(identity.LoosenAgents) && len(origin.Parents) == 0
}

// recordSession adds a turn that has ended to its conversation's session, in the commit of its result.
func (h *turnHost) recordSession() {
	if h.session == nil || h.isHandedOver() {
		return
	}
	h.session.saveControls()
	spec, origin := h.task.Turn, h.run.Origin
	firstParagraph, _, _ := strings.Cut(strings.TrimSpace(h.run.Prompt), "\n\n")
	added := store.AddTurn{
		Key: spec.Session, Conversation: origin.Conversation, Generation: origin.Generation, Agent: spec.Agent, Project: origin.Project,
		Title: redact.Excerpt(firstParagraph, maxTitle), Used: time.Now(), Turns: 1,
		CostUSD: h.charged.CostUSD, ContextTokens: h.contextUsed.Tokens, ContextSize: h.contextUsed.Size,
	}
	if h.charged.PricedTokens < h.charged.Tokens() {
		added.UnpricedTurns = 1
	}
	h.historyOps = append(h.historyOps, added)
	// Once a person has approved the plan, the next message is about the work.
	if h.turn.Settings.Mode == setting.PlanMode && h.newMode != "" {
		h.historyOps = append(h.historyOps, store.SetSetting{Conversation: origin.Conversation, Agent: spec.Agent, Name: setting.Mode, From: setting.PlanMode})
	}
}
