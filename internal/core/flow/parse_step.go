package flow

import (
	"slices"
	"time"

	"errand/internal/config/yamlfile"
)

// DefaultBackoff is the default wait before a step's first retry.
const DefaultBackoff = time.Second

// A listPosition identifies a list of steps within the tree.
type listPosition struct {
	parent  *Step
	slot    int
	finally bool
}

// parseBody parses a list that must have at least one step.
func (p *parser) parseBody(n *node, what string, at listPosition) []*Step {
	if n != nil && n.Kind == yamlfile.List && len(n.Items) == 0 {
		p.addFault(n, "%s needs at least one step", what)
	}
	return p.parseSteps(n, what, at)
}

func (p *parser) parseSteps(n *node, what string, at listPosition) (steps []*Step) {
	if !p.expectKind(n, yamlfile.List, what) {
		return nil
	}
	for _, item := range n.Items {
		switch {
		case len(p.stepNodes) >= MaxSteps:
			p.addFault(item, "the flow has more than the limit of %d steps; move some to a sub-flow", MaxSteps)
			p.stopped = true
		case depth(at.parent) >= MaxNesting:
			p.addFault(item, "steps are nested deeper than the limit of %d; move some to a sub-flow", MaxNesting)
			p.stopped = true
		}
		if p.stopped {
			break
		}
		if !p.expectKind(item, yamlfile.Map, "a step") {
			continue
		}
		if last := len(steps) - 1; last >= 0 && alwaysEnds(steps[last]) {
			p.addFault(item, "this step can never run, since %q ends the flow before it", steps[last].ID)
		}
		step := &Step{Parent: at.parent, Slot: at.slot, Index: len(steps), Line: item.Line, Column: item.Column}
		p.stepNodes[step] = stepNode{item, at.finally}
		p.parseStep(item, step)
		steps = append(steps, step)
	}
	return steps
}

// alwaysEnds reports whether a step ends the flow on every path, so that no later step can run.
func alwaysEnds(step *Step) bool {
	switch action := step.Action.(type) {
	case *End:
		return true
	case *Branch:
		continues := func(route *Route) bool { return !slices.ContainsFunc(route.Steps, alwaysEnds) }
		return !step.ContinueOnError && len(action.Routes) > 0 && !slices.ContainsFunc(action.Routes, continues)
	}
	return false
}

func (p *parser) parseStep(n *node, step *Step) {
	p.parseID(p.requireKey(n, "a step", "id"), step)
	step.Description = p.parseOptionalText(n.Get("description"), "description")
	step.Source = p.parseSource(n.Get("source"))
	step.ContinueOnError = p.parseChoice(n.Get("on_error"), "on_error", "fail", "continue") == "continue"
	step.StopOnInterrupt = p.parseChoice(n.Get("on_interrupt"), "on_interrupt", "recover", "stop") == "stop"
	step.Sandbox = p.parseSandbox(n.Get("sandbox"))
	step.Timeout = p.parseDuration(n, "timeout", 0)
	step.Retry = p.parseNumber(n, "retry", 0, MaxRetry, 0)
	if n.Get("retry") != nil {
		step.Backoff = p.parseDuration(n, "backoff", DefaultBackoff)
	} else if n.Get("backoff") != nil {
		p.addFault(keyNode(n, "backoff"), "backoff is the wait before a retry; add retry")
	}
	if repeatable, ok := parseSetting(p, n, "repeatable", yamlfile.ParseBool); ok {
		step.Repeatable = &repeatable
	}
	step.Action = p.parseAction(n, step)
	p.parseFiles(n, step)
}

func (p *parser) parseID(n *node, step *Step) {
	if step.ID = p.parseWord(n, "id"); step.ID == "" {
		return
	}
	if !isID(step.ID) {
		p.addFault(n, "%q cannot be an id; use up to %d of a-z, 0-9 and _, starting with a letter", step.ID, MaxNameLength)
	}
	if first := p.flow.ByID[step.ID]; first != nil {
		p.addFault(n, "the id %q is already used on line %d", step.ID, first.Line)
		return
	}
	p.flow.ByID[step.ID] = step
}

func (p *parser) parseSource(n *node) *Source {
	if !p.expectMap(n, "source", sourceKeys) {
		return nil
	}
	return &Source{File: p.parseOptionalText(n.Get("file"), "file"), Quote: p.parseOptionalText(p.requireKey(n, "source", "quote"), "quote")}
}

func (p *parser) parseAction(n *node, step *Step) Action {
	where := exprContext{step: step}
	step.Kind = p.stepKind(n)
	switch step.Kind {
	case "agent":
		return p.parseAgent(n, where)
	case "run":
		return p.parseRun(n, where)
	case "set":
		return &Set{Value: p.parseValue(n.Get("set"), where)}
	case "branch":
		return p.parseBranch(n, step)
	case "parallel":
		return p.parseParallel(n, step)
	case "for":
		return p.parseFor(n, step)
	case "until":
		p.requireKey(n, "an until step", "max")
		return &Until{
			Condition: p.parseCondition(n.Get("until"), "until", exprContext{step, inUntil}),
			Max:       p.parseNumber(n, "max", 1, MaxStepLimit, 1),
			Steps:     p.parseBody(p.requireKey(n, "an until step", "steps"), "steps", listPosition{parent: step}),
		}
	case "approve":
		return &Approve{p.parseQuestion(n, "approve", where)}
	case "ask":
		return &Ask{p.parseQuestion(n, "ask", where), p.parseSchema(n.Get("schema"), "schema")}
	case "send":
		return &Send{Text: p.parseRequiredText(n.Get("send"), "send", where), To: p.parseAddress(n.Get("to"), where)}
	case "git":
		return p.parseGit(n, where)
	case "use":
		return p.parseUse(n, where)
	case "end":
		for inner := step; inner != nil; inner = inner.Parent {
			if p.stepNodes[inner].finally {
				p.addFault(keyNode(n, "end"), "end cannot be used in finally, whose steps only tidy up")
			}
		}
		return &End{Value: p.parseValue(n.Get("end"), where)}
	}
	return nil
}
