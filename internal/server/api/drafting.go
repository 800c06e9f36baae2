package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/server/auth"
	"errand/internal/source/draft"
	"errand/internal/storage/store"
)

// drafting serves the requests for an agent to write or revise a flow.
type drafting struct {
	store   *store.DB
	drafter *draft.Drafter
}

func (h drafting) register(api huma.API) {
	route(api, "startDraft", http.MethodPost, "/api/flow-drafts", "Start a run that proposes a new flow", h.draft, created)
	route(api, "startRevision", http.MethodPost, "/api/drafts/{id}/revisions", "Start a run that answers a question about a flow file, or proposes a change", h.revise, created)
	route(api, "getProposal", http.MethodGet, "/api/runs/{id}/proposal", "Get the output of a run that has drafted or revised", h.proposal)
	route(api, "checkGrounding", http.MethodPost, "/api/grounding-checks", "Look for a draft's quotes in a document", h.ground)
}

// Awaiting is the parameter of a request that starts a run.
type Awaiting struct {
	Wait bool `query:"wait" doc:"Answer when the run has ended."`
}

func (h drafting) draft(ctx context.Context, in *struct {
	Awaiting
	Body client.DraftRequest
},
) (*reply[client.Run], error) {
	id, err := h.drafter.Draft(ctx, auth.Principal(ctx), in.Body)
	if err != nil {
		return nil, err
	}
	return h.started(ctx, id, in.Wait)
}

func (h drafting) revise(ctx context.Context, in *struct {
	ByID
	Awaiting
	Body client.ReviseRequest
},
) (*reply[client.Run], error) {
	id, err := h.drafter.Revise(ctx, auth.Principal(ctx), in.ID, in.Body)
	if err != nil {
		return nil, err
	}
	return h.started(ctx, id, in.Wait)
}

func (h drafting) started(ctx context.Context, id string, wait bool) (*reply[client.Run], error) {
	all := runs{store: h.store}
	if wait {
		all.await(ctx, id, settled)
	}
	return all.get(ctx, &ByID{id})
}

func (h drafting) proposal(_ context.Context, in *ByID) (*reply[client.Proposal], error) {
	r, err := h.store.Runs.Get(in.ID)
	switch {
	case err != nil:
		return nil, err
	case !draft.HasProposal(r):
		return nil, errs.Refuse(errs.ErrNotFound, "run %s neither drafts nor revises a flow", r.ID)
	case r.Status != run.Succeeded:
		return nil, errs.Refuse(errs.ErrConflict, "run %s has no proposal, since its status is %s", r.ID, r.Status)
	}
	var answer reply[client.Proposal]
	return &answer, json.Unmarshal(r.Output, &answer.Body)
}

func (h drafting) ground(_ context.Context, in *struct{ Body client.GroundingRequest }) (*reply[client.Grounding], error) {
	grounding, err := h.drafter.CheckQuotes(in.Body)
	return &reply[client.Grounding]{grounding}, err
}
