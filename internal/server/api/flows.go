package api

import (
	"context"
	"net/http"
	"slices"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/flow"
	"errand/internal/engine/flowrepo"
	"errand/internal/server/auth"
)

type flowHandler struct{ *Deps }

func (h flowHandler) register(api huma.API) {
	route(api, "checkFlow", http.MethodPost, "/api/flow-checks", "Check a draft", h.check)
	route(api, "publishFlow", http.MethodPost, "/api/flows", "Publish a draft as the newest version of its name", h.publish)
	route(api, "listFlows", http.MethodGet, "/api/flows", "List the published flows", h.list)
	route(api, "getFlow", http.MethodGet, "/api/flows/{id}", "Get a published flow, by NAME or NAME@VERSION", h.get)
	route(api, "listFlowVersions", http.MethodGet, "/api/flows/{id}/versions", "List a flow's versions, newest first", h.versions)
	route(api, "removeFlow", http.MethodDelete, "/api/flows/{id}", "Withdraw every version of a flow", h.remove)
}

type draftInput struct{ Body client.Draft }

func (h flowHandler) check(_ context.Context, in *draftInput) (*response[client.Flow], error) {
	f, err := h.Flows.Check(in.Body.File, in.Body.Source)
	if err != nil {
		return nil, err
	}
	return &response[client.Flow]{toFlow(flowrepo.Entry{Flow: f})}, nil
}

func (h flowHandler) publish(_ context.Context, in *draftInput) (*response[client.Flow], error) {
	entry, isNew, err := h.Flows.Publish(in.Body.File, in.Body.Source)
	if err != nil {
		return nil, err
	}
	out := toFlow(entry)
	out.Unchanged = !isNew
	return &response[client.Flow]{out}, nil
}

func (h flowHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.Flow], error) {
	rights, err := h.Access.Rights(auth.Principal(ctx), nil)
	if err != nil {
		return nil, err
	}
	entries, err := rights.PublishedFlows(h.Flows, in.Cursor, in.Limit+1)
	return newPage(entries, in.Limit, toFlow, func(e flowrepo.Entry) string { return e.Flow.Name }), err
}

func (h flowHandler) get(_ context.Context, in *IDParam) (*response[client.Flow], error) {
	return h.withSource(h.Flows.Find(in.ID))
}

func (h flowHandler) withSource(entry flowrepo.Entry, err error) (*response[client.Flow], error) {
	if err != nil {
		return nil, err
	}
	out := toFlow(entry)
	out.Source, err = h.Flows.Source(entry.Program)
	return &response[client.Flow]{out}, err
}

func (h flowHandler) versions(_ context.Context, in *sublistParams) (*pageResponse[client.Flow], error) {
	below, err := in.numericCursor()
	if err != nil {
		return nil, err
	}
	entries, err := h.Flows.Versions(in.ID, int(below), in.Limit+1)
	return newPage(entries, in.Limit, toFlow, func(e flowrepo.Entry) string { return strconv.Itoa(e.Version) }), err
}

func (h flowHandler) remove(_ context.Context, in *IDParam) (*struct{}, error) {
	return nil, h.Flows.Remove(in.ID)
}

func toFlow(entry flowrepo.Entry) client.Flow {
	f := entry.Flow
	out := client.Flow{
		Name: f.Name, Version: entry.Version, Description: f.Description, Steps: len(f.ByID), Published: entry.Published,
		Capability: entry.IsCapability(), TakesFiles: f.TakesFiles, Resources: map[string]string{},
	}
	if f.Inputs != nil {
		out.Inputs = f.Inputs.JSON
	}
	if outputs := entry.OutputSchema(); outputs != nil {
		out.Outputs = outputs.JSON
	}
	for step := range f.Walk {
		if use, ok := step.Action.(*flow.Use); ok && use.Version == 0 && !slices.Contains(out.Uses, use.Name) {
			out.Uses = append(out.Uses, use.Name)
		}
	}
	for name, kind := range f.Resources {
		out.Resources[name] = string(kind)
	}
	return out
}
