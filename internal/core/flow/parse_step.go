package flow

import (
	"slices"
	"time"

	"errand/internal/config/yamlfile"
)

// DefaultBackoff is the wait before the first retry of a step that states none.
const DefaultBackoff = time.Second

// A place is where a list of steps stands.
type place struct {
	parent  *Step
	slot    int
	finally bool
}

// body reads a list of steps that may not be empty.
func (p *parser) body(n *node, what string, at place) []*Step {
	if n != nil && n.Kind == yamlfile.List && len(n.Items) == 0 {
		p.fault(n, "%s needs at least one step", what)
	}
	return p.steps(n, what, at)
}

func (p *parser) steps(n *node, what string, at place) (steps []*Step) {
	if !p.is(n, yamlfile.List, what) {
		return nil
	}
	for _, item := range n.Items {
		switch {
		case len(p.written) >= MaxSteps:
			p.fault(item, "the flow has more than the limit of %d steps; move some to a sub-flow", MaxSteps)
			p.cutShort = true
		case depth(at.parent) >= MaxNesting:
			p.fault(item, "steps are nested deeper than the limit of %d; move some to a sub-flow", MaxNesting)
			p.cutShort = true
		}
		if p.cutShort {
			break
		}
		if !p.is(item, yamlfile.Map, "a step") {
			continue
		}
		if last := len(steps) - 1; last >= 0 && ends(steps[last]) {
			p.fault(item, "this step can never run, since %q ends the flow before it", steps[last].ID)
		}
		step := &Step{Parent: at.parent, Slot: at.slot, Index: len(steps), Line: item.Line, Column: item.Column}
		p.written[step] = written{item, at.finally}
		p.step(item, step)
		steps = append(steps, step)
	}
	return steps
}

// ends reports whether the flow cannot go on past a step.
func ends(step *Step) bool {
	switch action := step.Action.(type) {
	case *End:
		return true
	case *Branch:
		goesOn := func(route *Route) bool { return !slices.ContainsFunc(route.Steps, ends) }
		return !step.ContinueOnError && len(action.Routes) > 0 && !slices.ContainsFunc(action.Routes, goesOn)
	}
	return false
}

func (p *parser) step(n *node, step *Step) {
	p.identify(p.need(n, "a step", "id"), step)
	step.Description = p.prose(n.Get("description"), "description")
	step.Source = p.source(n.Get("source"))
	step.ContinueOnError = p.choice(n.Get("on_error"), "on_error", "fail", "continue") == "continue"
	step.StopOnInterrupt = p.choice(n.Get("on_interrupt"), "on_interrupt", "recover", "stop") == "stop"
	step.Timeout = p.duration(n, "timeout", 0)
	step.Retry = p.number(n, "retry", 0, MaxRetry, 0)
	if n.Get("retry") != nil {
		step.Backoff = p.duration(n, "backoff", DefaultBackoff)
	} else if n.Get("backoff") != nil {
		p.fault(keyOf(n, "backoff"), "backoff is the wait before a retry; add retry")
	}
	if repeatable, ok := setting(p, n, "repeatable", yamlfile.ParseBool); ok {
		step.Repeatable = &repeatable
	}
	step.Action = p.action(n, step)
}

func (p *parser) identify(n *node, step *Step) {
	if step.ID = p.word(n, "id"); step.ID == "" {
		return
	}
	if !isID(step.ID) {
		p.fault(n, "%q cannot be an id; use up to %d of a-z, 0-9 and _, starting with a letter", step.ID, MaxNameLength)
	}
	if first := p.flow.ByID[step.ID]; first != nil {
		p.fault(n, "the id %q is already used on line %d", step.ID, first.Line)
		return
	}
	p.flow.ByID[step.ID] = step
}

func (p *parser) source(n *node) *Source {
	if !p.object(n, "source", sourceKeys) {
		return nil
	}
	return &Source{File: p.prose(n.Get("file"), "file"), Quote: p.prose(p.need(n, "source", "quote"), "quote")}
}

func (p *parser) action(n *node, step *Step) Action {
	here := site{step: step}
	switch p.stepKind(n) {
	case "agent":
		return p.agent(n, here)
	case "run":
		return p.run(n, here)
	case "set":
		return &Set{Value: p.data(n.Get("set"), here)}
	case "branch":
		return p.branch(n, step)
	case "parallel":
		return p.parallel(n, step)
	case "for":
		return p.forEach(n, step)
	case "until":
		return &Until{
			Condition: p.condition(n.Get("until"), "until", site{step, inUntil}),
			Max:       p.passes(n),
			Steps:     p.body(p.need(n, "an until step", "steps"), "steps", place{parent: step}),
		}
	case "approve":
		return &Approve{p.question(n, "approve", here)}
	case "ask":
		return &Ask{p.question(n, "ask", here), p.schema(n.Get("schema"), "schema")}
	case "send":
		return &Send{Text: p.message(n.Get("send"), "send", here), To: p.address(n.Get("to"), here)}
	case "use":
		return p.use(n, here)
	case "end":
		for inner := step; inner != nil; inner = inner.Parent {
			if p.written[inner].finally {
				p.fault(keyOf(n, "end"), "end cannot be used in finally, whose steps only tidy up")
			}
		}
		return &End{Value: p.data(n.Get("end"), here)}
	}
	return nil
}
