package run

import (
	"cmp"
	"slices"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/trace"
)

// This file has what an agent may ask of its run during a turn.

// atWork returns the step of an attempt that is in flight, and is not being stopped.
func (s *State) atWork(a Attempt) (*node, error) {
	n, err := s.inFlight(a)
	if err == nil && n.Progress.PendingOutcome != nil {
		err = errs.Refuse(errs.ErrConflict, "step %q is stopping", n.Path)
	}
	return n, err
}

// AskPermission puts an agent's request to a person, and sets ID to the question's.
// ID stays empty if the like of it has been allowed for the whole run.
type AskPermission struct {
	Attempt
	Title, Detail, Grant string
	Timeout              time.Duration

	ID string
}

func (a *AskPermission) apply(s *State) error {
	n, err := s.atWork(a.Attempt)
	if err != nil || slices.Contains(s.Run.Metadata.Grants, a.Grant) {
		return err
	}
	q := Question{Kind: Permission, Text: a.Title, Detail: a.Detail, Grant: a.Grant, To: s.Run.Origin.ReplyTo}
	if q.To != nil {
		q.By = s.Env.Admins[q.To.Channel]
		q.Forwarded = len(q.By) > 0 && !slices.Contains(q.By, cmp.Or(s.Run.Origin.Sender, q.To.Chat))
	}
	a.ID = s.ask(n, q, a.Timeout)
	return nil
}

// AskPerson puts an agent's question to whoever the run is for, and sets ID to the question's.
type AskPerson struct {
	Attempt
	Text    string
	Timeout time.Duration

	ID string
}

func (a *AskPerson) apply(s *State) error {
	n, err := s.atWork(a.Attempt)
	if err == nil {
		q := Question{Kind: InputRequest, Text: a.Text, To: s.Run.Origin.ReplyTo}
		s.setDefaultAudience(&q)
		a.ID = s.ask(n, q, a.Timeout)
	}
	return err
}

// Withdraw closes a question that its agent no longer waits for, if it is still open.
type Withdraw struct{ Question string }

func (w Withdraw) apply(s *State) error {
	if q := s.questions[w.Question]; q != nil {
		s.expire(q)
	}
	return nil
}

// SendMessage sends an agent's message to the run's chat, ahead of its answer. With no chat it is only traced.
type SendMessage struct {
	Attempt
	Reply
}

func (t SendMessage) apply(s *State) error {
	n, err := s.atWork(t.Attempt)
	if err != nil {
		return err
	}
	told := trace.Detail{Text: t.Text}
	for _, file := range t.Files {
		told.Paths = append(told.Paths, file.Name)
	}
	if to := s.Run.Origin.ReplyTo; to != nil {
		told.To = to.String()
		s.sayReply(t.Reply)
		if len(n.questions) == 0 {
			s.openReply()
		}
	}
	s.record(trace.Message, n.Path, told)
	return nil
}
