package run

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// maxAttempts is how many crashes may happen during one step before a person must decide what to do.
const maxAttempts = 3

// maxFalseStarts is how many crashes before a step's command or prompt do not count towards maxAttempts. An agent
// takes seconds to start, so those crashes rarely come from the step.
const maxFalseStarts = 20

// An InFlightAttempt is an attempt that had no result yet when the run was last stored.
type InFlightAttempt struct {
	Attempt
	// Agent and Session are empty for a command.
	Agent, Session string
	// Generation is the entry of Env.Generations from the attempt's start, or empty if it is unknown.
	Generation string
}

// InFlightAttempts lists the attempts in flight.
func (s *State) InFlightAttempts() []InFlightAttempt {
	var attempts []InFlightAttempt
	for _, n := range s.leavesWhere(func(n *node) bool { return n.Progress.InFlight }) {
		p := &n.Progress
		attempts = append(attempts, InFlightAttempt{Attempt{n.Path, p.Dispatches}, n.agent(), p.Session, p.Generation})
	}
	return attempts
}

func (s *State) leavesWhere(matches func(*node) bool) []*node {
	return slices.DeleteFunc(inCreationOrder(s.leaves), func(n *node) bool { return !matches(n) })
}

func inCreationOrder(nodes map[*node]struct{}) []*node {
	return slices.SortedFunc(maps.Keys(nodes), func(a, b *node) int { return cmp.Compare(a.N, b.N) })
}

// Accepted stores the handle of a turn that keeps running if Errand stops.
type Accepted struct {
	Attempt
	Handle string
}

func (a Accepted) apply(s *State) error {
	n, err := s.inFlight(a.Attempt)
	if err == nil {
		n.Progress.Handle = a.Handle
		s.markDirty(n)
	}
	return err
}

// Suspend reports that an attempt had no result at a clean shutdown, so it does not count towards maxAttempts.
// The attempt stays in flight until a Recover or a Reattach.
type Suspend struct {
	Attempt
	// Kept means that the attempt was left with its keeper, and not stopped.
	Kept bool
}

func (u Suspend) apply(s *State) error {
	n, err := s.inFlight(u.Attempt)
	if err != nil {
		return err
	}
	n.Progress.Attempts--
	text := "Errand is shutting down; this goes on, and Errand will attach to it when it starts again"
	if !u.Kept {
		text, n.Progress.Generation = "Errand is shutting down, and will take this up when it starts again", ""
	}
	s.markDirty(n)
	s.record(trace.Note, n.Path, trace.Detail{Text: text})
	return nil
}

// Reattach continues an attempt that has gone on with its keeper. It stays the same attempt, and its
// questions stay open.
type Reattach struct{ Attempt }

func (r Reattach) apply(s *State) error {
	n, err := s.inFlight(r.Attempt)
	if err != nil {
		return err
	}
	task, err := s.newTask(n)
	if err != nil {
		return err
	}
	task.Kept = true
	s.change.Starts = append(s.change.Starts, task)
	if n.Progress.PendingOutcome != nil {
		s.change.Aborts = append(s.change.Aborts, n.Path)
	}
	n.Progress.Attempts = max(n.Progress.Attempts, 1) // a Suspend has taken this attempt off the count
	s.markDirty(n)
	s.record(trace.StepAttached, n.Path, trace.Detail{Text: "it went on while Errand was away"})
	return nil
}

// Recover decides how an interrupted attempt continues. Its fields are what is known about it and its agent.
type Recover struct {
	Attempt
	// NotStarted means that the command was not started, or that the prompt was not sent.
	NotStarted bool
	// Unprompted means that the agent cannot have received the prompt.
	Unprompted bool
	Repeatable bool
	Restorable bool
	// Stop means that a person must decide, unless Errand can attach to the turn again.
	Stop bool
	// Lost says why attaching or restoring failed. The failed attempt does not count towards maxAttempts.
	Lost string
	// Ended means that Errand has attached to the attempt, and found that its keeper had ended it.
	Ended bool
}

func (r Recover) apply(s *State) error {
	n, err := s.endAttempt(r.Attempt)
	if err != nil || n.Progress.PendingOutcome != nil {
		return err
	}
	p := &n.Progress
	if r.Lost != "" {
		p.Attempts--
		p.Handle, r.Restorable = "", r.Restorable && !p.Resume
	}
	var plan string
	if r.NotStarted && p.Attempts > 0 && p.FalseStarts < maxFalseStarts {
		p.Attempts, p.FalseStarts = p.Attempts-1, p.FalseStarts+1
	}
	switch {
	case p.Attempts >= maxAttempts:
		s.interrupt(n, "Errand stopped during each of three attempts at this step")
		return nil
	case p.Handle != "":
		plan = "attaching to the turn, which went on"
	case (r.Stop || n.def.StopOnInterrupt) && !r.NotStarted:
		s.interrupt(n, "Errand stopped during this step, and on_interrupt is stop")
		return nil
	case r.NotStarted && n.agent() == "":
		plan = "starting it, since it had not started"
	case r.Unprompted || r.NotStarted:
		plan = "starting again, since the agent had not been prompted"
	case n.repeatable(r.Repeatable):
		plan = "starting again, since the step is repeatable"
	case r.Restorable:
		plan, p.Resume = "restoring the agent's session", true
	case r.Ended:
		s.interrupt(n, "Errand stopped during this step, and its process was ended before Errand could attach to it again; it is not known to be repeatable")
		return nil
	default:
		s.interrupt(n, "Errand stopped during this step, and "+cmp.Or(r.Lost, "it is not known to be repeatable"))
		return nil
	}
	s.record(trace.StepRecovered, n.Path, trace.Detail{Text: plan})
	s.enqueue(n)
	return nil
}

// interrupt pauses a step until a person resolves it. It clears the timeouts of the enclosing steps, so that
// they cannot end the step first.
func (s *State) interrupt(n *node, reason string) {
	if s.Run.Origin.Internal { // it has no effects that a person could check
		s.end(n, failure("%s", reason))
		return
	}
	n.Status, n.Error = Interrupted, reason
	for ancestor := n.parent; ancestor != nil; ancestor = ancestor.parent {
		if !ancestor.Progress.Due.IsZero() {
			s.setDue(ancestor, time.Time{})
		}
	}
	s.record(trace.StepInterrupted, n.Path, trace.Detail{Error: reason})
	s.post(s.Run.Origin.ReplyTo, s.withScheduleName(fmt.Sprintf(s.Env.Phrases.Interrupted, s.Run.ID)), Extras{})
}

// Resolve is a person's decision on an interrupted step. Path may be empty if only one step is interrupted.
type Resolve struct {
	Path string
	// Action is "retry", "skip" or "fail".
	Action string
	By     string
}

func (r Resolve) apply(s *State) error {
	interrupted := s.leavesWhere(func(n *node) bool { return n.Status == Interrupted })
	paths := make([]string, len(interrupted))
	for i, n := range interrupted {
		paths[i] = n.Path
	}
	i := slices.Index(paths, r.Path)
	switch {
	case !slices.Contains([]string{"retry", "skip", "fail"}, r.Action):
		return errs.Refuse(errs.ErrInvalid, "%q is not one of retry, skip and fail", r.Action)
	case len(paths) == 0:
		return errs.Refuse(errs.ErrConflict, "run %s is %s, and has no interrupted step", s.Run.ID, s.Run.Status)
	case r.Path == "" && len(paths) == 1:
		i = 0
	case i < 0:
		return errs.Refuse(errs.ErrInvalid, "name one of the interrupted steps: %s", strings.Join(paths, ", "))
	}

	n := interrupted[i]
	reason := n.Error
	n.Error = ""
	if len(interrupted) == 1 {
		for ancestor := n.parent; ancestor != nil; ancestor = ancestor.parent {
			s.armTimeout(ancestor)
		}
	}
	s.record(trace.StepResolved, n.Path, trace.Detail{Text: r.Action, By: r.By})
	switch r.Action {
	case "retry":
		n.resetAttempts()
		s.enqueue(n)
	case "skip":
		s.Run.Metadata.Skipped = s.Run.Flow == "" && n.agent() != ""
		s.end(n, Outcome{Status: Skipped})
	case "fail":
		s.end(n, failure("%s", reason))
	}
	return nil
}

// Cancel stops a run. Its finally steps still run, unless Force is set.
type Cancel struct {
	By    string
	Force bool
}

func (c Cancel) apply(s *State) error {
	if s.Run.Status.Ended() {
		return errs.Refuse(errs.ErrConflict, "run %s has already %s", s.Run.ID, s.Run.Status)
	}
	s.Run.Metadata.SkipFinally = s.Run.Metadata.SkipFinally || c.Force || s.root.Status == Queued
	s.record(trace.RunStopping, "", trace.Detail{By: c.By})
	s.root.Progress.PendingOutcome = nil
	s.stop(s.root, Outcome{Status: Cancelled})
	return nil
}

// A Snapshot is an unfinished run as it is stored: its steps in order, and its open questions.
type Snapshot struct {
	Run       Run
	Steps     []Step
	Questions []Question
}

// Restore rebuilds a run's state from its stored rows. f is nil for a single turn. The caller must then apply
// a Reattach or a Recover for each of the InFlightAttempts.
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
