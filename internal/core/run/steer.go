package run

import (
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/trace"
)

// Steer adds a message to a turn that has not ended. The text becomes part of the stored prompt, so that an
// attempt after a crash has it too.
type Steer struct {
	Text, By string
	// InFlight is set if the turn has already begun. The caller must then pass the text to its agent.
	InFlight bool `json:"-"`
}

func (steer *Steer) apply(s *State) error {
	origin, n := s.Run.Origin, s.root.lastChild()
	switch {
	case s.Run.Flow != "" || origin.Git != "" || origin.Schedule != nil || origin.Internal || origin.LateOutput != "":
		return errs.Refuse(errs.ErrConflict, "run %s does not answer a message", s.Run.ID)
	case s.root.Status == Queued:
		return Amend{Text: steer.Text}.apply(s)
	case n == nil || n.Progress.PendingOutcome != nil || !n.Progress.InFlight && n.Status != Queued:
		return errs.Refuse(errs.ErrConflict, "run %s is not at work", s.Run.ID)
	case n.Status == Queued && n.Progress.Handle != "": // Its prompt will not be sent again.
		return errs.Refuse(errs.ErrConflict, "run %s is not attached to its agent yet", s.Run.ID)
	}
	steer.InFlight = n.Progress.InFlight
	s.Run.Prompt = joinParagraphs(s.Run.Prompt, steer.Text)
	n.def.Action.(*flow.Agent).Prompt = flow.Literal(s.Run.Prompt) // A single turn has a flow of its own.
	s.change.Amended, s.runChanged = true, true
	s.record(trace.Note, n.Path, trace.Detail{Text: "steered: " + steer.Text, By: steer.By})

	// The answer belongs below the message that it answers.
	s.post(origin.ReplyTo, s.Env.Phrases.Steered, Extras{})
	s.openReply()
	return nil
}
