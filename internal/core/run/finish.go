package run

import (
	"cmp"
	"encoding/json"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/message"
)

const maxBackoff = 10 * time.Minute

// Finish is the result of a Task.
type Finish struct {
	Attempt
	// Output is what the command printed or the agent said. It is kept even if Error is set.
	Output json.RawMessage
	Error  string
	// CutOff means that it is unknown what the failed task had already done. Repeatable means that the agent
	// is still safe to prompt again.
	CutOff, Repeatable bool

	Stderr   string
	ExitCode *int
	// Reply is the chat's version of the answer. It is set only if the run is a single turn.
	Reply *Reply
	// Footer ends a single turn's last message, however the turn has ended.
	Footer string
	// Files were received or kept by the step, and Transcripts were made by it.
	Files       []message.File
	Transcripts []Transcript
}

func (f Finish) apply(s *State) error {
	n, err := s.endAttempt(f.Attempt)
	if err == nil {
		s.footer = f.Footer
	}
	if err != nil || n.Progress.PendingOutcome != nil {
		return err
	}
	p := &n.Progress
	p.Stderr, p.ExitCode, p.Handle = f.Stderr, f.ExitCode, ""
	if err := cmp.Or(s.addFiles(n, f.Files), s.addTranscripts(f.Transcripts)); err != nil {
		f.Error = err.Error()
	}
	branch, judged := n.def.Action.(*flow.Branch)
	switch {
	case n.Path == guardID:
		s.guardEnded(n, f)
	case f.Error != "":
		s.failOrRetry(n, f)
	case !judged:
		s.reply = f.Reply
		s.end(n, Outcome{Status: Succeeded, Output: f.Output})
	default:
		slot := chosenRoute(branch, new(lazyJSON).decode(f.Output))
		if slot < 0 {
			s.end(n, failure("the judge named no listed case"))
			break
		}
		delete(s.leaves, n)
		s.armTimeout(n)
		s.openBlock(n, slot)
	}
	return nil
}

// inFlight returns the step of an attempt, or an error if the attempt has ended or was replaced.
func (s *State) inFlight(a Attempt) (*node, error) {
	n := s.nodes[a.Path]
	if n == nil || !n.Progress.InFlight || n.Progress.Dispatches != a.Serial {
		return nil, errs.Refuse(errs.ErrConflict, "attempt %d of step %q is over", a.Serial, a.Path)
	}
	return n, nil
}

// endAttempt marks an attempt as finished. If its step was being stopped, the step can then end.
func (s *State) endAttempt(a Attempt) (*node, error) {
	n, err := s.inFlight(a)
	if err != nil {
		return nil, err
	}
	n.Status, n.Progress.InFlight, n.Progress.Generation = Running, false, ""
	s.markDirty(n)
	s.closeStepQuestions(n)
	if n.Progress.PendingOutcome != nil {
		s.worklist = append(s.worklist, n)
	}
	return n, nil
}
