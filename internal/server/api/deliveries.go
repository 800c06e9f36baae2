package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/storage/store"
)

// deliveryWaitTimeout limits how long a request with ?wait waits for its deliveries.
const deliveryWaitTimeout = 30 * time.Second

type deliveryHandler struct {
	deliveries store.Deliveries
	events     store.Events
	requeue    func(id string) error
}

func (h deliveryHandler) register(api huma.API) {
	route(api, "listDeliveries", http.MethodGet, "/api/deliveries", "List the messages that may not have arrived, newest first", h.list)
	route(api, "getDelivery", http.MethodGet, "/api/deliveries/{id}", "Get a delivery", h.get)
	route(api, "resendDelivery", http.MethodPost, "/api/deliveries/{id}/resend", "Send a dead, held or unknown delivery again", h.resend)
}

// WaitForDeliveryParam is the query parameter that delays the response until the deliveries have ended.
type WaitForDeliveryParam struct {
	Wait bool `query:"wait" doc:"Answer when the deliveries have ended, or after 30 seconds."`
}

func (h deliveryHandler) waitForEnd(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, deliveryWaitTimeout)
	defer cancel()
	h.events.WaitUntil(ctx, id, func() bool {
		d, err := h.deliveries.Get(id)
		return err != nil || !d.Ended.IsZero()
	})
}

func (h deliveryHandler) list(_ context.Context, in *struct {
	PageParams
	Status string `query:"status" enum:"live,due,unknown,held,dead" doc:"By default unknown, held and dead."`
},
) (*pageResponse[client.Delivery], error) {
	rows, err := h.deliveries.ListFailed(domain.DeliveryState(in.Status), in.Cursor, in.Limit+1)
	return newPage(rows, in.Limit, toDelivery, func(d domain.Delivery) string { return d.ID }), err
}

func (h deliveryHandler) get(_ context.Context, in *IDParam) (*response[client.Delivery], error) {
	d, err := h.deliveries.Get(in.ID)
	return &response[client.Delivery]{toDelivery(d)}, err
}

func (h deliveryHandler) resend(ctx context.Context, in *struct {
	IDParam
	WaitForDeliveryParam
},
) (*response[client.Delivery], error) {
	if err := h.requeue(in.ID); err != nil {
		return nil, err
	}
	if in.Wait {
		h.waitForEnd(ctx, in.ID)
	}
	return h.get(ctx, &in.IDParam)
}

func toDelivery(d domain.Delivery) client.Delivery {
	return client.Delivery{
		ID: d.ID, Run: d.Run, To: d.To.String(), Status: string(d.State), Text: d.Text, File: d.File != nil, Error: d.Error,
		Created: d.Created, Ended: d.Ended,
	}
}
