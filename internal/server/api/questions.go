package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/server/auth"
)

type questionHandler struct{ *Deps }

func (h questionHandler) register(api huma.API) {
	route(api, "listQuestions", http.MethodGet, "/api/questions", "List the open questions", h.list)
	route(api, "getQuestion", http.MethodGet, "/api/questions/{id}", "Get a question, open or not", h.get)
	route(api, "answerQuestion", http.MethodPost, "/api/questions/{id}", "Answer a question, once", h.answer, allowLargeField("answer"))
}

func (h questionHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.Question], error) {
	by := auth.Principal(ctx)
	var visible []run.Question
	for after, more := in.Cursor, true; more && len(visible) <= in.Limit; {
		open, err := h.Runs.OpenQuestions(after, in.Limit+1)
		for i := 0; err == nil && i < len(open); i++ {
			var sees bool
			if sees, err = h.seesQuestion(by, open[i]); sees {
				visible = append(visible, open[i])
			}
			after = open[i].ID
		}
		if err != nil {
			return nil, err
		}
		more = len(open) > in.Limit
	}
	return newPage(visible, in.Limit, func(q run.Question) client.Question { return toQuestion(q, by) }, func(q run.Question) string { return q.ID }), nil
}

func (h questionHandler) get(ctx context.Context, in *IDParam) (*response[client.Question], error) {
	q, err := h.Runs.Question(in.ID)
	return &response[client.Question]{toQuestion(q, auth.Principal(ctx))}, err
}

func (h questionHandler) answer(ctx context.Context, in *struct {
	IDParam
	Body client.AnswerRequest
},
) (*response[client.Question], error) {
	value, err := flow.Decode(in.Body.Answer)
	if err == nil {
		err = h.Runner.Answer(run.Answer{Question: in.ID, Value: value, Reason: in.Body.Reason, By: auth.Principal(ctx)}, "")
	}
	if err != nil {
		return nil, err
	}
	return h.get(ctx, &in.IDParam)
}

func toQuestion(q run.Question, reader identity.Principal) client.Question {
	out := client.Question{
		For: q.For, Prompt: q.Prompt, Project: q.Project, CanAnswer: reader.CanAnswer(q.Audience()),
		ID: q.ID, Run: q.Run, Step: q.Step, Kind: string(q.Kind), Status: string(q.Status), Text: q.Text, Detail: q.Detail,
		Format: q.Format, Choices: q.Choices, Multiple: q.Multiple, FreeText: q.FreeText, CanDecline: q.FromAgent, Asker: q.Asker, Reason: q.Reason,
		Schema: q.Schema, By: q.By, Created: q.Created, Expires: q.Expires, Answer: q.Answer, AnsweredBy: q.AnsweredBy,
	}
	if q.To != nil {
		out.To = q.To.String()
	}
	return out
}
