package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/engine/flowrepo"
)

// drafts serves the workspace's flow files.
type drafts struct{ folder *flowrepo.Folder }

func (h drafts) register(api huma.API) {
	route(api, "listDrafts", http.MethodGet, "/api/drafts", "List the workspace's flow files", h.list)
	route(api, "getDraft", http.MethodGet, "/api/drafts/{id}", "Read a flow file", h.get)
	route(api, "saveDraft", http.MethodPut, "/api/drafts/{id}", "Write a flow file, unless it has changed meanwhile", h.save)
	route(api, "removeDraft", http.MethodDelete, "/api/drafts/{id}", "Delete a flow file, unless it has changed meanwhile", h.remove)
}

func (h drafts) list(_ context.Context, in *Paging) (*reply[client.Page[client.DraftFile]], error) {
	all, err := h.folder.List()
	return pageOf(all, err, *in, func(d flowrepo.Draft) client.DraftFile { return client.DraftFile(d) })
}

func (h drafts) get(_ context.Context, in *ByID) (*reply[client.DraftFile], error) {
	draft, err := h.folder.Read(in.ID)
	return &reply[client.DraftFile]{client.DraftFile(draft)}, err
}

func (h drafts) save(_ context.Context, in *struct {
	ByID
	Body client.SaveRequest
},
) (*reply[client.DraftFile], error) {
	draft, err := h.folder.Save(in.ID, in.Body.Source, in.Body.Revision)
	return &reply[client.DraftFile]{client.DraftFile(draft)}, err
}

func (h drafts) remove(_ context.Context, in *struct {
	ByID
	Revision string `query:"revision" required:"true"`
},
) (*struct{}, error) {
	return nil, h.folder.Remove(in.ID, in.Revision)
}
