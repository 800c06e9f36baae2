package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

const maxBackoff = 10 * time.Minute

// Finish is the result of a Task.
type Finish struct {
	Attempt
	// Output is kept even with an Error: it is what a command printed, or an agent had said.
	Output json.RawMessage
	Error  string
	// CutOff means that the failure leaves unknown what the work had done, and Repeatable that its
	// agent is safe to ask again all the same.
	CutOff, Repeatable bool

	Stderr   string
	ExitCode *int
	// Reply is for a run that is one turn, and so ends with this.
	Reply *Reply
}

func (f Finish) apply(s *State) error {
	n, err := s.land(f.Attempt)
	if err != nil || n.Progress.PendingOutcome != nil {
		return err
	}
	p := &n.Progress
	p.Stderr, p.ExitCode, p.Handle = f.Stderr, f.ExitCode, ""
	branch, judged := n.def.Action.(*flow.Branch)
	switch {
	case n.Path == guardID:
		s.guardEnded(n, f)
	case f.Error != "":
		s.fail(n, f)
	case !judged:
		s.reply = f.Reply
		s.end(n, Outcome{Status: Succeeded, Output: f.Output})
	default:
		slot := chosenRoute(branch, new(lazy).of(f.Output))
		if slot < 0 {
			s.end(n, failure("the judge named no listed case"))
			break
		}
		delete(s.leaves, n)
		s.armTimeout(n)
		s.open(n, slot)
	}
	return nil
}

// inFlight returns the step of an attempt, unless a later one has taken its place.
func (s *State) inFlight(a Attempt) (*node, error) {
	n := s.nodes[a.Path]
	if n == nil || !n.Progress.InFlight || n.Progress.Dispatches != a.Serial {
		return nil, errs.Refuse(errs.ErrConflict, "attempt %d of step %q is over", a.Serial, a.Path)
	}
	return n, nil
}

// land ends an attempt. A step that has a verdict then ends by itself.
func (s *State) land(a Attempt) (*node, error) {
	n, err := s.inFlight(a)
	if err != nil {
		return nil, err
	}
	n.Status, n.Progress.InFlight = Running, false
	s.touch(n)
	s.withdraw(n)
	if n.Progress.PendingOutcome != nil {
		s.agenda = append(s.agenda, n)
	}
	return n, nil
}

// fail ends a step whose work failed, or sets the time of its next try.
func (s *State) fail(n *node, f Finish) {
	p := &n.Progress
	again := p.Failures < n.def.Retry
	if again && (f.CutOff || p.Resume) && !n.repeatable(f.Repeatable) {
		again = false
		f.Error += " (not retried, since what it had done is unknown; repeatable: true allows that)"
	}
	if !again {
		s.end(n, Outcome{Status: Failed, Output: f.Output, Error: f.Error})
		return
	}
	wait := min(n.def.Backoff<<min(p.Failures, 16), max(maxBackoff, n.def.Backoff))
	p.Failures++
	n.Status = Retrying
	n.startAfresh()
	s.setDue(n, s.now.Add(wait))
	s.record(trace.StepRetrying, n.Path, trace.Detail{
		Error: f.Error, Text: fmt.Sprintf("retry %d of %d in %s", p.Failures, n.def.Retry, wait),
	})
}

func (n *node) startAfresh() {
	p := &n.Progress
	p.Attempts, p.Session, p.Handle, p.Resume = 0, "", "", false
}

// repeatable is what the step says, or else what its agent does.
func (n *node) repeatable(byAgent bool) bool { return *cmp.Or(n.def.Repeatable, &byAgent) }
