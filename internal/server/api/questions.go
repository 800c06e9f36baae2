package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/server/auth"
)

type questionHandler struct{ *Deps }

func (h questionHandler) register(api huma.API) {
	route(api, "listQuestions", http.MethodGet, "/api/questions", "List the open questions", h.list)
	route(api, "getQuestion", http.MethodGet, "/api/questions/{id}", "Get a question, open or not", h.get)
	route(api, "answerQuestion", http.MethodPost, "/api/questions/{id}", "Answer a question, once", h.answer, allowLargeField("answer"))
}

func (h questionHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Question], error) {
	rows, err := h.Runs.OpenQuestions(in.Cursor, in.Limit+1)
	return newPage(rows, in.Limit, toQuestion, func(q run.Question) string { return q.ID }), err
}

func (h questionHandler) get(_ context.Context, in *IDParam) (*response[client.Question], error) {
	q, err := h.Runs.Question(in.ID)
	return &response[client.Question]{toQuestion(q)}, err
}

func (h questionHandler) answer(ctx context.Context, in *struct {
	IDParam
	Body client.AnswerRequest
},
) (*response[client.Question], error) {
	value, err := flow.Decode(in.Body.Answer)
	if err == nil {
		err = h.Runner.Answer(run.Answer{Question: in.ID, Value: value, By: auth.Principal(ctx)}, "")
	}
	if err != nil {
		return nil, err
	}
	return h.get(ctx, &in.IDParam)
}

func toQuestion(q run.Question) client.Question {
	out := client.Question{
		ID: q.ID, Run: q.Run, Step: q.Step, Kind: string(q.Kind), Status: string(q.Status), Text: q.Text, Detail: q.Detail,
		Schema: q.Schema, By: q.By, Created: q.Created, Expires: q.Expires, Answer: q.Answer, AnsweredBy: q.AnsweredBy,
	}
	if q.To != nil {
		out.To = q.To.String()
	}
	return out
}
