package client

import (
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"time"

	"errand/internal/core/trace"
)

// A Question is a run's request for a person's permission, approval or input.
type Question struct {
	ID     string `json:"id"`
	Run    string `json:"run"`
	Step   string `json:"step"`
	Kind   string `json:"kind" enum:"permission,approve,ask"`
	Status string `json:"status" enum:"open,allowed,denied,answered,expired"`

	Text       string          `json:"text"`
	Detail     string          `json:"detail,omitempty" doc:"What a permission would allow."`
	Format     trace.Format    `json:"format,omitempty" enum:"diff,markdown,command" doc:"How to show the detail. Without it, the detail is plain text."`
	Choices    trace.Choices   `json:"choices,omitempty" doc:"An answer names one by its label, or by its position as in #2."`
	Multiple   bool            `json:"multiple,omitempty" doc:"Whether the answer may be a list of choices."`
	FreeText   bool            `json:"free_text,omitempty" doc:"Whether other words may take the place of a choice."`
	CanDecline bool            `json:"can_decline,omitempty" doc:"Whether the answer may be null. That is so for an agent's question."`
	Schema     json.RawMessage `json:"schema,omitempty" doc:"What the answer to an ask step must fit."`
	To         string          `json:"to,omitempty" doc:"The CHANNEL/CHAT that it was put to."`
	By         []string        `json:"by,omitempty" doc:"The senders there who may answer. The token's holder always may."`
	Asker      string          `json:"asker,omitempty" doc:"The run's person, if they may answer too, wherever they are: a name, or CHANNEL/SENDER."`

	Created    time.Time       `json:"created"`
	Expires    time.Time       `json:"expires"`
	Answer     json.RawMessage `json:"answer,omitempty"`
	AnsweredBy string          `json:"answered_by,omitempty"`
	Reason     string          `json:"reason,omitempty" doc:"Why it was denied or declined."`

	For       string `json:"for,omitempty" doc:"Who the run is for."`
	Prompt    string `json:"prompt,omitempty" doc:"The start of what they asked, or the name of the flow."`
	Project   string `json:"project,omitempty" doc:"What the step works on."`
	CanAnswer bool   `json:"can_answer" doc:"Whether the caller may answer it."`
}

// An AnswerRequest answers a question.
type AnswerRequest struct {
	Answer json.RawMessage `json:"answer" doc:"allow or deny; for a permission also allow_run; for kind ask a choice, a list of choices, any value, or text to convert by its schema. null declines an agent's question."`
	Reason string          `json:"reason,omitempty" doc:"Why the request is denied, or the question declined. The agent is told."`
}

// Questions yields the open questions, ordered by the age of their runs.
func (c *Client) Questions(ctx context.Context) iter.Seq2[Question, error] {
	return listAll[Question](ctx, c, "/api/questions")
}

// Question returns one question, whether it is open or closed.
func (c *Client) Question(ctx context.Context, id string) (Question, error) {
	return call[Question](ctx, c, http.MethodGet, "/api/questions/"+url.PathEscape(id), nil)
}

// Answer answers a question with text, as a person would type it.
func (c *Client) Answer(ctx context.Context, id, text string) (Question, error) {
	answer, err := json.Marshal(text)
	if err != nil {
		return Question{}, err
	}
	return call[Question](ctx, c, http.MethodPost, "/api/questions/"+url.PathEscape(id), AnswerRequest{Answer: answer})
}

// Refuse denies a request or, if its kind is "ask", declines an agent's question. reason may be empty.
func (c *Client) Refuse(ctx context.Context, id, kind, reason string) (Question, error) {
	request := AnswerRequest{Answer: json.RawMessage(`"deny"`), Reason: reason}
	if kind == "ask" {
		request.Answer = json.RawMessage("null")
	}
	return call[Question](ctx, c, http.MethodPost, "/api/questions/"+url.PathEscape(id), request)
}
