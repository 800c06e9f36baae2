package run

import (
	"slices"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/message"
	"errand/internal/core/trace"
)

// activeStep returns the step of an attempt that is in flight and is not being stopped.
func (s *State) activeStep(a Attempt) (*node, error) {
	n, err := s.inFlight(a)
	if err == nil && n.Progress.PendingOutcome != nil {
		err = errs.Refuse(errs.ErrConflict, "step %q is stopping", n.Path)
	}
	return n, err
}

// AskPermission asks a person to allow an agent's request, and sets ID to the new question's id. ID stays
// empty if the same Grant is already allowed for the whole run.
type AskPermission struct {
	Attempt
	Title, Detail, Grant, Request string
	Format                        trace.Format
	// Whole is the stored file for a Detail that needs one: see DetailFile. Without it, a chat gets all of the text.
	Whole *message.File
	// Said is what the agent has said before, and the chat does not have yet.
	Said    Reply
	Timeout time.Duration

	ID string
}

func (a *AskPermission) apply(s *State) error {
	n, err := s.activeStep(a.Attempt)
	if err != nil || slices.Contains(s.Run.Metadata.Grants, a.Grant) {
		return err
	}
	q := Question{Kind: Permission, Text: a.Title, Detail: a.Detail, Format: a.Format, Grant: a.Grant, Request: a.Request}
	s.addressPermission(&q)
	s.postReply(a.Said)
	a.ID = s.openQuestion(n, q, a.Timeout, a.Whole)
	return nil
}

// AskPerson sends an agent's question to the person that the run is for, and sets ID to the question's id.
type AskPerson struct {
	Attempt
	Text, Request      string
	Choices            trace.Choices
	Multiple, FreeText bool
	// Said is as in AskPermission.
	Said    Reply
	Timeout time.Duration

	ID string
}

func (a *AskPerson) apply(s *State) error {
	n, err := s.activeStep(a.Attempt)
	if err == nil {
		q := Question{
			Kind: InputRequest, FromAgent: true, Text: a.Text, Request: a.Request, To: s.agentChat(),
			Choices: a.Choices, Multiple: a.Multiple, FreeText: a.FreeText,
		}
		s.setDefaultAudience(&q, q.To != s.Run.Origin.ReplyTo)
		s.postReply(a.Said)
		a.ID = s.openQuestion(n, q, a.Timeout, nil)
	}
	return err
}

// Withdraw closes an open question because its agent has stopped waiting for the answer.
type Withdraw struct{ Question string }

func (w Withdraw) apply(s *State) error {
	if q := s.questions[w.Question]; q != nil {
		s.expireQuestion(q)
	}
	return nil
}

// SendMessage sends a message from an agent to the run's chat during a turn. If the run has no chat, the
// message only goes into the trace.
type SendMessage struct {
	Attempt
	Reply
}

func (m SendMessage) apply(s *State) error {
	n, err := s.activeStep(m.Attempt)
	if err != nil {
		return err
	}
	detail := trace.Detail{Text: m.Text}
	for _, file := range m.Files {
		detail.Paths = append(detail.Paths, file.Name)
	}
	if to := s.Run.Origin.ReplyTo; to != nil {
		detail.To = to.String()
		s.postReply(m.Reply)
		if len(n.questions) == 0 {
			s.openReply()
		}
	}
	s.record(trace.Message, n.Path, detail)
	return nil
}
