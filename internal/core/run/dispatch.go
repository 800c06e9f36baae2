package run

import (
	"slices"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// A ReadyStep is a queued step. A Dispatch starts it.
type ReadyStep struct {
	Path string
	// NeedsSlot means that the step runs a command or, if Agent is set, a turn.
	NeedsSlot bool
	Agent     string
	// Suspect means that Errand crashed during every earlier attempt, and that this attempt is the last.
	Suspect bool
}

// Ready lists the queued steps, oldest first.
func (s *State) Ready() []ReadyStep {
	s.ready = slices.DeleteFunc(s.ready, func(n *node) bool { return n.Status != Queued })
	ready := make([]ReadyStep, len(s.ready))
	for i, n := range s.ready {
		ready[i] = ReadyStep{Path: n.Path, NeedsSlot: n.needsTask(), Agent: n.agent(), Suspect: n.Progress.Attempts == maxAttempts-1}
	}
	return ready
}

// Concurrency returns how many of the run's commands and turns may run at the same time.
func (s *State) Concurrency() int { return s.root.frame.flow.Limits.Concurrency }

func (n *node) needsTask() bool {
	return n.Kind == "run" || n.Kind == "git" || n.Kind == receiveKind || n.agent() != ""
}

func (n *node) agent() string {
	if n.def == nil {
		return ""
	}
	switch action := n.def.Action.(type) {
	case *flow.Agent:
		return action.Name
	case *flow.Branch:
		return action.Judge
	}
	return ""
}

// Dispatch starts a ready step. For a command or a turn, it counts the attempt and adds a Task to the Change.
type Dispatch struct{ Path string }

func (d Dispatch) apply(s *State) error {
	n := s.nodes[d.Path]
	if n == nil || n.Status != Queued {
		return errs.Refuse(errs.ErrConflict, "step %q is not queued", d.Path)
	}
	switch {
	case n == s.root:
		n.Status, n.Started, s.Run.Started = Running, s.now, s.now
		delete(s.leaves, n)
		s.markDirty(n)
		s.record(trace.RunStarted, "", trace.Detail{})
		s.worklist = append(s.worklist, n)
	case n.needsTask():
		s.startAttempt(n)
	default:
		s.markRunning(n, trace.Detail{})
		if err := s.runInline(n); err != nil {
			s.end(n, failure("%v", err))
		}
	}
	return nil
}

func (s *State) startAttempt(n *node) {
	p := &n.Progress
	p.Dispatches++
	p.Attempts++
	s.markRunning(n, trace.Detail{Agent: n.agent(), Attempt: p.Dispatches})
	task, err := s.newTask(n)
	if err != nil {
		s.change.Aborts = append(s.change.Aborts, n.Path)
		s.end(n, failure("%v", err))
		return
	}
	p.InFlight, p.Generation = true, s.Env.Generations[n.agent()]
	s.change.Starts = append(s.change.Starts, task)
	s.openReply()
}

// runInline executes a step that needs neither an agent nor a command.
func (s *State) runInline(n *node) error {
	switch action := n.def.Action.(type) {
	case *flow.Set:
		s.end(n, s.compute(n, action.Value))
	case *flow.End:
		if result := s.compute(n, action.Value); result.Status == Succeeded {
			s.endFlow(n, result)
		} else {
			s.end(n, result)
		}
	case *flow.Send:
		return s.send(n, action)
	case *flow.Approve:
		return s.askStep(n, action.Question, Question{Kind: Approval})
	case *flow.Ask:
		question := Question{Kind: InputRequest}
		if action.Schema != nil {
			question.Schema = action.Schema.JSON
			s.setChoices(&question, action.Schema)
		}
		return s.askStep(n, action.Question, question)
	}
	return nil
}
