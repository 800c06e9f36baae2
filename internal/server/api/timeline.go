package api

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/storage/store"
)

const (
	eventsPerRead = 500
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 20 * time.Second
)

// timeline serves what a run is made of.
type timeline struct{ store *store.DB }

func (h timeline) register(api huma.API) {
	route(api, "listSteps", http.MethodGet, "/api/runs/{id}/steps", "List a run's steps", h.steps)
	route(api, "listRunDeliveries", http.MethodGet, "/api/runs/{id}/deliveries", "List a run's messages to chats", h.deliveries)
	route(api, "listEvents", http.MethodGet, "/api/runs/{id}/trace", "List a run's events so far", h.events)
	route(api, "followRun", http.MethodGet, "/api/runs/{id}/events", "Follow a run's events", h.follow, func(o *huma.Operation) {
		event := api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[trace.Event](), true, "")
		o.Responses = map[string]*huma.Response{"200": {
			Description: "Server-sent events, each with its seq as id and one Event as data. The stream closes when the run has ended or is interrupted.",
			Content:     map[string]*huma.MediaType{"text/event-stream": {Schema: event}},
		}}
	})
}

type partsOfRun struct {
	ByID
	Paging
}

// after checks that the run exists, and reads the cursor as a number.
func (h timeline) after(in *partsOfRun) (int64, error) {
	if _, err := h.store.Runs.Status(in.ID); err != nil {
		return 0, err
	}
	return in.number()
}

func (h timeline) steps(_ context.Context, in *partsOfRun) (*reply[client.Page[client.Step]], error) {
	after, err := h.after(in)
	if err != nil {
		return nil, err
	}
	rows, err := h.store.Runs.Steps(in.ID, int(after), in.Limit+1)
	return page(rows, in.Limit, func(s run.Step) client.Step {
		return client.Step{
			Path: s.Path, Kind: s.Kind, Status: string(s.Status), Output: s.Output, Error: s.Error, Started: s.Started, Ended: s.Ended,
			Attempts: s.Progress.Dispatches, Stderr: s.Progress.Stderr, ExitCode: s.Progress.ExitCode,
		}
	}, func(s run.Step) string { return strconv.Itoa(s.N) }), err
}

func (h timeline) deliveries(_ context.Context, in *partsOfRun) (*reply[client.Page[client.Delivery]], error) {
	if _, err := h.store.Runs.Status(in.ID); err != nil {
		return nil, err
	}
	rows, err := h.store.Deliveries.ListOfRun(in.ID, in.Cursor, in.Limit+1)
	return page(rows, in.Limit, showDelivery, func(d domain.Delivery) string { return d.ID }), err
}

func (h timeline) events(_ context.Context, in *partsOfRun) (*reply[client.Page[trace.Event]], error) {
	after, err := h.after(in)
	if err != nil {
		return nil, err
	}
	rows, err := h.store.Events.List(in.ID, after, in.Limit+1)
	return page(rows, in.Limit, func(e trace.Event) trace.Event { return e }, func(e trace.Event) string { return strconv.FormatInt(e.Seq, 10) }), err
}

func (h timeline) follow(_ context.Context, in *struct {
	ByID
	LastEventID int64 `header:"Last-Event-ID" minimum:"0"`
	After       int64 `query:"after" minimum:"0" doc:"Like Last-Event-ID, for a first request."`
},
) (*huma.StreamResponse, error) {
	_, err := h.store.Runs.Status(in.ID)
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		r, w := humago.Unwrap(ctx)
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("X-Accel-Buffering", "no")
		if h.stream(r.Context(), w, in.ID, max(in.LastEventID, in.After)) != nil {
			panic(http.ErrAbortHandler) // a clean end would say that the run has settled
		}
	}}, err
}

// stream returns nil only when it has sent all the events of a settled run.
func (h timeline) stream(ctx context.Context, w http.ResponseWriter, id string, after int64) error {
	changed, stop := h.store.Events.Watch(id)
	defer stop()
	control := http.NewResponseController(w)
	for {
		// The status is read first, so that the events which led to it are among those read.
		status, err := h.store.Runs.Status(id)
		if err != nil {
			return err
		}
		events, err := h.store.Events.List(id, after, eventsPerRead)
		if err != nil {
			return err
		}
		for _, event := range events {
			data, err := json.Marshal(event)
			if err != nil {
				return err
			}
			fmt.Fprintf(w, "id: %d\nevent: %s\ndata: %s\n\n", event.Seq, event.Type, data)
			after = event.Seq
		}
		if err := control.Flush(); err != nil || len(events) < eventsPerRead && settled(status) {
			return err
		}
		if len(events) == eventsPerRead {
			continue
		}
		select {
		case <-changed:
		case <-time.After(heartbeat):
			fmt.Fprint(w, ":\n\n")
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
