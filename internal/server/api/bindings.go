package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/source/chat"
)

type bindingHandler struct{ chat *chat.Service }

func (h bindingHandler) register(api huma.API) {
	route(api, "listBindings", http.MethodGet, "/api/bindings", "List the bindings", h.list)
	route(api, "bind", http.MethodPost, "/api/bindings", "Say who answers a sender or a chat", h.bind)
	route(api, "unbind", http.MethodDelete, "/api/bindings/{channel}/{scope}/{id}", "Remove a binding", h.unbind)
}

func (h bindingHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Binding], error) {
	all, err := h.chat.Bindings()
	return slicePage(all, err, *in, func(b chat.Binding) client.Binding {
		return client.Binding{Channel: b.Channel, Scope: b.Scope, ID: b.ID, Agent: b.Agent, Flow: b.Flow, Session: b.Session}
	})
}

func (h bindingHandler) bind(_ context.Context, in *struct{ Body client.Binding }) (*response[client.Binding], error) {
	b := in.Body
	return &response[client.Binding]{b}, h.chat.Bind(chat.Binding{
		Channel: b.Channel, Binding: domain.Binding{Scope: b.Scope, ID: b.ID, Target: domain.Target{Agent: b.Agent, Flow: b.Flow}, Session: b.Session},
	})
}

func (h bindingHandler) unbind(_ context.Context, in *struct {
	ChannelIDParams
	Scope string `path:"scope" enum:"sender,chat"`
},
) (*struct{}, error) {
	return nil, h.chat.Unbind(in.Channel, in.Scope, in.ID)
}
