package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/source/chat"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

type messageHandler struct {
	deliveryHandler
	inbox store.Inbox
	chat  *chat.Service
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
	id, err := h.sendOnce(in.Body, in.key("send"))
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

// sendOnce returns the id prefix that the message's deliveries share. The key is looked up first, so that a
// repeated request gets its result even if the channel or the uploads have been removed.
func (h messageHandler) sendOnce(body client.SendRequest, key string) (id string, err error) {
	if key != "" {
		if first, known, err := h.inbox.Lookup(key); known || err != nil {
			id, _, _ = strings.Cut(first, "-")
			return id, err
		}
	}
	return h.chat.Send(body.To, body.Text, body.Files, key)
}
