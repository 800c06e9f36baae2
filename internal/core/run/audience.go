package run

import (
	"cmp"
	"slices"

	"errand/internal/core/flow"
)

// This file decides where a question goes, and who may answer it.

// askStep opens the question of an approve or ask step.
func (s *State) askStep(n *node, spec flow.Question, q Question) (err error) {
	exprScope := scope{s, n}
	if q.Text, err = exprScope.evalText(spec.Text); err != nil {
		return err
	}
	if q.To, err = s.destination(exprScope, spec.To); err != nil {
		return err
	}
	follows := q.To == nil
	q.To = cmp.Or(q.To, s.Run.Metadata.AskedIn)
	by, err := spec.By.Eval(exprScope)
	if err != nil {
		return err
	}
	switch senders, isList := by.([]any); {
	case isList:
		for _, sender := range senders {
			q.By = append(q.By, flow.Text(sender))
		}
	case spec.By != nil:
		q.By = []string{flow.Text(by)}
	case follows && q.Kind == Approval && q.To != nil:
		// Being asked one question gives nobody the right to approve a step that does not name them.
		s.setApprovers(&q)
		q.Asker, q.AsAdmins = s.Run.Origin.asker(), q.By
	default:
		s.setDefaultAudience(&q, follows)
	}
	if q.To != s.Run.Origin.ReplyTo {
		s.Run.Metadata.AskedIn = q.To
	}
	s.openQuestion(n, q, cmp.Or(n.def.Timeout, DefaultQuestionTimeout), nil)
	return nil
}

// asker returns the run's person, or "" for an owner, who may always answer, and for a trigger, which cannot.
func (o Origin) asker() string {
	if person := o.Person(); !person.Owner && person.Trigger() == "" {
		return person.String()
	}
	return ""
}

// agentChat returns the chat for an agent's questions. That is the run's own chat, unless the run has asked a
// person elsewhere, and a program started it.
func (s *State) agentChat() *Destination {
	own := s.Run.Origin.ReplyTo
	if own == nil || slices.Contains(s.Env.Webhooks, own.Channel) {
		return cmp.Or(s.Run.Metadata.AskedIn, own)
	}
	return own
}

// setDefaultAudience addresses a question to the person who started the run. In another chat, it addresses the
// person whose chat that is, and the channel's admins. If the question only follows the run to that chat, the
// run's person may still answer.
func (s *State) setDefaultAudience(q *Question, follows bool) {
	origin := s.Run.Origin
	if follows || origin.Trigger != "" {
		q.Asker = origin.asker()
	}
	switch {
	case q.To == origin.ReplyTo && origin.Name != "" && (origin.Trigger == "" || q.To == nil):
		q.Asker = origin.Name
	case q.To == nil:
	case q.To == origin.ReplyTo && origin.Sender != "":
		q.By = []string{origin.Sender}
	default:
		admins := s.Env.Admins[q.To.Channel]
		q.By = append([]string{q.To.Chat}, admins...)
		q.AsAdmins = slices.DeleteFunc(slices.Clone(admins), func(admin string) bool { return admin == q.To.Chat })
	}
}

// addressPermission decides where an agent's request goes, and who may allow it.
func (s *State) addressPermission(q *Question) {
	origin := s.Run.Origin
	approvers, askerMay := s.Env.approvers(origin.Channel())
	if askerMay {
		q.Asker = origin.asker()
	}
	if q.To = s.agentChat(); len(approvers) == 0 && q.Asker == "" { // nobody could answer in the run's own chat
		q.To = cmp.Or(s.Run.Metadata.AskedIn, q.To)
	}
	if q.To != nil {
		s.setApprovers(q)
	}
}

// setApprovers addresses a question to the approvers on its channel. It is forwarded to them, unless the person
// in its chat may answer.
func (s *State) setApprovers(q *Question) {
	q.By, _ = s.Env.approvers(q.To.Channel)
	isOwnChat, reader := q.To == s.Run.Origin.ReplyTo, q.To.Chat
	if isOwnChat {
		reader = cmp.Or(s.Run.Origin.Sender, reader)
	}
	q.Forwarded = len(q.By) > 0 && !slices.Contains(q.By, reader) && (q.Asker == "" || !isOwnChat)
}
