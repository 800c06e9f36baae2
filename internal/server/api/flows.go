package api

import (
	"context"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/engine/flowrepo"
)

type flows struct{ library *flowrepo.Repo }

func (h flows) register(api huma.API) {
	route(api, "checkFlow", http.MethodPost, "/api/flow-checks", "Check a draft", h.check)
	route(api, "publishFlow", http.MethodPost, "/api/flows", "Publish a draft as the newest version of its name", h.publish)
	route(api, "listFlows", http.MethodGet, "/api/flows", "List the published flows", h.list)
	route(api, "getFlow", http.MethodGet, "/api/flows/{id}", "Get a published flow, by NAME or NAME@VERSION", h.get)
	route(api, "listFlowVersions", http.MethodGet, "/api/flows/{id}/versions", "List a flow's versions, newest first", h.versions)
	route(api, "removeFlow", http.MethodDelete, "/api/flows/{id}", "Withdraw every version of a flow", h.remove)
}

type withDraft struct{ Body client.Draft }

func (h flows) check(_ context.Context, in *withDraft) (*reply[client.Flow], error) {
	f, err := h.library.Check(in.Body.File, in.Body.Source)
	if err != nil {
		return nil, err
	}
	return &reply[client.Flow]{showFlow(flowrepo.Entry{Flow: f})}, nil
}

func (h flows) publish(_ context.Context, in *withDraft) (*reply[client.Flow], error) {
	entry, fresh, err := h.library.Publish(in.Body.File, in.Body.Source)
	if err != nil {
		return nil, err
	}
	shown := showFlow(entry)
	shown.Unchanged = !fresh
	return &reply[client.Flow]{shown}, nil
}

func (h flows) list(_ context.Context, in *Paging) (*reply[client.Page[client.Flow]], error) {
	entries, err := h.library.List(in.Cursor, in.Limit+1)
	if err != nil {
		return nil, err
	}
	return page(entries, in.Limit, showFlow, func(e flowrepo.Entry) string { return e.Flow.Name }), nil
}

func (h flows) get(_ context.Context, in *ByID) (*reply[client.Flow], error) {
	return h.withSource(h.library.Find(in.ID))
}

func (h flows) withSource(entry flowrepo.Entry, err error) (*reply[client.Flow], error) {
	if err != nil {
		return nil, err
	}
	shown := showFlow(entry)
	shown.Source, err = h.library.Source(entry.Program)
	return &reply[client.Flow]{shown}, err
}

func (h flows) versions(_ context.Context, in *struct {
	ByID
	Paging
},
) (*reply[client.Page[client.Flow]], error) {
	below, err := in.number()
	if err != nil {
		return nil, err
	}
	entries, err := h.library.Versions(in.ID, int(below), in.Limit+1)
	if err != nil {
		return nil, err
	}
	return page(entries, in.Limit, showFlow, func(e flowrepo.Entry) string { return strconv.Itoa(e.Version) }), nil
}

func (h flows) remove(_ context.Context, in *ByID) (*struct{}, error) {
	return nil, h.library.Remove(in.ID)
}

func showFlow(entry flowrepo.Entry) client.Flow {
	f := entry.Flow
	shown := client.Flow{
		Name: f.Name, Version: entry.Version, Description: f.Description, Steps: len(f.ByID), Published: entry.Published,
		Capability: entry.IsCapability(), Resources: map[string]string{},
	}
	if f.Inputs != nil {
		shown.Inputs = f.Inputs.JSON
	}
	if outputs := entry.OutputSchema(); outputs != nil {
		shown.Outputs = outputs.JSON
	}
	for name, kind := range f.Resources {
		shown.Resources[name] = string(kind)
	}
	return shown
}
