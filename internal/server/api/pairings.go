package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/server/auth"
	"errand/internal/source/chat"
)

// pairingHandler serves pairings and bindings.
type pairingHandler struct{ *Deps }

func (h pairingHandler) register(api huma.API) {
	route(api, "listPairings", http.MethodGet, "/api/pairings", "List who is paired, or waits to be", h.listPairings)
	route(api, "approvePairing", http.MethodPost, "/api/pairings", "Let in the stranger who has a code", h.approve)
	route(api, "revokePairing", http.MethodDelete, "/api/pairings/{channel}/{id}", "End a sender's pairing, and stop their runs", h.revoke)
	route(api, "listBindings", http.MethodGet, "/api/bindings", "List the bindings", h.listBindings)
	route(api, "bind", http.MethodPost, "/api/bindings", "Say who answers a sender or a chat", h.bind)
	route(api, "unbind", http.MethodDelete, "/api/bindings/{channel}/{scope}/{id}", "Remove a binding", h.unbind)
}

func (h pairingHandler) listPairings(_ context.Context, in *PageParams) (*pageResponse[client.Pairing], error) {
	all, err := h.Chat.Pairings()
	return slicePage(all, err, *in, toPairing)
}

func (h pairingHandler) approve(ctx context.Context, in *struct{ Body client.ApproveRequest }) (*response[client.Pairing], error) {
	p, err := h.Chat.Approve(auth.Principal(ctx), in.Body.Code, in.Body.As)
	return &response[client.Pairing]{toPairing(p)}, err
}

func (h pairingHandler) revoke(ctx context.Context, in *ChannelIDParams) (*struct{}, error) {
	return nil, h.Chat.Revoke(auth.Principal(ctx), identity.Person{Channel: in.Channel, Sender: in.ID})
}

func toPairing(p domain.Pairing) client.Pairing {
	out := client.Pairing{
		Channel: p.ReplyTo.Channel, Sender: p.Sender, Person: p.Person, Status: "approved", Code: p.Code, Expires: p.Expires, Approved: p.Approved, ApprovedBy: p.ApprovedBy,
	}
	if p.Approved.IsZero() {
		out.Status = "waiting"
	}
	return out
}

func (h pairingHandler) listBindings(_ context.Context, in *PageParams) (*pageResponse[client.Binding], error) {
	all, err := h.Chat.Bindings()
	return slicePage(all, err, *in, func(b chat.Binding) client.Binding {
		return client.Binding{Channel: b.Channel, Scope: b.Scope, ID: b.ID, Agent: b.Agent, Flow: b.Flow, Session: b.Session}
	})
}

func (h pairingHandler) bind(_ context.Context, in *struct{ Body client.Binding }) (*response[client.Binding], error) {
	b := in.Body
	return &response[client.Binding]{b}, h.Chat.Bind(chat.Binding{
		Channel: b.Channel, Binding: domain.Binding{Scope: b.Scope, ID: b.ID, Target: domain.Target{Agent: b.Agent, Flow: b.Flow}, Session: b.Session},
	})
}

func (h pairingHandler) unbind(_ context.Context, in *struct {
	ChannelIDParams
	Scope string `path:"scope" enum:"sender,chat"`
},
) (*struct{}, error) {
	return nil, h.Chat.Unbind(in.Channel, in.Scope, in.ID)
}
