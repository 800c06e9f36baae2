package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/server/auth"
	"errand/internal/source/chat"
	"errand/internal/storage/store"
)

// people serves who may talk, to what, and how much they have.
type people struct {
	store *store.DB
	chat  *chat.Service
}

func (h people) register(api huma.API) {
	route(api, "listPairings", http.MethodGet, "/api/pairings", "List who is paired, or waits to be", h.pairings)
	route(api, "approvePairing", http.MethodPost, "/api/pairings", "Let in the stranger who has a code", h.approve)
	route(api, "revokePairing", http.MethodDelete, "/api/pairings/{channel}/{id}", "End a sender's pairing, and stop their runs", h.revoke)
	route(api, "listBindings", http.MethodGet, "/api/bindings", "List the bindings", h.bindings)
	route(api, "bind", http.MethodPost, "/api/bindings", "Say who answers a sender or a chat", h.bind)
	route(api, "unbind", http.MethodDelete, "/api/bindings/{channel}/{scope}/{id}", "Remove a binding", h.unbind)
	route(api, "listUsage", http.MethodGet, "/api/usage", "Add up runs and tokens by person and agent", h.usage)
}

// OnChannel names a sender or a chat.
type OnChannel struct {
	Channel string `path:"channel"`
	ByID
}

func (h people) pairings(_ context.Context, in *Paging) (*reply[client.Page[client.Pairing]], error) {
	all, err := h.chat.Pairings()
	return pageOf(all, err, *in, showPairing)
}

func (h people) approve(ctx context.Context, in *struct{ Body client.ApproveRequest }) (*reply[client.Pairing], error) {
	p, err := h.chat.Approve(auth.Principal(ctx), in.Body.Code)
	return &reply[client.Pairing]{showPairing(p)}, err
}

func (h people) revoke(ctx context.Context, in *OnChannel) (*struct{}, error) {
	return nil, h.chat.Revoke(auth.Principal(ctx), identity.Person{Channel: in.Channel, Sender: in.ID})
}

func showPairing(p domain.Pairing) client.Pairing {
	shown := client.Pairing{
		Channel: p.ReplyTo.Channel, Sender: p.Sender, Status: "approved", Code: p.Code, Expires: p.Expires, Approved: p.Approved, ApprovedBy: p.ApprovedBy,
	}
	if p.Approved.IsZero() {
		shown.Status = "waiting"
	}
	return shown
}

func (h people) bindings(_ context.Context, in *Paging) (*reply[client.Page[client.Binding]], error) {
	all, err := h.chat.Bindings()
	return pageOf(all, err, *in, func(b chat.Binding) client.Binding {
		return client.Binding{Channel: b.Channel, Scope: b.Scope, ID: b.ID, Agent: b.Agent, Flow: b.Flow, Session: b.Session}
	})
}

func (h people) bind(_ context.Context, in *struct{ Body client.Binding }) (*reply[client.Binding], error) {
	b := in.Body
	return &reply[client.Binding]{b}, h.chat.Bind(chat.Binding{
		Channel: b.Channel, Binding: domain.Binding{Scope: b.Scope, ID: b.ID, Target: domain.Target{Agent: b.Agent, Flow: b.Flow}, Session: b.Session},
	})
}

func (h people) unbind(_ context.Context, in *struct {
	OnChannel
	Scope string `path:"scope" enum:"sender,chat"`
},
) (*struct{}, error) {
	return nil, h.chat.Unbind(in.Channel, in.Scope, in.ID)
}

// A UsageTotal has a name of its own, since the schema named Usage is that of an agent's tokens.
type UsageTotal client.Usage

func (h people) usage(ctx context.Context, in *struct {
	Paging
	Since time.Time `query:"since" doc:"Only runs received from this time on. By default, all."`
},
) (*reply[client.Page[UsageTotal]], error) {
	all, err := h.store.Runs.Usage(ctx, in.Since)
	return pageOf(all, err, in.Paging, func(u domain.Usage) UsageTotal { return UsageTotal(u) })
}
