package api

import (
	"context"

	"errand/internal/client"
	"errand/internal/core/run"
	"errand/internal/server/auth"
	"errand/internal/storage/store"
	"errand/internal/text/search"
)

func (h runHandler) list(ctx context.Context, in *struct {
	PageParams
	Status string `query:"status" enum:"queued,running,waiting,succeeded,failed,cancelled,interrupted"`
	Search string `query:"search" maxLength:"200" doc:"Words, or phrases in double quotes, that must all be in the prompt, input, output, error, id, person, schedule, agent or flow. The start of a word is enough."`
},
) (*response[client.RunPage], error) {
	filter := store.RunFilter{Scope: auth.Principal(ctx).Scope(), Status: run.Status(in.Status)}
	query := search.Parse(in.Search)
	if query.IsEmpty() {
		rows, err := h.Runs.List(ctx, filter, in.Cursor, in.Limit+1)
		page := newPage(rows, in.Limit, h.toRun, func(r run.Run) string { return r.ID })
		return &response[client.RunPage]{client.RunPage{Page: page.Body}}, err
	}
	hits, isPartial, err := h.Runs.Search(ctx, filter, query, in.Cursor, in.Limit+1)
	page := newPage(hits, in.Limit, h.hitToRun, func(hit store.Hit) string { return hit.ID })
	return &response[client.RunPage]{client.RunPage{Page: page.Body, Indexing: isPartial}}, err
}

func (h runHandler) hitToRun(hit store.Hit) client.Run {
	r := h.toRun(hit.Run)
	r.Passage.Field = hit.Passage.Field
	for _, part := range hit.Passage.Parts {
		r.Passage.Parts = append(r.Passage.Parts, client.PassagePart(part))
	}
	return r
}
