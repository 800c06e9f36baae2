package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/engine/flowrepo"
)

// draftHandler serves the flow files in the workspace.
type draftHandler struct{ folder *flowrepo.Folder }

func (h draftHandler) register(api huma.API) {
	route(api, "listDrafts", http.MethodGet, "/api/drafts", "List the workspace's flow files", h.list)
	route(api, "getDraft", http.MethodGet, "/api/drafts/{id}", "Read a flow file", h.get)
	route(api, "saveDraft", http.MethodPut, "/api/drafts/{id}", "Write a flow file, unless it has changed meanwhile", h.save)
	route(api, "removeDraft", http.MethodDelete, "/api/drafts/{id}", "Delete a flow file, unless it has changed meanwhile", h.remove)
}

func (h draftHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.DraftFile], error) {
	all, err := h.folder.List()
	return slicePage(all, err, *in, func(d flowrepo.Draft) client.DraftFile { return client.DraftFile(d) })
}

func (h draftHandler) get(_ context.Context, in *IDParam) (*response[client.DraftFile], error) {
	draft, err := h.folder.Read(in.ID)
	return &response[client.DraftFile]{client.DraftFile(draft)}, err
}

func (h draftHandler) save(_ context.Context, in *struct {
	IDParam
	Body client.SaveRequest
},
) (*response[client.DraftFile], error) {
	draft, err := h.folder.Save(in.ID, in.Body.Source, in.Body.Revision)
	return &response[client.DraftFile]{client.DraftFile(draft)}, err
}

func (h draftHandler) remove(_ context.Context, in *struct {
	IDParam
	Revision string `query:"revision" required:"true"`
},
) (*struct{}, error) {
	return nil, h.folder.Remove(in.ID, in.Revision)
}
