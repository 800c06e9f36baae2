package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
)

// settingsHandler edits errand.yaml.
type settingsHandler struct{ *Deps }

func (h settingsHandler) register(api huma.API) {
	const entry = "/api/settings/{section}/{id}"
	route(api, "getSettings", http.MethodGet, "/api/settings", "Read the config's agents, channels, projects, people and triggers", h.get)
	route(api, "saveEntry", http.MethodPatch, entry, "Add or change an entry of the config", h.save)
	route(api, "removeEntry", http.MethodDelete, entry, "Remove an entry of the config", h.remove)
	route(api, "testEntry", http.MethodPost, entry+"/test", "Try an entry with a change, and save nothing", h.test)
}

// EntryParams name an entry of the config.
type EntryParams struct {
	Section string `path:"section" enum:"agents,channels,projects,people,triggers"`
	IDParam
}

type changeRequest struct {
	EntryParams
	Body client.SettingsChange
}

func (h settingsHandler) get(context.Context, *struct{}) (*response[client.Settings], error) {
	settings, err := h.Settings.Read()
	return &response[client.Settings]{settings}, err
}

func (h settingsHandler) save(ctx context.Context, in *changeRequest) (*response[client.Settings], error) {
	if err := h.Settings.Save(in.Section, in.ID, in.Body); err != nil {
		return nil, err
	}
	return h.get(ctx, nil)
}

func (h settingsHandler) remove(ctx context.Context, in *struct {
	EntryParams
	Revision string `query:"revision" required:"true"`
},
) (*response[client.Settings], error) {
	if err := h.Settings.Remove(in.Section, in.ID, in.Revision); err != nil {
		return nil, err
	}
	return h.get(ctx, nil)
}

func (h settingsHandler) test(ctx context.Context, in *changeRequest) (*response[client.Checkup], error) {
	checkup, err := h.Settings.Test(ctx, in.Section, in.ID, in.Body.Values)
	return &response[client.Checkup]{checkup}, err
}
