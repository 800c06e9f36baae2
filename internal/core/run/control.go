package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"errand/internal/core/flow"
)

// isControl reports whether a step only runs other steps. A branch with a judge first needs an agent's turn.
func isControl(def *flow.Step) bool {
	if branch, ok := def.Action.(*flow.Branch); ok {
		return branch.Judge == ""
	}
	return def.IsLoop() || def.Kind == "parallel" || def.Kind == "use"
}

// openControl opens the first blocks of a control step.
func (s *State) openControl(n *node) (err error) {
	exprScope := scope{s, n}
	switch action := n.def.Action.(type) {
	case *flow.Branch:
		for slot, route := range action.Routes {
			holds := route.If == nil
			if !holds {
				if holds, err = exprScope.evalCondition(route.If); err != nil {
					return fmt.Errorf("case %s: %w", route.Case, err)
				}
			}
			if holds {
				s.openBlock(n, slot)
				return nil
			}
		}
		return errors.New("no route's condition holds; add a last route with no condition as the default")
	case *flow.Parallel:
		for slot := range action.Lanes {
			s.openBlock(n, slot)
		}
	case *flow.For:
		if n.Progress.Args, err = exprScope.evalList(action.Items); err != nil {
			return err
		}
	case *flow.Use:
		if n.Progress.Args, err = exprScope.evalInput(action); err != nil {
			return err
		}
		s.openBlock(n, 0)
	}
	s.worklist = append(s.worklist, n)
	return nil
}

// blockEnded stops step n early if the outcome of block b decides the outcome of the step.
func (s *State) blockEnded(n, b *node) {
	switch action := n.def.Action.(type) {
	case *flow.Parallel:
		if action.Any {
			if b.Status == Succeeded {
				s.stop(n, laneOutputs(n, action))
			}
			return
		}
	case *flow.For:
		if action.ContinueOnItemError && b.Status == Failed {
			return
		}
	}
	if b.Status != Succeeded {
		s.stop(n, Outcome{Status: b.Status, Error: b.Error})
	}
}

// advanceControl starts the next loop passes of a control step, or ends the step when its blocks are done.
func (s *State) advanceControl(n *node) {
	if loop, ok := n.def.Action.(*flow.For); ok {
		if len(n.children) == 0 && !s.mayStartLoop(n, loop) {
			return
		}
		for n.activeChildren < loop.Concurrency && len(n.children) < len(n.items()) {
			if !s.mayStart(n) {
				return
			}
			s.openBlock(n, len(n.children))
		}
	}
	if n.activeChildren > 0 {
		return
	}
	switch action := n.def.Action.(type) {
	case *flow.Branch:
		s.end(n, success(action.Routes[n.lastChild().Progress.Slot].Case))
	case *flow.Parallel:
		if action.Any {
			s.end(n, allLanesFailed(n))
		} else {
			s.end(n, laneOutputs(n, action))
		}
	case *flow.For:
		outputs := make([]json.RawMessage, len(n.children))
		for i, pass := range n.children {
			outputs[i] = pass.Output
		}
		s.end(n, success(outputs))
	case *flow.Until:
		s.advanceUntil(n, action)
	case *flow.Use:
		s.end(n, n.lastChild().Outcome)
	}
}

func (s *State) advanceUntil(n *node, loop *flow.Until) {
	if pass := n.lastChild(); pass != nil {
		holds, err := scope{s, pass}.evalCondition(loop.Condition)
		switch {
		case err != nil:
			s.end(n, failure("%v", err))
			return
		case holds:
			s.end(n, pass.Outcome)
			return
		case len(n.children) >= loop.Max:
			s.end(n, failure("the condition still does not hold after %d passes, which is the loop's max", loop.Max))
			return
		}
	}
	if s.mayStart(n) {
		s.openBlock(n, len(n.children))
	}
}

// endFlow ends the flow that contains the end step n. The enclosing steps succeed, and their other lanes and
// passes are cancelled.
func (s *State) endFlow(n *node, result Outcome) {
	root := n.frame.root
	for ancestor := n.parent; ancestor != root; ancestor = ancestor.parent {
		if ancestor.Progress.PendingOutcome == nil {
			ancestor.Progress.PendingOutcome = &Outcome{Status: Succeeded}
		}
	}
	s.end(n, result)
	s.stop(root, checkOutput(n.frame.flow, result))
}

func (n *node) items() []any {
	items, _ := n.args.decode(n.Progress.Args).([]any)
	return items
}

func laneOutputs(n *node, action *flow.Parallel) Outcome {
	outputs := make(map[string]json.RawMessage, len(action.Lanes))
	for slot, lane := range action.Lanes {
		outputs[lane.Name] = n.children[slot].Output
	}
	return success(outputs)
}

func allLanesFailed(n *node) Outcome {
	reasons := make([]string, len(n.children))
	for i, lane := range n.children {
		reasons[i] = lane.Error
	}
	return failure("every lane failed: %s", strings.Join(reasons, "; "))
}
