package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/server/auth"
	"errand/internal/storage/blob"
	"errand/internal/text/redact"
)

// deliveryWaitTimeout limits how long a request with ?wait waits for its deliveries.
const deliveryWaitTimeout = 30 * time.Second

// deliveryHandler serves messages to chats: their files, sending them, and their deliveries.
type deliveryHandler struct{ *Deps }

func (h deliveryHandler) register(api huma.API) {
	route(api, "uploadFile", http.MethodPost, "/api/files", "Upload a file to go with a message", h.upload, statusCreated, func(o *huma.Operation) {
		o.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	})
	route(api, "sendMessage", http.MethodPost, "/api/messages", "Send a message to a chat", h.send, statusCreated)
	route(api, "listDeliveries", http.MethodGet, "/api/deliveries", "List the messages that may not have arrived, newest first", h.list)
	route(api, "getDelivery", http.MethodGet, "/api/deliveries/{id}", "Get a delivery", h.get)
	route(api, "resendDelivery", http.MethodPost, "/api/deliveries/{id}/resend", "Send a dead, held or unknown delivery again", h.resend)
	route(api, "dismissDelivery", http.MethodDelete, "/api/deliveries/{id}", "Remove a dead, held or unknown delivery", h.dismiss)
}

// WaitForDeliveryParam is the query parameter that delays the response until the deliveries have ended.
type WaitForDeliveryParam struct {
	Wait bool `query:"wait" doc:"Answer when the deliveries have ended, or after 30 seconds."`
}

func (h deliveryHandler) waitForEnd(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, deliveryWaitTimeout)
	defer cancel()
	h.Events.WaitUntil(ctx, id, func() bool {
		d, err := h.Deliveries.Get(id)
		return err != nil || !d.Ended.IsZero()
	})
}

func (h deliveryHandler) list(_ context.Context, in *struct {
	PageParams
	Status string `query:"status" enum:"live,due,unknown,held,dead" doc:"By default unknown, held and dead."`
},
) (*pageResponse[client.Delivery], error) {
	rows, err := h.Deliveries.ListFailed(domain.DeliveryState(in.Status), in.Cursor, in.Limit+1)
	return newPage(rows, in.Limit, toDelivery, func(d domain.Delivery) string { return d.ID }), err
}

func (h deliveryHandler) get(_ context.Context, in *IDParam) (*response[client.Delivery], error) {
	d, err := h.Deliveries.Get(in.ID)
	return &response[client.Delivery]{toDelivery(d)}, err
}

func (h deliveryHandler) resend(ctx context.Context, in *struct {
	IDParam
	WaitForDeliveryParam
},
) (*response[client.Delivery], error) {
	if err := h.Resend(in.ID); err != nil {
		return nil, err
	}
	if in.Wait {
		h.waitForEnd(ctx, in.ID)
	}
	return h.get(ctx, &in.IDParam)
}

func (h deliveryHandler) dismiss(_ context.Context, in *IDParam) (*struct{}, error) {
	return nil, h.Deliveries.Dismiss(in.ID)
}

var tokenMask = sync.OnceValue(func() *redact.Redactor { return redact.New() })

// toDelivery masks tokens, because a message can hold a sign-in link that only its recipient may have.
func toDelivery(d domain.Delivery) client.Delivery {
	mask := tokenMask()
	return client.Delivery{
		ID: d.ID, Run: d.Run, To: d.To.String(), Status: string(d.State), Text: mask.String(d.Text), File: d.File != nil, Error: mask.String(d.Error),
		Created: d.Created, Ended: d.Ended,
	}
}

func (h deliveryHandler) send(ctx context.Context, in *struct {
	IdempotencyParam
	WaitForDeliveryParam
	Body client.SendRequest
},
) (*pageResponse[client.Delivery], error) {
	const maxDeliveries = 1 + blob.MaxCount
	id, err := h.Chat.Send(auth.Principal(ctx).Person, in.Body.To, in.Body.Text, in.Body.Files, in.key(ctx, "send"))
	if err != nil {
		return nil, err
	}
	rows, err := h.Deliveries.ListOfRun(id, "", maxDeliveries)
	// A repeated request has no rows if retention has removed its deliveries.
	if err == nil && in.Wait && len(rows) > 0 {
		h.waitForEnd(ctx, rows[len(rows)-1].ID) // Deliveries are sent in order, so this one ends last.
		rows, err = h.Deliveries.ListOfRun(id, "", maxDeliveries)
	}
	return newPage(rows, maxDeliveries, toDelivery, nil), err
}

func (h deliveryHandler) upload(ctx context.Context, in *uploadInput) (*response[client.File], error) {
	id, file, err := h.Files.Put(auth.Principal(ctx).Person, in.Name, in.content)
	if err != nil {
		return nil, fmt.Errorf("take the file %s: %w", in.Name, err)
	}
	return &response[client.File]{client.File{ID: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size}}, nil
}

// An uploadInput gives the handler the request body as a stream, so that the file goes straight to disk.
type uploadInput struct {
	Name    string `query:"name" maxLength:"1024"`
	content io.Reader
}

// Resolve implements huma.Resolver.
func (u *uploadInput) Resolve(ctx huma.Context) []error {
	u.content = ctx.BodyReader()
	return nil
}
