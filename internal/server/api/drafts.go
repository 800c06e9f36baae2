package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/server/auth"
	"errand/internal/source/draft"
)

// draftHandler serves the flow files in the workspace.
type draftHandler struct{ *Deps }

func (h draftHandler) register(api huma.API) {
	route(api, "listDrafts", http.MethodGet, "/api/drafts", "List the workspace's flow files", h.list)
	route(api, "getDraft", http.MethodGet, "/api/drafts/{id}", "Read a flow file", h.get)
	route(api, "saveDraft", http.MethodPut, "/api/drafts/{id}", "Write a flow file, unless it has changed meanwhile", h.save)
	route(api, "removeDraft", http.MethodDelete, "/api/drafts/{id}", "Delete a flow file, unless it has changed meanwhile", h.remove)
}

func (h draftHandler) list(_ context.Context, in *struct {
	Ignored bool `query:"ignored" doc:"List the YAML files whose names no draft can have, instead of the drafts."`
	PageParams
},
) (*pageResponse[client.DraftFile], error) {
	folder := h.Drafter.Drafts
	if in.Ignored {
		all, err := folder.ListIgnored()
		return slicePage(all, err, in.PageParams, func(d flowrepo.Draft) client.DraftFile { return client.DraftFile(d) })
	}
	all, err := folder.List()
	return slicePage(all, err, in.PageParams, func(d flowrepo.Draft) client.DraftFile {
		d.Flow = folder.FlowName(d.Name)
		return client.DraftFile(d)
	})
}

func (h draftHandler) get(_ context.Context, in *IDParam) (*response[client.DraftFile], error) {
	file, err := h.Drafter.Drafts.Read(in.ID)
	return &response[client.DraftFile]{client.DraftFile(file)}, err
}

func (h draftHandler) save(_ context.Context, in *struct {
	IDParam
	Body client.SaveRequest
},
) (*response[client.DraftFile], error) {
	file, err := h.Drafter.Drafts.Save(in.ID, in.Body.Source, in.Body.Revision)
	return &response[client.DraftFile]{client.DraftFile(file)}, err
}

func (h draftHandler) remove(_ context.Context, in *struct {
	IDParam
	Revision string `query:"revision" required:"true"`
},
) (*struct{}, error) {
	return nil, h.Drafter.Drafts.Remove(in.ID, in.Revision)
}

// draftingHandler serves the routes that ask an agent to write or revise a flow.
type draftingHandler struct{ *Deps }

func (h draftingHandler) register(api huma.API) {
	route(api, "startDraft", http.MethodPost, "/api/flow-drafts", "Start a run that proposes a new flow", h.draft, statusCreated)
	route(api, "startRevision", http.MethodPost, "/api/drafts/{id}/revisions", "Start a run that answers a question about a flow file, or proposes a change", h.revise, statusCreated)
	route(api, "getProposal", http.MethodGet, "/api/runs/{id}/proposal", "Get the output of a run that has drafted or revised", h.proposal)
	route(api, "checkGrounding", http.MethodPost, "/api/grounding-checks", "Look for a draft's quotes in a document", h.checkGrounding)
}

// WaitForRunParam is the query parameter that delays the response until the run has ended.
type WaitForRunParam struct {
	Wait bool `query:"wait" doc:"Answer when the run has ended."`
}

func (h draftingHandler) draft(ctx context.Context, in *struct {
	WaitForRunParam
	Body client.DraftRequest
},
) (*response[client.Run], error) {
	id, err := h.Drafter.Draft(ctx, auth.Principal(ctx), in.Body)
	return h.runResponse(ctx, in.Wait, id, err)
}

func (h draftingHandler) revise(ctx context.Context, in *struct {
	IDParam
	WaitForRunParam
	Body client.ReviseRequest
},
) (*response[client.Run], error) {
	id, err := h.Drafter.Revise(ctx, auth.Principal(ctx), in.ID, in.Body)
	return h.runResponse(ctx, in.Wait, id, err)
}

func (h draftingHandler) runResponse(ctx context.Context, wait bool, id string, startErr error) (*response[client.Run], error) {
	if startErr != nil {
		return nil, startErr
	}
	if wait {
		h.waitForStatus(ctx, id, endedOrInterrupted)
	}
	return h.getRun(id)
}

func (h draftingHandler) proposal(_ context.Context, in *IDParam) (*response[client.Proposal], error) {
	r, err := h.Runs.Get(in.ID)
	switch {
	case err != nil:
		return nil, err
	case !draft.HasProposal(r):
		return nil, errs.Refuse(errs.ErrNotFound, "run %s neither drafts nor revises a flow", r.ID)
	case r.Status != run.Succeeded:
		return nil, errs.Refuse(errs.ErrConflict, "run %s has no proposal, since its status is %s", r.ID, r.Status)
	}
	var out response[client.Proposal]
	return &out, json.Unmarshal(r.Output, &out.Body)
}

func (h draftingHandler) checkGrounding(ctx context.Context, in *struct{ Body client.GroundingRequest }) (*response[client.Grounding], error) {
	grounding, err := h.Drafter.CheckQuotes(auth.Principal(ctx).Person, in.Body)
	return &response[client.Grounding]{grounding}, err
}
