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

// A comparison points out where a flow would do more than it did, or ask less.
type comparison struct {
	*Drafter
	// granted has the effects of each agent.
	granted  map[string][]string
	warnings []client.Warning
}

// warnings compares the steps of a flow with those that it had, which for a new flow are none.
func (d *Drafter) warnings(before, now []*element) []client.Warning {
	c := &comparison{Drafter: d, granted: d.Flows.CheckEnv().Agents}
	old := byName(before)
	for _, e := range now {
		switch was := old[e.elementName]; {
		case e.Get("run") != nil:
			c.command(was, e)
		case e.Get("agent") != nil:
			c.effects(was, e)
		case e.Get("use") != nil && e.differs(was, "use", "with"):
			c.subflow(e)
		}
	}
	c.approvals(before, now)
	return c.warnings
}

func (c *comparison) warn(kind string, e *element, format string, args ...any) {
	c.warnings = append(c.warnings, client.Warning{Kind: kind, Step: e.step, Message: "Step " + e.step + " " + fmt.Sprintf(format, args...)})
}

func (c *comparison) command(was, e *element) {
	command := e.Get("run")
	line := strings.TrimSpace(strings.Join(texts(command), " ") + command.Text)
	switch {
	case was.get("run") == nil:
		c.warn("command", e, "runs a command: %s", line)
	case e.differs(was, "run"):
		c.warn("command", e, "runs another command: %s", line)
	case e.differs(was, "env", "dir", "stdin"):
		c.warn("command", e, "gives its command another environment, folder or input.")
	}
}

func texts(list *node) (all []string) {
	for _, item := range list.Items {
		all = append(all, item.Text)
	}
	return all
}

func (c *comparison) effects(was, e *element) {
	had := []string{"read"} // which is not worth a warning on a new step
	if was.get("agent") != nil {
		had = c.effectsOf(was)
	}
	has := c.effectsOf(e)
	if gained := without(has, had...); len(gained) > 0 {
		c.warn("effects", e, "grants the agent %s, unasked: %s.", e.TextOf("agent"), strings.Join(gained, ", "))
	} else if len(has) > 0 && e.differs(was, "dir") {
		c.warn("effects", e, "lets the agent %s work in another folder: %s", e.TextOf("agent"), excerpt(cmp.Or(e.TextOf("dir"), "its own")))
	}
}

func (c *comparison) effectsOf(e *element) []string {
	if listed := e.Get("effects"); listed != nil {
		return texts(listed)
	}
	return c.granted[e.TextOf("agent")]
}

func without(all []string, these ...string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(one string) bool { return slices.Contains(these, one) })
}

func (c *comparison) subflow(e *element) {
	deeds := c.deedsOf(e)
	if deeds.commands {
		c.warn("command", e, "uses %s, which runs commands.", e.TextOf("use"))
	}
	if effects := without(deeds.effects, "read"); len(effects) > 0 {
		c.warn("effects", e, "uses %s, which grants its agents, unasked: %s.", e.TextOf("use"), strings.Join(effects, ", "))
	}
}

// deeds are what a sub-flow does, itself or through others.
type deeds struct {
	commands, approvals bool
	effects             []string
}

func (c *comparison) deedsOf(e *element) (found deeds) {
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
				found.commands = true
			case *flow.Approve:
				found.approvals = true
			case *flow.Agent:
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
		if entry, err := c.Flows.Find(use.Text); err == nil { // the old flow may name one that is gone
			visit(entry.Flow)
		}
	}
	return found
}

func (c *comparison) approves(e *element) bool {
	return e.get("approve") != nil || c.deedsOf(e).approvals
}

// approvals points out each that is gone, or that no longer stands where and as it stood.
func (c *comparison) approvals(before, now []*element) {
	current, oldTerms, newTerms := byName(now), termsOf(before), termsOf(now)
	place := map[*element]int{}
	for i, e := range now {
		place[e] = i
		if e.inFinally() { // which a denial does not stop
			place[e] = -1
		}
	}
	// Going backwards, earliest is the one that now comes first of all the steps that used to follow.
	var earliest *element
	first := len(c.warnings)
	for _, was := range slices.Backward(before) {
		e := current[was.elementName]
		switch {
		case !c.approves(was):
		case !c.approves(e):
			c.warn("approval", was, "asked for approval, and that is removed.")
		case e.differs(was, "by", "to", "on_error"):
			c.warn("approval", e, "changes who may approve, or what follows a denial.")
		case oldTerms[was] != newTerms[e]:
			c.warn("approval", e, "asks for approval under other conditions than before.")
		case earliest != nil && place[earliest] < place[e]:
			c.warn("approval", e, "no longer asks for approval before step %s.", earliest.step)
		}
		if e != nil && e.shape == aStep && !was.inFinally() && (earliest == nil || place[e] < place[earliest]) {
			earliest = e
		}
	}
	slices.Reverse(c.warnings[first:])
}

func (e *element) inFinally() bool { return e != nil && (e.key == "finally" || e.parent.inFinally()) }

// termsOf sums up, for each element, all around it that decides whether it is reached and whether its
// failure counts.
func termsOf(elements []*element) map[*element][sha256.Size]byte {
	terms, within, latestRoute := map[*element][sha256.Size]byte{}, map[*element][sha256.Size]byte{}, map[*element]*element{}
	for _, e := range elements {
		around := e.parent
		if e.shape == aRoute { // it is reached only if the routes before it are not taken
			around, latestRoute[e.parent] = cmp.Or(latestRoute[e.parent], e.parent), e
		}
		terms[e] = sha256.Sum256(fmt.Appendf(nil, "%x %s", within[around], e.key))
		deciding := slices.DeleteFunc(slices.Clone(e.Entries), func(entry yamlfile.Entry) bool {
			return !slices.Contains([]string{"if", "when", "judge", "prompt", "for", "until", "join", "on_error", "on_item_error"}, entry.Key.Text)
		})
		own := &node{Kind: yamlfile.Map, Entries: deciding}
		sortKeys(own, keyOrder)
		within[e] = sha256.Sum256(fmt.Appendf(nil, "%x %s", terms[e], yamlfile.Format(own)))
	}
	return terms
}
