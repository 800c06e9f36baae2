package flow

import (
	"cmp"
	"fmt"
	"maps"
)

// checkSessions validates each agent step's session key, and sets Agent.Continued. Steps that may run at the same
// time must not share a session.
func (p *parser) checkSessions() {
	type sessionUse struct{ session, parallel *Step }
	origins := map[*Step]*Step{}    // Maps a step to the step that started its session.
	lanes := map[sessionUse]*Step{} // The first step in a parallel step that continues a session.
	for step := range p.flow.Walk {
		turn, ok := step.Action.(*Agent)
		if !ok || turn.Session == "" {
			continue
		}
		key, target := p.stepNodes[step].Get("session"), p.flow.ByID[turn.Session]
		if problem := p.sessionProblem(step, turn, target); problem != "" {
			p.addFault(key, "cannot continue the session of %q: %s", turn.Session, problem)
			continue
		}
		target.Action.(*Agent).Continued = true
		origin := cmp.Or(origins[target], target)
		origins[step] = origin
		for inner := step; !Encloses(inner.Parent, origin); inner = inner.Parent {
			if isConcurrentLoop(inner.Parent) {
				p.addFault(key, "the passes of %q run at the same time, and cannot share the session of %q", inner.Parent.ID, origin.ID)
				break
			}
			if inner.Parent.Kind != "parallel" {
				continue
			}
			laneKey := sessionUse{origin, inner.Parent}
			if lanes[laneKey] = cmp.Or(lanes[laneKey], inner); lanes[laneKey].Slot != inner.Slot {
				p.addFault(key, "another lane of %q also continues the session of %q, and lanes cannot share one", inner.Parent.ID, origin.ID)
				break
			}
		}
	}
}

// sessionProblem returns the reason why step cannot continue target's session, or "" if it can.
func (p *parser) sessionProblem(step *Step, turn *Agent, target *Step) string {
	if target == nil {
		return "there is no such step" + p.suggest(turn.Session, maps.Keys(p.flow.ByID))
	}
	earlier, ok := target.Action.(*Agent)
	switch loop := NearestLoop(step.Parent); {
	case !ok:
		return "it is not an agent step"
	case earlier.Name != turn.Name:
		return fmt.Sprintf("it belongs to the agent %q, not %q", earlier.Name, turn.Name)
	case target != step:
		return p.whyHidden(target, exprContext{step: step})
	case loop == nil:
		return "a step can continue its own session only inside a for or until step"
	case isConcurrentLoop(loop):
		return fmt.Sprintf("the passes of %q run at the same time", loop.ID)
	}
	return ""
}
