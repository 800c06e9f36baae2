package draft

import (
	"cmp"
	"fmt"
	"slices"

	"errand/internal/config/yamlfile"
)

// Flows are handled here as YAML, so that nothing of the format is lost, and one with faults can be too.
type node = yamlfile.Node

// A shape is what a place in a flow holds.
type shape int

const (
	plainValue shape = iota
	wholeFlow
	aStep
	aRoute
	steps
	routes
	lanes
	aSource
)

// under returns the shape of the value of a key.
func (s shape) under(key string) shape {
	switch {
	case s == lanes, key == "steps" && s.hasKeys(), key == "finally" && s.hasKeys():
		return steps
	case s == aStep && key == "branch":
		return routes
	case s == aStep && key == "parallel":
		return lanes
	case s.hasKeys() && key == "source":
		return aSource
	}
	return plainValue
}

// item returns the shape of a list's items.
func (s shape) item() shape {
	switch s {
	case steps:
		return aStep
	case routes:
		return aRoute
	}
	return plainValue
}

func (s shape) hasKeys() bool { return s == wholeFlow || s == aStep || s == aRoute }

func (s shape) holdsSteps() bool { return s == steps || s == routes || s == lanes }

// An element is a step or a route.
type element struct {
	*node
	shape shape
	// parent is nil at the top of the flow. Key is what leads here from it, such as steps or a lane's name.
	parent *element
	key    string
	elementName
}

// An elementName is a step's id or, for a route, its branch's id and its case.
type elementName struct{ step, route string }

func (n elementName) String() string {
	if n.route != "" {
		return fmt.Sprintf("route %q of step %s", n.route, n.step)
	}
	return "step " + cmp.Or(n.step, "with no id")
}

// elementsOf lists the steps and routes of a flow, which may be nil, each before those that it holds.
func elementsOf(root *node) (all []*element) {
	var visit func(n *node, s shape, parent *element, key string)
	visit = func(n *node, s shape, parent *element, key string) {
		if (s == aStep || s == aRoute) && n.Kind == yamlfile.Map {
			e := &element{n, s, parent, key, elementName{step: n.TextOf("id")}}
			if s == aRoute {
				e.elementName = elementName{parent.step, n.TextOf("case")}
			}
			all, parent = append(all, e), e
		}
		for _, entry := range n.Entries {
			if below := s.under(entry.Key.Text); below.holdsSteps() {
				visit(entry.Value, below, parent, entry.Key.Text)
			}
		}
		for _, item := range n.Items {
			visit(item, s.item(), parent, key)
		}
	}
	if root != nil {
		visit(root, wholeFlow, nil, "")
	}
	return all
}

func byName(elements []*element) map[elementName]*element {
	named := map[elementName]*element{}
	for _, e := range elements {
		named[e.elementName] = e
	}
	return named
}

// get returns the value of a key. The element may be nil.
func (e *element) get(key string) *node {
	if e == nil {
		return nil
	}
	return e.Get(key)
}

// differs reports whether an element has another value for one of the keys than before, which may be nil.
func (e *element) differs(before *element, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return !yamlfile.Equal(e.get(key), before.get(key)) })
}

// changed reports whether an element is new or other than before. The steps that it holds do not count.
func (e *element) changed(before *element) bool {
	return before == nil || slices.ContainsFunc(slices.Concat(e.Entries, before.Entries), func(entry yamlfile.Entry) bool {
		return !e.shape.under(entry.Key.Text).holdsSteps() && e.differs(before, entry.Key.Text)
	})
}

// keyOrder is how the keys of a tidy file follow each other, but for a flow's own.
var (
	flowOrder = []string{"name", "description", "inputs", "outputs", "resources", "limits", "steps", "output", "finally"}
	keyOrder  = []string{
		"id", "case", "description", "source", "file", "quote",
		"agent", "run", "set", "for", "until", "approve", "ask", "send", "use", "end", "judge", "join", "if", "when",
		"as", "with", "session", "dir", "env", "stdin", "prompt", "to", "by", "schema", "effects",
		"max", "concurrency", "timeout", "retry", "backoff", "repeatable", "on_interrupt", "on_error", "on_item_error",
		"branch", "parallel", "steps", "finally",
	}
)

// tidy returns a copy of what an agent wrote, with the format's keys in order and none that is null for
// nothing.
func tidy(n *node, s shape) *node {
	if s == plainValue {
		return n
	}
	tidied := &node{Kind: n.Kind, Text: n.Text, Quoted: n.Quoted}
	for _, item := range n.Items {
		tidied.Items = append(tidied.Items, tidy(item, s.item()))
	}
	for _, e := range n.Entries {
		if key := e.Key.Text; e.Value.Kind != yamlfile.Null || key == "end" || key == "set" {
			tidied.Entries = append(tidied.Entries, yamlfile.Entry{Key: e.Key, Value: tidy(e.Value, s.under(key))})
		}
	}
	switch s {
	case wholeFlow:
		sortKeys(tidied, flowOrder)
	case aStep, aRoute, aSource:
		sortKeys(tidied, keyOrder)
	}
	return tidied
}

func sortKeys(n *node, order []string) {
	slices.SortStableFunc(n.Entries, func(a, b yamlfile.Entry) int {
		return cmp.Compare(uint(slices.Index(order, a.Key.Text)), uint(slices.Index(order, b.Key.Text))) // unknown ones last
	})
}
