package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/trace"
	"errand/internal/text/redact"
)

// DefaultQuestionTimeout is how long an approve or ask step waits if it sets no timeout.
const DefaultQuestionTimeout = 7 * 24 * time.Hour

// maxQuotedPrompt is how much of the run's prompt a question shows, in bytes.
const maxQuotedPrompt = 300

// A Question is something that a run has asked a person. It changes only once, when it is closed.
type Question struct {
	ID     string         `json:"id"`
	Run    string         `json:"run"`
	Step   string         `json:"step"`
	Kind   QuestionKind   `json:"kind"`
	Status QuestionStatus `json:"status"`

	Text string `json:"text"`
	// Detail is exactly what a permission would allow. Requests with the same Grant can be allowed together.
	Detail string          `json:"detail,omitempty"`
	Grant  string          `json:"grant,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// Request identifies what an agent asked, so that the agent gets this question's answer after a restart.
	Request string `json:"request,omitempty"`
	// By lists the senders on To's channel who may answer. The owner may always answer.
	To *Destination `json:"to,omitempty"`
	By []string     `json:"by,omitempty"`
	// AsAdmins lists the senders in By who may answer only while they are admins.
	AsAdmins []string `json:"as_admins,omitempty"`
	// Asker is the run's person, if they may answer wherever they are.
	Asker string `json:"asker,omitempty"`
	// For is what the run's person is called, and Prompt is the start of what they asked, or the flow's name.
	For    string `json:"for,omitempty"`
	Prompt string `json:"prompt,omitempty"`
	// Forwarded means that the question was also sent to the direct chat of each sender in By.
	Forwarded bool `json:"forwarded,omitempty"`

	Created    time.Time       `json:"created"`
	Expires    time.Time       `json:"expires"`
	Answer     json.RawMessage `json:"answer,omitempty"`
	AnsweredBy string          `json:"answered_by,omitempty"`
}

// A QuestionKind says what a Question asks for.
type QuestionKind string

// The kinds of question.
const (
	Permission   QuestionKind = "permission"
	Approval     QuestionKind = "approve"
	InputRequest QuestionKind = "ask"
)

// A QuestionStatus says whether a Question is open, or how it was closed.
type QuestionStatus string

// The statuses of a question.
const (
	Open     QuestionStatus = "open"
	Allowed  QuestionStatus = "allowed"
	Denied   QuestionStatus = "denied"
	Answered QuestionStatus = "answered"
	// Expired means that nobody answered in time, or that the step or attempt ended first.
	Expired QuestionStatus = "expired"
)

// Audience returns the senders who were asked.
func (q *Question) Audience() identity.Audience {
	audience := identity.Audience{Asker: identity.ParsePerson(q.Asker)}
	if q.To == nil {
		return audience
	}
	audience.Channel, audience.Senders, audience.AsAdmins = q.To.Channel, q.By, q.AsAdmins
	if q.Kind == Permission {
		audience.AsAdmins = q.By
	}
	return audience
}

// askStep opens the question of an approve or ask step.
func (s *State) askStep(n *node, spec flow.Question, q Question) (err error) {
	exprScope := scope{s, n}
	if q.Text, err = exprScope.evalText(spec.Text); err != nil {
		return err
	}
	if q.To, err = s.destination(exprScope, spec.To); err != nil {
		return err
	}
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
	default:
		s.setDefaultAudience(&q)
	}
	s.openQuestion(n, q, cmp.Or(n.def.Timeout, DefaultQuestionTimeout))
	return nil
}

// setDefaultAudience addresses a question to the person who started the run. In another chat, it
// addresses the person whose chat that is, and the channel's admins.
func (s *State) setDefaultAudience(q *Question) {
	switch origin := s.Run.Origin; {
	case q.To == origin.ReplyTo && origin.Name != "" && (origin.Trigger == "" || q.To == nil):
		q.Asker = origin.Name
	case q.To == nil:
	case q.To == origin.ReplyTo && origin.Sender != "":
		q.By = []string{origin.Sender}
	default:
		if origin.Trigger != "" && origin.Person().Trigger() == "" {
			q.Asker = origin.Name
		}
		admins := s.Env.Admins[q.To.Channel]
		q.By = append([]string{q.To.Chat}, admins...)
		q.AsAdmins = slices.DeleteFunc(slices.Clone(admins), func(admin string) bool { return admin == q.To.Chat })
	}
}

func (s *State) openQuestion(n *node, q Question, timeout time.Duration) (id string) {
	s.Run.Metadata.Questions++
	q.ID = fmt.Sprintf("%s-%d", s.Run.ID, s.Run.Metadata.Questions)
	q.Run, q.Step, q.Status, q.Created, q.Expires = s.Run.ID, n.Path, Open, s.now, s.now.Add(timeout)
	q.For, q.Prompt = s.Env.nameOf(s.Run.Origin.Person()), redact.Excerpt(cmp.Or(s.Run.Flow, s.Run.Prompt), maxQuotedPrompt)
	s.questions[q.ID] = &q
	n.questions = append(n.questions, &q)
	n.Status = Waiting
	s.markDirty(n)
	s.change.Questions = append(s.change.Questions, q)
	s.record(trace.QuestionAsked, n.Path, trace.Detail{ID: q.ID, Kind: string(q.Kind), Text: q.Text, Input: q.Detail})
	s.postQuestion(&q, n.agent())
	return q.ID
}

// Answer answers a question with "allow" or "deny", "allow_run" for a permission, or a value for an ask step.
type Answer struct {
	Question string
	Value    any
	By       identity.Principal
}

func (a Answer) apply(s *State) error {
	q := s.questions[a.Question]
	switch {
	case q == nil || !q.Expires.After(s.now):
		return errs.Refuse(errs.ErrConflict, "question %s is no longer open", a.Question)
	case !a.By.CanAnswer(q.Audience()):
		return errs.Refuse(errs.ErrForbidden, "question %s is not yours to answer", q.ID)
	}
	n := s.nodes[q.Step]
	if ask, ok := n.def.Action.(*flow.Ask); ok {
		return a.answerAskStep(s, q, n, ask.Schema)
	}
	if q.Kind == InputRequest { // asked by an agent, not by an ask step
		q.Answer = success(flow.Text(a.Value)).Output
		s.closeQuestion(q, Answered, a.By.String())
		return nil
	}

	word := strings.ToLower(strings.TrimSpace(flow.Text(a.Value)))
	forRun := word == "allow_run" && q.Kind == Permission
	if word != "allow" && word != "deny" && !forRun {
		return errs.Refuse(errs.ErrInvalid, "question %s takes allow or deny, not %s", q.ID, excerpt(a.Value))
	}
	status, outcome := Allowed, success(true)
	if word == "deny" {
		status, outcome = Denied, failure("denied by %s", a.By)
	}
	q.Answer = success(word).Output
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

func (a Answer) answerAskStep(s *State, q *Question, n *node, schema *flow.Schema) error {
	value, err := a.Value, schema.Check(a.Value)
	if text, typed := value.(string); typed && err != nil {
		value, err = schema.FromText(text)
	}
	if err != nil {
		return errs.Refuse(errs.ErrInvalid, "the answer does not fit: %v", err)
	}
	outcome := success(value)
	q.Answer = outcome.Output
	s.closeQuestion(q, Answered, a.By.String())
	s.end(n, outcome)
	return nil
}

func (s *State) expireQuestion(q *Question) {
	s.closeQuestion(q, Expired, "")
	if n := s.nodes[q.Step]; !n.needsTask() {
		s.end(n, failure("nobody answered within %s", q.Expires.Sub(q.Created)))
	}
}

// closeStepQuestions closes the open questions of a step as expired.
func (s *State) closeStepQuestions(n *node) {
	for len(n.questions) > 0 {
		s.closeQuestion(n.questions[0], Expired, "")
	}
}

func (s *State) closeQuestion(q *Question, status QuestionStatus, by string) {
	q.Status, q.AnsweredBy = status, by
	delete(s.questions, q.ID)
	s.change.Questions = append(s.change.Questions, *q)
	s.record(trace.QuestionClosed, q.Step, trace.Detail{ID: q.ID, Status: string(status), By: by})

	n := s.nodes[q.Step]
	n.questions = slices.DeleteFunc(n.questions, func(open *Question) bool { return open == q })
	if q.Forwarded && n.Progress.InFlight && n.Progress.PendingOutcome == nil {
		s.postVerdict(q)
	}
	if n.Progress.InFlight && len(n.questions) == 0 {
		n.Status = Running
		s.markDirty(n)
		s.openReply()
	}
}
