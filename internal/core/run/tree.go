package run

import (
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/core/flow"
)

// A node is a Step in the run's tree. A block's children are steps, and a step's children are blocks.
type node struct {
	Step
	parent         *node
	children       []*node
	activeChildren int // children that have not ended
	dirty          bool
	// questions are the step's open questions.
	questions []*Question

	def           *flow.Step // nil for a block
	body, finally []*flow.Step
	frame         *frame
	// prefix starts the path of every step in this node's block, including the steps in lanes and routes.
	prefix string

	output, args lazyJSON
}

// A frame is one execution of a flow: the run's own flow, or a sub-flow.
type frame struct {
	flow  *flow.Flow
	root  *node
	input any
}

// lazyJSON decodes JSON on first use, and caches the result.
type lazyJSON struct {
	data    any
	decoded bool
}

func (l *lazyJSON) decode(raw json.RawMessage) any {
	if !l.decoded {
		l.data, _ = flow.Decode(raw) // this package encoded it, so it is valid
		l.decoded = true
	}
	return l.data
}

// addNode adds a new or restored step to the tree.
func (s *State) addNode(step Step, parent *node) *node {
	step.N = len(s.nodes)
	n := &node{Step: step, parent: parent}
	s.nodes[n.Path] = n
	if parent != nil {
		n.Progress.Parent, n.frame, n.prefix = parent.N, parent.frame, parent.prefix
		parent.children = append(parent.children, n)
		if !n.Status.Ended() {
			parent.activeChildren++
		}
		if n.Kind != Block || parent.def.IsLoop() {
			s.stepCount++
		}
	}
	return n
}

// enterFlow makes block n the root of an execution of f.
func (n *node) enterFlow(f *flow.Flow, prefix string, input json.RawMessage) {
	n.frame = &frame{flow: f, root: n, input: n.args.decode(input)}
	n.body, n.finally, n.prefix = f.Steps, f.Finally, prefix
}

// blockPath returns the path of the step's block with the given index.
func (n *node) blockPath(slot int) string {
	if n.def.IsLoop() {
		return fmt.Sprintf("%s[%d]", n.Path, slot)
	}
	return fmt.Sprintf("%s/%d", n.Path, slot)
}

// bindBody sets a block's steps from the action of its parent.
func (n *node) bindBody() {
	switch action := n.parent.def.Action.(type) {
	case *flow.Branch:
		n.body = action.Routes[n.Progress.Slot].Steps
	case *flow.Parallel:
		n.body = action.Lanes[n.Progress.Slot].Steps
	case *flow.For:
		n.body, n.finally, n.prefix = action.Steps, action.Finally, n.Path+"."
	case *flow.Until:
		n.body, n.prefix = action.Steps, n.Path+"."
	case *flow.Use:
		n.enterFlow(action.Flow, n.parent.Path+".", n.parent.Progress.Args)
	}
}

func (n *node) lastChild() *node {
	if len(n.children) == 0 {
		return nil
	}
	return n.children[len(n.children)-1]
}

// markDirty adds a step to the next Change.
func (s *State) markDirty(n *node) {
	if !n.dirty {
		n.dirty = true
		s.dirty = append(s.dirty, n)
	}
}

// setDue sets a step's timer. The zero time clears it.
func (s *State) setDue(n *node, due time.Time) {
	s.markDirty(n)
	n.Progress.Due = due
	if due.IsZero() {
		delete(s.timed, n)
	} else {
		s.timed[n] = struct{}{}
	}
}
