package draft

import (
	"errors"
	"fmt"
	"slices"

	"errand/internal/config/yamlfile"
)

// An editor makes the tree that a revision asks for.
type editor struct {
	old map[elementName]*element
	// replacements has, by id, the lists that are yet to take a step's place.
	replacements map[string]*node
	placed       map[*node]bool
	problems     []error
}

// edit returns a flow's text after a revision. Replace maps ids to the steps that take their place, and
// set maps the flow's own keys to their new values, or to null. Either may be nil. In any list of steps,
// an id stands for the step that has it now.
func edit(source string, replace, set *node) (string, error) {
	root, _ := yamlfile.Parse("", []byte(source)) // revisable has seen it
	e := &editor{old: byName(elementsOf(root)), replacements: map[string]*node{}, placed: map[*node]bool{}}
	for _, entry := range entriesOf(replace) {
		e.replacements[entry.Key.Text] = entry.Value
	}
	want := &node{Kind: yamlfile.Map}
	for _, entry := range root.Entries {
		if key := entry.Key.Text; set.Get(key) == nil {
			want.Entries = append(want.Entries, yamlfile.Entry{Key: entry.Key, Value: e.revise(entry.Value, wholeFlow.under(key))})
		}
	}
	if set != nil {
		want.Entries = append(want.Entries, e.resolve(tidy(set, wholeFlow), wholeFlow).Entries...)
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

// revise returns a part of the old flow, with the replacements made in it.
func (e *editor) revise(n *node, s shape) *node {
	return rebuild(n, s, e.revise, func(step *node) []*node {
		id := step.TextOf("id")
		replacement := e.replacements[id]
		if replacement == nil {
			return e.place(step)
		}
		delete(e.replacements, id)
		return e.resolve(tidy(replacement, steps), steps).Items
	})
}

// resolve returns a part that the agent wrote, with the old step in the place of each id.
func (e *editor) resolve(n *node, s shape) *node {
	return rebuild(n, s, e.resolve, func(step *node) []*node {
		if step.Kind != yamlfile.Scalar {
			return []*node{e.resolve(step, aStep)}
		}
		if old := e.find(step.Text); old != nil {
			return e.place(old.node)
		}
		return nil
	})
}

// place returns an old step, which has only one place to go to.
func (e *editor) place(step *node) []*node {
	if e.placed[step] {
		e.problems = append(e.problems, fmt.Errorf("step %s would be there twice; to move it, also replace it with []", step.TextOf("id")))
		return nil
	}
	e.placed[step] = true
	return []*node{e.revise(step, aStep)}
}

func (e *editor) find(id string) *element {
	found := e.old[elementName{step: id}]
	if found == nil {
		e.problems = append(e.problems, fmt.Errorf("the flow has no step %.70q", id))
	}
	return found
}

// rebuild copies one level of a tree. Each step in it becomes what forStep returns, and each other part
// what forPart does.
func rebuild(n *node, s shape, forPart func(*node, shape) *node, forStep func(*node) []*node) *node {
	if s == plainValue {
		return n
	}
	rebuilt := *n
	rebuilt.Items, rebuilt.Entries = nil, slices.Clone(n.Entries)
	for _, item := range n.Items {
		if s == steps {
			rebuilt.Items = append(rebuilt.Items, forStep(item)...)
		} else {
			rebuilt.Items = append(rebuilt.Items, forPart(item, s.item()))
		}
	}
	for i, entry := range rebuilt.Entries {
		rebuilt.Entries[i].Value = forPart(entry.Value, s.under(entry.Key.Text))
	}
	return &rebuilt
}
