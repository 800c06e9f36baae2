package draft

import (
	"cmp"
	"fmt"
	"slices"

	"errand/internal/config/yamlfile"
)

// This package works on YAML nodes, not on parsed flows. That keeps every key, and tolerates faults.
type node = yamlfile.Node

// A nodeType says what a YAML node means in a flow.
type nodeType int

const (
	valueNode nodeType = iota
	flowNode
	stepNode
	routeNode
	stepListNode
	routeListNode
	laneMapNode
	sourceNode
)

// valueType returns the type of the value under a key.
func (t nodeType) valueType(key string) nodeType {
	switch {
	case t == laneMapNode, key == "steps" && t.hasFlowKeys(), key == "finally" && t.hasFlowKeys():
		return stepListNode
	case t == stepNode && key == "branch":
		return routeListNode
	case t == stepNode && key == "parallel":
		return laneMapNode
	case t.hasFlowKeys() && key == "source":
		return sourceNode
	}
	return valueNode
}

// itemType returns the type of a list's items.
func (t nodeType) itemType() nodeType {
	switch t {
	case stepListNode:
		return stepNode
	case routeListNode:
		return routeNode
	}
	return valueNode
}

func (t nodeType) hasFlowKeys() bool { return t == flowNode || t == stepNode || t == routeNode }

func (t nodeType) holdsSteps() bool {
	return t == stepListNode || t == routeListNode || t == laneMapNode
}

// An element is a step or a route.
type element struct {
	*node
	nodeType nodeType
	// parent is nil at the top level. key is the parent's key for this element, such as "steps" or a lane's name.
	parent *element
	key    string
	elementName
}

// An elementName identifies a step by its id, or a route by its branch step's id and its case.
type elementName struct{ step, route string }

func (n elementName) String() string {
	if n.route != "" {
		return fmt.Sprintf("route %q of step %s", n.route, n.step)
	}
	return "step " + cmp.Or(n.step, "with no id")
}

// elementsOf lists the steps and routes of a flow, with parents before their children. The root may be nil.
func elementsOf(root *node) (all []*element) {
	var visit func(n *node, t nodeType, parent *element, key string)
	visit = func(n *node, t nodeType, parent *element, key string) {
		if (t == stepNode || t == routeNode) && n.Kind == yamlfile.Map {
			e := &element{n, t, parent, key, elementName{step: n.TextOf("id")}}
			if t == routeNode {
				e.elementName = elementName{parent.step, n.TextOf("case")}
			}
			all, parent = append(all, e), e
		}
		for _, entry := range n.Entries {
			if below := t.valueType(entry.Key.Text); below.holdsSteps() {
				visit(entry.Value, below, parent, entry.Key.Text)
			}
		}
		for _, item := range n.Items {
			visit(item, t.itemType(), parent, key)
		}
	}
	if root != nil {
		visit(root, flowNode, nil, "")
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

// get is like Get, but returns nil if the element is nil.
func (e *element) get(key string) *node {
	if e == nil {
		return nil
	}
	return e.Get(key)
}

// differs reports whether any of the keys has a different value in before, which may be nil.
func (e *element) differs(before *element, keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return !yamlfile.Equal(e.get(key), before.get(key)) })
}

// changed reports whether an element is new or differs from before. It ignores nested steps.
func (e *element) changed(before *element) bool {
	return before == nil || slices.ContainsFunc(slices.Concat(e.Entries, before.Entries), func(entry yamlfile.Entry) bool {
		return !e.nodeType.valueType(entry.Key.Text).holdsSteps() && e.differs(before, entry.Key.Text)
	})
}

// The order in which keys are written: flowOrder at the top level, and keyOrder in steps, routes and sources.
var (
	flowOrder = []string{"name", "description", "inputs", "outputs", "project", "resources", "limits", "steps", "output", "finally"}
	keyOrder  = []string{
		"id", "case", "description", "source", "file", "quote",
		"agent", "run", "set", "for", "until", "approve", "ask", "send", "git", "use", "end", "judge", "join", "if", "when",
		"as", "with", "session", "dir", "env", "stdin", "prompt", "attach", "keep", "message", "to", "by", "schema", "model", "effort", "mode", "effects", "sandbox",
		"max", "concurrency", "timeout", "retry", "backoff", "repeatable", "on_interrupt", "on_error", "on_item_error", "checkout",
		"branch", "parallel", "steps", "finally",
	}
)

// normalize returns a copy of a node that an agent wrote, with its keys sorted. It removes null values,
// except under "end" and "set", where null has a meaning.
func normalize(n *node, t nodeType) *node {
	if t == valueNode {
		return n
	}
	normalized := &node{Kind: n.Kind, Text: n.Text, Quoted: n.Quoted}
	for _, item := range n.Items {
		normalized.Items = append(normalized.Items, normalize(item, t.itemType()))
	}
	for _, e := range n.Entries {
		if key := e.Key.Text; e.Value.Kind != yamlfile.Null || key == "end" || key == "set" {
			normalized.Entries = append(normalized.Entries, yamlfile.Entry{Key: e.Key, Value: normalize(e.Value, t.valueType(key))})
		}
	}
	switch t {
	case flowNode:
		sortKeys(normalized, flowOrder)
	case stepNode, routeNode, sourceNode:
		sortKeys(normalized, keyOrder)
	}
	return normalized
}

func sortKeys(n *node, order []string) {
	slices.SortStableFunc(n.Entries, func(a, b yamlfile.Entry) int {
		return cmp.Compare(uint(slices.Index(order, a.Key.Text)), uint(slices.Index(order, b.Key.Text))) // As a uint, -1 sorts unknown keys last.
	})
}
