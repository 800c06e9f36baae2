package run

import (
	"maps"
	"slices"
	"strings"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
)

// Answer answers a question with "allow" or "deny", "allow_run" for a permission, or a value for an input
// request. A nil Value declines an agent's question.
type Answer struct {
	Question string
	Value    any
	// Reason says why the person denies or declines.
	Reason string `json:",omitempty"`
	By     identity.Principal
}

func (a Answer) apply(s *State) error {
	q := s.questions[a.Question]
	switch {
	case q == nil || !q.Expires.After(s.now):
		return errs.Refuse(errs.ErrConflict, "question %s is no longer open", a.Question)
	case !a.By.CanAnswer(q.Audience()):
		return errs.Refuse(errs.ErrForbidden, "question %s is not yours to answer", q.ID)
	case a.Reason != "" && !a.refuses(q):
		return errs.Refuse(errs.ErrInvalid, "only a denial takes a reason")
	}
	n := s.nodes[q.Step]
	if ask, ok := n.def.Action.(*flow.Ask); ok {
		return a.answerAskStep(s, q, n, ask.Schema)
	}
	if q.Kind == InputRequest {
		return a.answerAgent(s, q)
	}
	return a.decide(s, q, n)
}

func (a Answer) word() string { return strings.ToLower(strings.TrimSpace(flow.Text(a.Value))) }

func (a Answer) refuses(q *Question) bool {
	if q.Kind == InputRequest {
		return a.Value == nil
	}
	return a.word() == "deny"
}

// decide allows or denies a permission or an approve step.
func (a Answer) decide(s *State, q *Question, n *node) error {
	word := a.word()
	forRun := word == "allow_run" && q.Kind == Permission
	if word != "allow" && word != "deny" && !forRun {
		return errs.Refuse(errs.ErrInvalid, "question %s takes allow or deny, not %s", q.ID, excerpt(a.Value))
	}
	status, outcome := Allowed, success(true)
	if word == "deny" {
		status, outcome = Denied, failure("denied by %s", a.By)
	}
	if a.Reason != "" {
		outcome.Error += ": " + a.Reason
	}
	q.Answer, q.Reason = success(word).Output, a.Reason
	s.closeQuestion(q, status, a.By.String())
	if q.Kind == Approval {
		s.end(n, outcome)
	} else if forRun {
		s.Run.Metadata.Grants = append(s.Run.Metadata.Grants, q.Grant)
		for _, id := range slices.Sorted(maps.Keys(s.questions)) {
			if other := s.questions[id]; other.Kind == Permission && other.Grant == q.Grant {
				s.closeQuestion(other, Allowed, a.By.String())
			}
		}
	}
	return nil
}

func (a Answer) answerAgent(s *State, q *Question) error {
	if a.Value == nil {
		q.Reason = a.Reason
		s.closeQuestion(q, Denied, a.By.String())
		return nil
	}
	text, picked := flow.Text(a.Value), q.pick(a.Value)
	switch {
	case picked != nil:
		text = q.labels(picked)
	case len(q.Choices) > 0 && !q.FreeText:
		return q.noSuchChoice()
	}
	q.Answer, q.Picked = success(text).Output, picked
	s.closeQuestion(q, Answered, a.By.String())
	return nil
}

func (a Answer) answerAskStep(s *State, q *Question, n *node, schema *flow.Schema) error {
	value, err, picked := a.Value, schema.Check(a.Value), q.pick(a.Value)
	switch text, typed := value.(string); {
	case err == nil:
	case picked != nil:
		value = pickedValue(schema, picked)
		err = schema.Check(value)
	case typed:
		value, err = schema.FromText(text)
	}
	if err != nil {
		return errs.Refuse(errs.ErrInvalid, "the answer does not fit: %v", err)
	}
	outcome := success(value)
	q.Answer, q.Picked = outcome.Output, picked
	s.closeQuestion(q, Answered, a.By.String())
	s.end(n, outcome)
	return nil
}
