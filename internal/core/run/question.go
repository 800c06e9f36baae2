package run

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/message"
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
	Format trace.Format    `json:"format,omitempty"`
	Grant  string          `json:"grant,omitempty"`
	Schema json.RawMessage `json:"schema,omitempty"`
	// Multiple allows more than one of the Choices. FreeText allows other words in place of them.
	Choices  trace.Choices `json:"choices,omitempty"`
	Multiple bool          `json:"multiple,omitempty"`
	FreeText bool          `json:"free_text,omitempty"`
	// FromAgent marks an input request that a person may decline.
	FromAgent bool `json:"from_agent,omitempty"`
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
	// Project is what the step works on, if anything.
	Project string `json:"project,omitempty"`
	// Forwarded means that the question was also sent to the direct chat of each sender in By.
	Forwarded bool   `json:"forwarded,omitempty"`
	Posts     []Post `json:"posts,omitempty"`

	Created    time.Time       `json:"created"`
	Expires    time.Time       `json:"expires"`
	Answer     json.RawMessage `json:"answer,omitempty"`
	AnsweredBy string          `json:"answered_by,omitempty"`
	// Picked holds the indexes of the Choices in the Answer. Reason says why a person denied or declined.
	Picked []int  `json:"picked,omitempty"`
	Reason string `json:"reason,omitempty"`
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

// openQuestion asks a question. whole is the file with a long Detail, or nil.
func (s *State) openQuestion(n *node, q Question, timeout time.Duration, whole *message.File) (id string) {
	s.Run.Metadata.Questions++
	q.ID = fmt.Sprintf("%s-%d", s.Run.ID, s.Run.Metadata.Questions)
	q.Run, q.Step, q.Status, q.Created, q.Expires = s.Run.ID, n.Path, Open, s.now, s.now.Add(timeout)
	q.For, q.Prompt = s.Env.nameOf(s.Run.Origin.Person()), redact.Excerpt(cmp.Or(s.Run.Flow, s.Run.Prompt), maxQuotedPrompt)
	q.Project = s.checkoutOf(n).Project
	s.questions[q.ID] = &q
	n.questions = append(n.questions, &q)
	n.Status = Waiting
	s.markDirty(n)
	s.postQuestion(&q, n.agent(), whole)
	s.change.Questions = append(s.change.Questions, q)
	s.record(trace.QuestionAsked, n.Path, trace.Detail{
		ID: q.ID, Kind: string(q.Kind), Text: q.Text, Input: q.Detail, Format: q.Format, Choices: q.Choices, Multiple: q.Multiple,
	})
	return q.ID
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
	s.record(trace.QuestionClosed, q.Step, trace.Detail{ID: q.ID, Status: string(status), By: by, Result: cmp.Or(q.Reason, q.labels(q.Picked))})

	n := s.nodes[q.Step]
	n.questions = slices.DeleteFunc(n.questions, func(open *Question) bool { return open == q })
	s.postClosed(q, n.Progress.InFlight && n.Progress.PendingOutcome == nil)
	if n.Progress.InFlight && len(n.questions) == 0 {
		n.Status = Running
		s.markDirty(n)
		s.openReply()
	}
}
