package flow

import (
	"slices"

	"errand/internal/config/yamlfile"
)

func (p *parser) branch(n *node, step *Step) *Branch {
	judged := n.Get("judge") != nil
	branch := &Branch{
		Judge:  p.agentName(n.Get("judge"), "judge"),
		Prompt: p.message(n.Get("prompt"), "prompt", site{step: step}),
	}
	for _, entry := range n.Entries {
		if key := entry.Key.Text; !judged && (key == "prompt" || slices.Contains(retryKeys, key)) {
			p.fault(entry.Key, "%s applies to a branch only if it has a judge", key)
		}
	}
	routes := n.Get("branch")
	if !p.is(routes, yamlfile.List, "branch") {
		return branch
	}
	if len(routes.Items) < 2 {
		p.fault(keyOf(n, "branch"), "a branch needs at least two routes; for a default that does nothing, add {case: otherwise, steps: []}")
	} else if len(routes.Items) > MaxRoutes {
		p.fault(routes.Items[MaxRoutes], "a branch has at most %d routes", MaxRoutes)
	}
	cases := map[string]bool{}
	for i, item := range routes.Items {
		if !p.object(item, "a route", routeKeys) {
			continue
		}
		route := p.route(item, place{parent: step, slot: len(branch.Routes)})
		branch.Routes = append(branch.Routes, route)
		if cases[route.Case] && route.Case != "" {
			p.fault(item.Get("case"), "this branch already has the case %q", route.Case)
		}
		cases[route.Case] = true
		switch hasIf, hasWhen := item.Get("if") != nil, item.Get("when") != nil; {
		case hasIf && judged:
			p.fault(keyOf(item, "if"), "if and when do not mix: in a branch with a judge, each condition is a when")
		case hasWhen && !judged:
			p.fault(keyOf(item, "when"), "when is prose for a judge to read; add judge: AGENT to the branch and use when throughout, or write if")
		case !hasIf && !hasWhen && i < len(routes.Items)-1:
			p.fault(item, "a route with no condition is the default, and must come last")
		}
	}
	return branch
}

func (p *parser) route(n *node, at place) *Route {
	return &Route{
		Case:   p.label(p.need(n, "a route", "case"), "case"),
		If:     p.condition(n.Get("if"), "if", site{at.parent, inIf}),
		When:   p.message(n.Get("when"), "when", site{step: at.parent}),
		Steps:  p.steps(n.Get("steps"), "steps", at),
		Source: p.source(n.Get("source")),
	}
}

func (p *parser) parallel(n *node, step *Step) *Parallel {
	parallel := &Parallel{Any: p.choice(n.Get("join"), "join", "all", "any") == "any"}
	lanes := n.Get("parallel")
	if lanes.Kind != yamlfile.Map || len(lanes.Entries) == 0 {
		p.fault(lanes, "parallel must map the name of each lane to its list of steps")
	} else if len(lanes.Entries) > MaxRoutes {
		p.fault(lanes.Entries[MaxRoutes].Key, "a parallel step has at most %d lanes; use for with concurrency", MaxRoutes)
	}
	for slot, entry := range lanes.Entries {
		parallel.Lanes = append(parallel.Lanes, &Lane{
			Name:  p.label(entry.Key, "a lane's name"),
			Steps: p.body(entry.Value, "a lane", place{parent: step, slot: slot}),
		})
	}
	return parallel
}

func (p *parser) forEach(n *node, step *Step) *For {
	loop := &For{
		As:                  p.itemName(n.Get("as")),
		Concurrency:         p.number(n, "concurrency", 1, MaxConcurrency, 1),
		ContinueOnItemError: p.choice(n.Get("on_item_error"), "on_item_error", "fail", "continue") == "continue",
		Steps:               p.body(p.need(n, "a for step", "steps"), "steps", place{parent: step}),
		Finally:             p.steps(n.Get("finally"), "finally", place{parent: step, finally: true}),
	}
	loop.MinPassSteps = 1 + minSteps(loop.Steps) + minSteps(loop.Finally)
	switch items := n.Get("for"); items.Kind {
	case yamlfile.List:
		loop.Items = p.data(items, site{step: step})
	case yamlfile.Map:
		p.fault(items, "for must be a list, or an expression that yields one")
	default:
		loop.Items = p.bare(items, "for", site{step: step}, "array", `a list (split(TEXT, "\n") or a schema makes one)`)
	}
	return loop
}

func (p *parser) itemName(n *node) string {
	switch name := p.word(n, "as"); name {
	case "":
		return "item"
	case "input", "resources", "steps", "previous", "index", "true", "false", "nil", "null",
		"and", "or", "not", "in", "matches", "contains", "let", "if", "else":
		p.fault(n, "%q already means something in expressions; choose another name", name)
		return name
	default:
		if !isID(name) {
			p.fault(n, "%q cannot name the item; use a-z, 0-9 and _, starting with a letter", name)
		}
		return name
	}
}

// passes reads the max of an until step.
func (p *parser) passes(n *node) int {
	p.need(n, "an until step", "max")
	return p.number(n, "max", 1, MaxStepLimit, 1)
}
