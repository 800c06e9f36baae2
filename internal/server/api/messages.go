package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/source/chat"
	"errand/internal/storage/blob"
)

type messageHandler struct {
	deliveryHandler
	chat *chat.Service
}

func (h messageHandler) register(api huma.API) {
	route(api, "sendMessage", http.MethodPost, "/api/messages", "Send a message to a chat", h.send, statusCreated)
}

func (h messageHandler) send(ctx context.Context, in *struct {
	IdempotencyParam
	WaitForDeliveryParam
	Body client.SendRequest
},
) (*pageResponse[client.Delivery], error) {
	const maxDeliveries = 1 + blob.MaxCount
	id, err := h.chat.Send(in.Body.To, in.Body.Text, in.Body.Files, in.key("send"))
	if err != nil {
		return nil, err
	}
	rows, err := h.deliveries.ListOfRun(id, "", maxDeliveries)
	// A repeated request has no rows if retention has removed its deliveries.
	if err == nil && in.Wait && len(rows) > 0 {
		h.waitForEnd(ctx, rows[len(rows)-1].ID) // Deliveries are sent in order, so this one ends last.
		rows, err = h.deliveries.ListOfRun(id, "", maxDeliveries)
	}
	return newPage(rows, maxDeliveries, toDelivery, nil), err
}
