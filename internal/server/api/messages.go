package api

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/source/chat"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// deliveryPatience is how long a request waits for the end of its deliveries before it answers.
const deliveryPatience = 30 * time.Second

type messages struct {
	store  *store.DB
	chat   *chat.Service
	files  *blob.Store
	reopen func(id string) error
}

func (h messages) register(api huma.API) {
	route(api, "uploadFile", http.MethodPost, "/api/files", "Upload a file to go with a message", h.upload, created, func(o *huma.Operation) {
		o.RequestBody = &huma.RequestBody{Content: map[string]*huma.MediaType{"application/octet-stream": {}}}
	})
	route(api, "sendMessage", http.MethodPost, "/api/messages", "Send a message to a chat", h.send, created)
	route(api, "listDeliveries", http.MethodGet, "/api/deliveries", "List the messages that may not have arrived, newest first", h.list)
	route(api, "getDelivery", http.MethodGet, "/api/deliveries/{id}", "Get a delivery", h.get)
	route(api, "resendDelivery", http.MethodPost, "/api/deliveries/{id}/resend", "Send a dead, held or unknown delivery again", h.resend)
}

// An upload's body goes straight to disk.
type upload struct {
	Name    string `query:"name" maxLength:"1024"`
	content io.Reader
}

// Resolve implements huma.Resolver.
func (u *upload) Resolve(ctx huma.Context) []error {
	u.content = ctx.BodyReader()
	return nil
}

func (h messages) upload(_ context.Context, in *upload) (*reply[client.File], error) {
	id, file, err := h.files.Put(in.Name, in.content)
	if err != nil {
		return nil, fmt.Errorf("take the file %s: %w", in.Name, err)
	}
	return &reply[client.File]{client.File{ID: id, Name: file.Name, MediaType: file.MediaType, Size: file.Size}}, nil
}

// Waiting is the parameter of a request that makes deliveries due.
type Waiting struct {
	Wait bool `query:"wait" doc:"Answer when the deliveries have ended, or after 30 seconds."`
}

func (h messages) send(ctx context.Context, in *struct {
	Repeatable
	Waiting
	Body client.SendRequest
},
) (*reply[client.Page[client.Delivery]], error) {
	const most = 1 + blob.MaxCount
	id, err := h.sendOnce(in.Body, in.key("send"))
	if err != nil {
		return nil, err
	}
	rows, err := h.store.Deliveries.ListOfRun(id, "", most)
	// A repeated request has no rows if retention has removed its deliveries.
	if err == nil && in.Wait && len(rows) > 0 {
		h.awaitEnd(ctx, rows[len(rows)-1].ID) // they go in order
		rows, err = h.store.Deliveries.ListOfRun(id, "", most)
	}
	return page(rows, most, showDelivery, nil), err
}

// sendOnce returns the id that the deliveries of a message share. The key is looked up first, so that a repeat
// gets its result even if the channel or the uploads have been removed.
func (h messages) sendOnce(body client.SendRequest, key string) (id string, err error) {
	if key != "" {
		if first, known, err := h.store.Inbox.Lookup(key); known || err != nil {
			id, _, _ = strings.Cut(first, "-")
			return id, err
		}
	}
	return h.chat.Send(body.To, body.Text, body.Files, key)
}

func (h messages) awaitEnd(ctx context.Context, id string) {
	ctx, cancel := context.WithTimeout(ctx, deliveryPatience)
	defer cancel()
	h.store.Events.WaitUntil(ctx, id, func() bool {
		d, err := h.store.Deliveries.Get(id)
		return err != nil || !d.Ended.IsZero()
	})
}

func (h messages) list(_ context.Context, in *struct {
	Paging
	Status string `query:"status" enum:"live,due,unknown,held,dead" doc:"By default unknown, held and dead."`
},
) (*reply[client.Page[client.Delivery]], error) {
	rows, err := h.store.Deliveries.ListFailed(domain.DeliveryState(in.Status), in.Cursor, in.Limit+1)
	return page(rows, in.Limit, showDelivery, func(d domain.Delivery) string { return d.ID }), err
}

func (h messages) get(_ context.Context, in *ByID) (*reply[client.Delivery], error) {
	d, err := h.store.Deliveries.Get(in.ID)
	return &reply[client.Delivery]{showDelivery(d)}, err
}

func (h messages) resend(ctx context.Context, in *struct {
	ByID
	Waiting
},
) (*reply[client.Delivery], error) {
	if err := h.reopen(in.ID); err != nil {
		return nil, err
	}
	if in.Wait {
		h.awaitEnd(ctx, in.ID)
	}
	return h.get(ctx, &in.ByID)
}

func showDelivery(d domain.Delivery) client.Delivery {
	return client.Delivery{
		ID: d.ID, Run: d.Run, To: d.To.String(), Status: string(d.State), Text: d.Text, File: d.File != nil, Error: d.Error,
		Created: d.Created, Ended: d.Ended,
	}
}
