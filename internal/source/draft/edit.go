package draft

import (
	"errors"
	"fmt"
	"slices"

	"errand/internal/config/yamlfile"
)

// An editor builds the YAML tree of a revised flow.
type editor struct {
	old map[elementName]*element
	// replacements maps a step's id to the steps that replace it. An entry is deleted once it is used.
	replacements map[string]*node
	placed       map[*node]bool
	problems     []error
}

// applyRevision returns a flow's source with a revision applied. The replace argument maps step ids to the
// steps that replace them. The set argument maps top-level keys to new values, or to null to remove them.
// Both may be nil. In any list of steps, a bare id refers to the existing step with that id.
func applyRevision(source string, replace, set *node) (string, error) {
	root, _ := yamlfile.Parse("", []byte(source)) // readForRevision has checked that it parses.
	e := &editor{old: byName(elementsOf(root)), replacements: map[string]*node{}, placed: map[*node]bool{}}
	for _, entry := range entriesOf(replace) {
		e.replacements[entry.Key.Text] = entry.Value
	}
	want := &node{Kind: yamlfile.Map}
	for _, entry := range root.Entries {
		if key := entry.Key.Text; set.Get(key) == nil {
			want.Entries = append(want.Entries, yamlfile.Entry{Key: entry.Key, Value: e.revise(entry.Value, flowNode.valueType(key))})
		}
	}
	if set != nil {
		want.Entries = append(want.Entries, e.resolve(normalize(set, flowNode), flowNode).Entries...)
	}
	sortKeys(want, flowOrder)

	for _, entry := range entriesOf(replace) {
		if id := entry.Key.Text; e.replacements[id] != nil && e.find(id) != nil {
			e.problems = append(e.problems, fmt.Errorf("step %s lies in something else that is replaced, so make its change there", id))
		}
	}
	if e.problems != nil {
		return "", errors.Join(e.problems...)
	}
	return yamlfile.Rewrite(source, want, "id", "case")
}

func entriesOf(n *node) []yamlfile.Entry {
	if n == nil {
		return nil
	}
	return n.Entries
}

// revise returns a copy of a node of the old flow, with the replacements applied.
func (e *editor) revise(n *node, t nodeType) *node {
	return rebuild(n, t, e.revise, func(step *node) []*node {
		id := step.TextOf("id")
		replacement := e.replacements[id]
		if replacement == nil {
			return e.place(step)
		}
		delete(e.replacements, id)
		return e.resolve(normalize(replacement, stepListNode), stepListNode).Items
	})
}

// resolve returns a copy of a node that the agent wrote, with each bare id replaced by the existing step.
func (e *editor) resolve(n *node, t nodeType) *node {
	return rebuild(n, t, e.resolve, func(step *node) []*node {
		if step.Kind != yamlfile.Scalar {
			return []*node{e.resolve(step, stepNode)}
		}
		if old := e.find(step.Text); old != nil {
			return e.place(old.node)
		}
		return nil
	})
}

// place returns an existing step for the new tree. It records a problem if the step is used twice.
func (e *editor) place(step *node) []*node {
	if e.placed[step] {
		e.problems = append(e.problems, fmt.Errorf("step %s would be there twice; to move it, also replace it with []", step.TextOf("id")))
		return nil
	}
	e.placed[step] = true
	return []*node{e.revise(step, stepNode)}
}

func (e *editor) find(id string) *element {
	found := e.old[elementName{step: id}]
	if found == nil {
		e.problems = append(e.problems, fmt.Errorf("the flow has no step %.70q", id))
	}
	return found
}

// rebuild copies one level of a tree. It passes each step through mapStep, and other children through mapChild.
func rebuild(n *node, t nodeType, mapChild func(*node, nodeType) *node, mapStep func(*node) []*node) *node {
	if t == valueNode {
		return n
	}
	rebuilt := *n
	rebuilt.Items, rebuilt.Entries = nil, slices.Clone(n.Entries)
	for _, item := range n.Items {
		if t == stepListNode {
			rebuilt.Items = append(rebuilt.Items, mapStep(item)...)
		} else {
			rebuilt.Items = append(rebuilt.Items, mapChild(item, t.itemType()))
		}
	}
	for i, entry := range rebuilt.Entries {
		rebuilt.Entries[i].Value = mapChild(entry.Value, t.valueType(entry.Key.Text))
	}
	return &rebuilt
}
