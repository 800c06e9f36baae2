package draft

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/flow"
)

// A comparison collects a warning wherever a flow's new version does more, or asks for less approval.
type comparison struct {
	*Drafter
	// granted maps each agent's name to its default effects.
	granted  map[string][]string
	warnings []client.Warning
}

// warnings compares a flow's new steps with its old steps. A new flow has no old steps.
func (d *Drafter) warnings(before, after []*element) []client.Warning {
	c := &comparison{Drafter: d, granted: d.Flows.CheckEnv().Agents}
	old := byName(before)
	for _, e := range after {
		previous := old[e.elementName]
		switch {
		case e.Get("run") != nil:
			c.checkCommand(previous, e)
			c.checkSandbox("command", previous, e)
		case e.Get("agent") != nil:
			c.checkEffects(previous, e)
			c.checkMode(previous, e)
			c.checkSandbox("effects", previous, e)
		case e.Get("use") != nil && e.differs(previous, "use", "with"):
			c.checkSubflow(e)
		}
	}
	c.checkApprovals(before, after)
	return c.warnings
}

func (c *comparison) warn(kind string, e *element, format string, args ...any) {
	c.warnings = append(c.warnings, client.Warning{Kind: kind, Step: e.step, Message: "Step " + e.step + " " + fmt.Sprintf(format, args...)})
}

func (c *comparison) checkCommand(previous, e *element) {
	command := e.Get("run")
	line := strings.TrimSpace(strings.Join(itemTexts(command), " ") + command.Text)
	switch {
	case previous.get("run") == nil:
		c.warn("command", e, "runs a command: %s", line)
	case e.differs(previous, "run"):
		c.warn("command", e, "runs another command: %s", line)
	case e.differs(previous, "env", "dir", "stdin"):
		c.warn("command", e, "gives its command another environment, folder or input.")
	}
}

// checkSandbox also warns when the key is removed, because the key may have confined the step.
func (c *comparison) checkSandbox(kind string, previous, e *element) {
	if (previous.get("sandbox") != nil || e.Get("sandbox") != nil) && e.differs(previous, "sandbox") {
		c.warn(kind, e, "changes its sandbox, which limits the files and hosts that it can reach.")
	}
}

// checkMode also warns about another agent in the same mode, and about a mode that is removed.
func (c *comparison) checkMode(previous, e *element) {
	if (previous.get("mode") != nil || e.Get("mode") != nil) && e.differs(previous, "mode", "agent") {
		c.warn("effects", e, "changes the mode of the agent %s, which decides what it does without asking.", e.TextOf("agent"))
	}
}

func itemTexts(list *node) (all []string) {
	for _, item := range list.Items {
		all = append(all, item.Text)
	}
	return all
}

func (c *comparison) checkEffects(previous, e *element) {
	oldEffects := []string{"read"} // A new step that only reads gets no warning.
	if previous.get("agent") != nil {
		oldEffects = c.effectsOf(previous)
	}
	newEffects := c.effectsOf(e)
	if gained := without(newEffects, oldEffects...); len(gained) > 0 {
		c.warn("effects", e, "grants the agent %s, unasked: %s.", e.TextOf("agent"), strings.Join(gained, ", "))
	} else if len(newEffects) > 0 && e.differs(previous, "dir") {
		c.warn("effects", e, "lets the agent %s work in another folder: %s", e.TextOf("agent"), excerpt(cmp.Or(e.TextOf("dir"), "its own")))
	}
}

func (c *comparison) effectsOf(e *element) []string {
	if listed := e.Get("effects"); listed != nil {
		return itemTexts(listed)
	}
	return c.granted[e.TextOf("agent")]
}

func without(all []string, excluded ...string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(item string) bool { return slices.Contains(excluded, item) })
}

func (c *comparison) checkSubflow(e *element) {
	summary := c.summarizeSubflow(e)
	if summary.runsCommands {
		c.warn("command", e, "uses %s, which runs commands.", e.TextOf("use"))
	}
	if summary.setsSandbox {
		c.warn("effects", e, "uses %s, which changes an agent's sandbox.", e.TextOf("use"))
	}
	if summary.setsMode {
		c.warn("effects", e, "uses %s, which changes an agent's mode.", e.TextOf("use"))
	}
	if effects := without(summary.effects, "read"); len(effects) > 0 {
		c.warn("effects", e, "uses %s, which grants its agents, unasked: %s.", e.TextOf("use"), strings.Join(effects, ", "))
	}
}

// A subflowSummary says what a sub-flow does, including the flows that it uses.
type subflowSummary struct {
	runsCommands, asksApproval, setsSandbox, setsMode bool
	effects                                           []string
}

func (c *comparison) summarizeSubflow(e *element) (found subflowSummary) {
	seen := map[*flow.Flow]bool{}
	var visit func(*flow.Flow)
	visit = func(f *flow.Flow) {
		if seen[f] {
			return
		}
		seen[f] = true
		for step := range f.Walk {
			switch action := step.Action.(type) {
			case *flow.Run:
				found.runsCommands = true
			case *flow.Approve:
				found.asksApproval = true
			case *flow.Agent:
				found.setsSandbox = found.setsSandbox || step.Sandbox != nil
				found.setsMode = found.setsMode || action.Settings.Mode != ""
				effects := action.Effects
				if effects == nil {
					effects = c.granted[action.Name]
				}
				found.effects = append(found.effects, without(effects, found.effects...)...)
			case *flow.Use:
				visit(action.Flow)
			}
		}
	}
	if use := e.get("use"); use != nil {
		if entry, err := c.Flows.Find(use.Text); err == nil { // The old flow may use a flow that has been removed.
			visit(entry.Flow)
		}
	}
	return found
}

func (c *comparison) asksApproval(e *element) bool {
	return e.get("approve") != nil || c.summarizeSubflow(e).asksApproval
}

// checkApprovals warns about each approval that was removed, changed, or moved behind a step that it guarded.
func (c *comparison) checkApprovals(before, after []*element) {
	current, oldConditions, newConditions := byName(after), conditionHashes(before), conditionHashes(after)
	position := map[*element]int{}
	for i, e := range after {
		position[e] = i
		if e.inFinally() { // A finally step runs even after a denial.
			position[e] = -1
		}
	}
	// Go backwards through the old flow. Of the steps seen so far, earliest comes first in the new flow.
	var earliest *element
	first := len(c.warnings)
	for _, previous := range slices.Backward(before) {
		e := current[previous.elementName]
		switch {
		case !c.asksApproval(previous):
		case !c.asksApproval(e):
			c.warn("approval", previous, "asked for approval, and that is removed.")
		case e.differs(previous, "by", "to", "on_error"):
			c.warn("approval", e, "changes who may approve, or what follows a denial.")
		case oldConditions[previous] != newConditions[e]:
			c.warn("approval", e, "asks for approval under other conditions than before.")
		case earliest != nil && position[earliest] < position[e]:
			c.warn("approval", e, "no longer asks for approval before step %s.", earliest.step)
		}
		if e != nil && e.nodeType == stepNode && !previous.inFinally() && (earliest == nil || position[e] < position[earliest]) {
			earliest = e
		}
	}
	slices.Reverse(c.warnings[first:])
}

func (e *element) inFinally() bool { return e != nil && (e.key == "finally" || e.parent.inFinally()) }

// conditionHashes returns a hash for each element. The hash covers every key of the enclosing elements that
// decides whether the element runs and whether its failure stops the flow.
func conditionHashes(elements []*element) map[*element][sha256.Size]byte {
	hashes, childHashes, latestRoute := map[*element][sha256.Size]byte{}, map[*element][sha256.Size]byte{}, map[*element]*element{}
	for _, e := range elements {
		enclosing := e.parent
		if e.nodeType == routeNode { // A route also depends on the conditions of the routes before it.
			enclosing, latestRoute[e.parent] = cmp.Or(latestRoute[e.parent], e.parent), e
		}
		hashes[e] = sha256.Sum256(fmt.Appendf(nil, "%x %s", childHashes[enclosing], e.key))
		conditions := slices.DeleteFunc(slices.Clone(e.Entries), func(entry yamlfile.Entry) bool {
			return !slices.Contains([]string{"if", "when", "judge", "prompt", "for", "until", "join", "on_error", "on_item_error"}, entry.Key.Text)
		})
		own := &node{Kind: yamlfile.Map, Entries: conditions}
		sortKeys(own, keyOrder)
		childHashes[e] = sha256.Sum256(fmt.Appendf(nil, "%x %s", hashes[e], yamlfile.Format(own)))
	}
	return hashes
}
