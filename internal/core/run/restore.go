package run

import (
	"fmt"
	"strings"
	"time"

	"errand/internal/core/flow"
)

// A Snapshot is an unfinished run as it is stored: its steps in order, and its open questions.
type Snapshot struct {
	Run       Run
	Steps     []Step
	Questions []Question
}

// Restore rebuilds a run's state from its stored rows. f is nil for a single turn. The caller must then apply
// a Recover for each of the InFlightAttempts.
func Restore(stored Snapshot, f *flow.Flow, env Env) (*State, error) {
	s := newState(stored.Run, env)
	nodes := make([]*node, len(stored.Steps))
	s.root = s.addNode(stored.Steps[0], nil)
	s.root.enterFlow(stored.Run.program(f), "", stored.Run.Input)
	nodes[0] = s.root
	for _, step := range stored.Steps[1:] {
		n := s.addNode(step, nodes[step.Progress.Parent])
		if n.Kind == Block {
			n.bindBody()
		} else if n.def = n.frame.flow.ByID[strings.TrimPrefix(n.Path, n.prefix)]; n.def == nil {
			return nil, fmt.Errorf("run %s has a step %q that its flow lacks", s.Run.ID, n.Path)
		}
		nodes[n.N] = n
	}
	for _, n := range nodes {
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
func Abandon(stored Snapshot, env Env, reason error, now time.Time) *State {
	s := newState(stored.Run, env)
	s.now = now
	s.root = s.addNode(stored.Steps[0], nil)
	s.root.enterFlow(&flow.Flow{}, "", nil)
	for _, q := range stored.Questions {
		q.Status = Expired
		s.change.Questions = append(s.change.Questions, q)
	}
	s.end(s.root, failure("the run cannot continue: %v", reason))
	return s
}
