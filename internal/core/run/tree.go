package run

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"errand/internal/core/flow"
)

// A node is a Step in the run's tree. Steps and blocks alternate: a block's children are steps, and a step's
// children are blocks.
type node struct {
	Step
	parent   *node
	children []*node
	open     int // children that have not ended
	touched  bool
	// questions are the step's open questions.
	questions []*Question

	def           *flow.Step // nil for a block
	body, finally []*flow.Step
	frame         *frame
	// prefix starts the path of every step in this node's block, including the steps in lanes and routes.
	prefix string

	output, args lazy
}

// A frame is one execution of a flow: the run's own flow, or a sub-flow.
type frame struct {
	flow  *flow.Flow
	root  *node
	input any
}

// lazyJSON decodes JSON on first use, and caches the result.
type lazy struct {
	data    any
	decoded bool
}

func (l *lazy) of(raw json.RawMessage) any {
	if !l.decoded {
		l.data, _ = flow.Decode(raw) // it was encoded here
		l.decoded = true
	}
	return l.data
}

// addNode adds a new or restored step to the tree.
func (s *State) adopt(step Step, parent *node) *node {
	step.N = len(s.nodes)
	n := &node{Step: step, parent: parent}
	s.nodes[n.Path] = n
	if parent != nil {
		n.Progress.Parent, n.frame, n.prefix = parent.N, parent.frame, parent.prefix
		parent.children = append(parent.children, n)
		if !n.Status.Ended() {
			parent.open++
		}
		if n.Kind != Block || isLoop(parent.def) {
			s.started++
		}
	}
	return n
}

// enterFlow makes block n the root of an execution of f.
func (n *node) enter(f *flow.Flow, prefix string, input json.RawMessage) {
	n.frame = &frame{flow: f, root: n, input: n.args.of(input)}
	n.body, n.finally, n.prefix = f.Steps, f.Finally, prefix
}

// blockPath returns the path of the step's block with the given index.
func (n *node) blockPath(slot int) string {
	if isLoop(n.def) {
		return fmt.Sprintf("%s[%d]", n.Path, slot)
	}
	return fmt.Sprintf("%s/%d", n.Path, slot)
}

// bindBody sets a block's steps from the action of its parent.
func (n *node) bind() {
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
		n.enter(action.Flow, n.parent.Path+".", n.parent.Progress.Args)
	}
}

func (n *node) last() *node {
	if len(n.children) == 0 {
		return nil
	}
	return n.children[len(n.children)-1]
}

func isLoop(def *flow.Step) bool {
	switch def.Action.(type) {
	case *flow.For, *flow.Until:
		return true
	}
	return false
}

// markDirty adds a step to the next Change.
func (s *State) touch(n *node) {
	if !n.touched {
		n.touched = true
		s.touched = append(s.touched, n)
	}
}

// setDue sets a step's timer. The zero time clears it.
func (s *State) setDue(n *node, due time.Time) {
	s.touch(n)
	if n.Progress.Due = due; due.IsZero() {
		delete(s.timed, n)
	} else {
		s.timed[n] = struct{}{}
	}
}

// A Snapshot is an unfinished run as it is stored: its steps in order, and its open questions.
type Snapshot struct {
	Run       Run
	Steps     []Step
	Questions []Question
}

// Restore rebuilds a run's state from its stored rows. f is nil for a single turn. The caller must then apply
// a Recover for each of the InFlightAttempts.
func Restore(stored Snapshot, f *flow.Flow, around Env) (*State, error) {
	s := newState(stored.Run, around)
	byNumber := make([]*node, 0, len(stored.Steps))
	for _, step := range stored.Steps {
		if step.N == 0 {
			s.root = s.adopt(step, nil)
			s.root.enter(stored.Run.program(f), "", stored.Run.Input)
			byNumber = append(byNumber, s.root)
			continue
		}
		n := s.adopt(step, byNumber[step.Progress.Parent])
		if n.Kind == Block {
			n.bind()
		} else if n.def = n.frame.flow.ByID[strings.TrimPrefix(n.Path, n.prefix)]; n.def == nil {
			return nil, fmt.Errorf("run %s has a step %q that its flow lacks", s.Run.ID, n.Path)
		}
		byNumber = append(byNumber, n)
	}
	for _, n := range byNumber {
		s.outputBytes += len(n.Output)
		if !n.Status.Ended() && len(n.children) == 0 {
			s.leaves[n] = struct{}{}
		}
		if n.Status == Queued {
			s.ready = append(s.ready, n)
		}
		if !n.Progress.Due.IsZero() {
			s.timed[n] = struct{}{}
		}
	}
	for _, q := range stored.Questions {
		s.questions[q.ID] = &q
		s.nodes[q.Step].questions = append(s.nodes[q.Step].questions, &q)
	}
	return s, nil
}

// Abandon returns the state of a stored run that cannot be restored, ended as failed with the given reason.
func Abandon(stored Snapshot, around Env, reason error, now time.Time) *State {
	s := newState(stored.Run, around)
	s.now = now
	s.root = s.adopt(stored.Steps[0], nil)
	s.root.enter(&flow.Flow{}, "", nil)
	for _, q := range stored.Questions {
		q.Status = Expired
		s.change.Questions = append(s.change.Questions, q)
	}
	s.end(s.root, failure("the run cannot continue: %v", reason))
	return s
}
