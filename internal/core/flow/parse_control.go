package flow

import (
	"slices"

	"errand/internal/config/yamlfile"
)

func (p *parser) parseBranch(n *node, step *Step) *Branch {
	judged := n.Get("judge") != nil
	branch := &Branch{
		Judge:  p.parseAgentName(n.Get("judge"), "judge"),
		Prompt: p.parseRequiredText(n.Get("prompt"), "prompt", exprContext{step: step}),
	}
	for _, entry := range n.Entries {
		if key := entry.Key.Text; !judged && (key == "prompt" || slices.Contains(retryKeys, key)) {
			p.addFault(entry.Key, "%s applies to a branch only if it has a judge", key)
		}
	}
	routes := n.Get("branch")
	if !p.expectKind(routes, yamlfile.List, "branch") {
		return branch
	}
	if len(routes.Items) < 2 {
		p.addFault(keyNode(n, "branch"), "a branch needs at least two routes; for a default that does nothing, add {case: otherwise, steps: []}")
	} else if len(routes.Items) > MaxRoutes {
		p.addFault(routes.Items[MaxRoutes], "a branch has at most %d routes", MaxRoutes)
	}
	cases := map[string]bool{}
	for i, item := range routes.Items {
		if !p.expectMap(item, "a route", routeKeys) {
			continue
		}
		route := p.parseRoute(item, listPosition{parent: step, slot: len(branch.Routes)})
		branch.Routes = append(branch.Routes, route)
		if cases[route.Case] && route.Case != "" {
			p.addFault(item.Get("case"), "this branch already has the case %q", route.Case)
		}
		cases[route.Case] = true
		switch hasIf, hasWhen := item.Get("if") != nil, item.Get("when") != nil; {
		case hasIf && judged:
			p.addFault(keyNode(item, "if"), "if and when do not mix: in a branch with a judge, each condition is a when")
		case hasWhen && !judged:
			p.addFault(keyNode(item, "when"), "when is prose for a judge to read; add judge: AGENT to the branch and use when throughout, or write if")
		case !hasIf && !hasWhen && i < len(routes.Items)-1:
			p.addFault(item, "a route with no condition is the default, and must come last")
		}
	}
	return branch
}

func (p *parser) parseRoute(n *node, at listPosition) *Route {
	return &Route{
		Case:   p.parseLabel(p.requireKey(n, "a route", "case"), "case"),
		If:     p.parseCondition(n.Get("if"), "if", exprContext{at.parent, inIf}),
		When:   p.parseRequiredText(n.Get("when"), "when", exprContext{step: at.parent}),
		Steps:  p.parseSteps(n.Get("steps"), "steps", at),
		Source: p.parseSource(n.Get("source")),
	}
}

func (p *parser) parseParallel(n *node, step *Step) *Parallel {
	parallel := &Parallel{Any: p.parseChoice(n.Get("join"), "join", "all", "any") == "any"}
	lanes := n.Get("parallel")
	if lanes.Kind != yamlfile.Map || len(lanes.Entries) == 0 {
		p.addFault(lanes, "parallel must map the name of each lane to its list of steps")
	} else if len(lanes.Entries) > MaxRoutes {
		p.addFault(lanes.Entries[MaxRoutes].Key, "a parallel step has at most %d lanes; use for with concurrency", MaxRoutes)
	}
	for slot, entry := range lanes.Entries {
		parallel.Lanes = append(parallel.Lanes, &Lane{
			Name:  p.parseLabel(entry.Key, "a lane's name"),
			Steps: p.parseBody(entry.Value, "a lane", listPosition{parent: step, slot: slot}),
		})
	}
	return parallel
}

func (p *parser) parseFor(n *node, step *Step) *For {
	loop := &For{
		As:                  p.parseItemName(n.Get("as")),
		Concurrency:         p.parseNumber(n, "concurrency", 1, MaxConcurrency, 1),
		ContinueOnItemError: p.parseChoice(n.Get("on_item_error"), "on_item_error", "fail", "continue") == "continue",
		CheckoutEach:        p.parseCheckoutEach(n),
		Steps:               p.parseBody(p.requireKey(n, "a for step", "steps"), "steps", listPosition{parent: step}),
		Finally:             p.parseSteps(n.Get("finally"), "finally", listPosition{parent: step, finally: true}),
	}
	loop.MinPassSteps = 1 + minSteps(loop.Steps) + minSteps(loop.Finally)
	switch items := n.Get("for"); items.Kind {
	case yamlfile.List:
		loop.Items = p.parseValue(items, exprContext{step: step})
	case yamlfile.Map:
		p.addFault(items, "for must be a list, or an expression that yields one")
	default:
		loop.Items = p.parseTypedExpression(items, "for", exprContext{step: step}, "array", `a list (split(TEXT, "\n") or a schema makes one)`)
	}
	return loop
}

func (p *parser) parseItemName(n *node) string {
	name := p.parseWord(n, "as")
	switch name {
	case "":
		return "item"
	case "input", "resources", "steps", "previous", "index", "true", "false", "nil", "null",
		"and", "or", "not", "in", "matches", "contains", "let", "if", "else":
		p.addFault(n, "%q already means something in expressions; choose another name", name)
	default:
		if !isID(name) {
			p.addFault(n, "%q cannot name the item; use a-z, 0-9 and _, starting with a letter", name)
		}
	}
	return name
}
