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

type pairingHandler struct{ chat *chat.Service }

func (h pairingHandler) register(api huma.API) {
	route(api, "listPairings", http.MethodGet, "/api/pairings", "List who is paired, or waits to be", h.list)
	route(api, "approvePairing", http.MethodPost, "/api/pairings", "Let in the stranger who has a code", h.approve)
	route(api, "revokePairing", http.MethodDelete, "/api/pairings/{channel}/{id}", "End a sender's pairing, and stop their runs", h.revoke)
}

func (h pairingHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Pairing], error) {
	all, err := h.chat.Pairings()
	return slicePage(all, err, *in, toPairing)
}

func (h pairingHandler) approve(ctx context.Context, in *struct{ Body client.ApproveRequest }) (*response[client.Pairing], error) {
	p, err := h.chat.Approve(auth.Principal(ctx), in.Body.Code)
	return &response[client.Pairing]{toPairing(p)}, err
}

func (h pairingHandler) revoke(ctx context.Context, in *ChannelIDParams) (*struct{}, error) {
	return nil, h.chat.Revoke(auth.Principal(ctx), identity.Person{Channel: in.Channel, Sender: in.ID})
}

func toPairing(p domain.Pairing) client.Pairing {
	out := client.Pairing{
		Channel: p.ReplyTo.Channel, Sender: p.Sender, Status: "approved", Code: p.Code, Expires: p.Expires, Approved: p.Approved, ApprovedBy: p.ApprovedBy,
	}
	if p.Approved.IsZero() {
		out.Status = "waiting"
	}
	return out
}
