package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
	"errand/internal/storage/store"
)

type questions struct {
	store  *store.DB
	runner *runner.Runner
}

func (h questions) register(api huma.API) {
	route(api, "listQuestions", http.MethodGet, "/api/questions", "List the open questions", h.list)
	route(api, "getQuestion", http.MethodGet, "/api/questions/{id}", "Get a question, open or not", h.get)
	route(api, "answerQuestion", http.MethodPost, "/api/questions/{id}", "Answer a question, once", h.answer, allowLargeField("answer"))
}

func (h questions) list(_ context.Context, in *Paging) (*reply[client.Page[client.Question]], error) {
	rows, err := h.store.Runs.OpenQuestions(in.Cursor, in.Limit+1)
	return page(rows, in.Limit, showQuestion, func(q run.Question) string { return q.ID }), err
}

func (h questions) get(_ context.Context, in *ByID) (*reply[client.Question], error) {
	q, err := h.store.Runs.Question(in.ID)
	return &reply[client.Question]{showQuestion(q)}, err
}

func (h questions) answer(ctx context.Context, in *struct {
	ByID
	Body client.AnswerRequest
},
) (*reply[client.Question], error) {
	value, err := flow.Decode(in.Body.Answer)
	if err == nil {
		err = h.runner.Answer(run.Answer{Question: in.ID, Value: value, By: auth.Principal(ctx)}, "")
	}
	if err != nil {
		return nil, err
	}
	return h.get(ctx, &in.ByID)
}

func showQuestion(q run.Question) client.Question {
	shown := client.Question{
		ID: q.ID, Run: q.Run, Step: q.Step, Kind: string(q.Kind), Status: string(q.Status), Text: q.Text, Detail: q.Detail,
		Schema: q.Schema, By: q.By, Created: q.Created, Expires: q.Expires, Answer: q.Answer, AnsweredBy: q.AnsweredBy,
	}
	if q.To != nil {
		shown.To = q.To.String()
	}
	return shown
}
