// Package openaiapi serves each agent and each published flow as a model of an OpenAI-compatible API. It
// supports two endpoints: Chat Completions and Responses. Each call starts a run.
package openaiapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"errand/internal/core/errs"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

// Deps are the handler's dependencies.
type Deps struct {
	Runs          store.Runs
	Events        store.Events
	Inbox         store.Inbox
	Conversations store.Conversations
	Published     store.Flows
	Runner        *runner.Runner
	Flows         *flowrepo.Repo
	Files         *blob.Store
	// Agents returns the enabled agents by name.
	Agents func() map[string]runner.Agent
}

type handler struct {
	Deps
	started time.Time
	// chainMu is held from the check that a response is its conversation's latest until the next run is
	// stored.
	chainMu sync.Mutex
}

// Handler serves the paths under /v1/. Runs are started for the request's principal.
func Handler(deps Deps) http.Handler {
	h, mux := &handler{Deps: deps, started: time.Now()}, http.NewServeMux()
	for pattern, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"GET /v1/models":            h.listModels,
		"GET /v1/models/{id}":       h.getModel,
		"POST /v1/chat/completions": func(w http.ResponseWriter, r *http.Request) error { return h.handleCall(w, r, new(chatRequest)) },
		"POST /v1/responses":        func(w http.ResponseWriter, r *http.Request) error { return h.handleCall(w, r, new(responsesRequest)) },
		"/":                         func(http.ResponseWriter, *http.Request) error { return errNoRoute },
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				toAPIError(err).write(w)
			}
		})
	}
	return mux
}

var errNoRoute = errs.Refuse(errs.ErrNotFound, "Errand serves GET /v1/models, POST /v1/chat/completions and POST /v1/responses, and nothing else under /v1")

type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

func (h *handler) agentModel(name string) model {
	return model{name, "model", h.started.Unix(), "agent"}
}

func flowModel(id string, published time.Time) model {
	return model{id, "model", published.Unix(), "flow"}
}

// listModels lists the agents and the flows. A flow that has the name of an agent is listed as NAME@VERSION.
func (h *handler) listModels(w http.ResponseWriter, _ *http.Request) error {
	flows, err := h.Published.List("", math.MaxInt32)
	if err != nil {
		return err
	}
	agents, all := h.Agents(), []model{}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		all = append(all, h.agentModel(name))
	}
	for _, f := range flows {
		if _, taken := agents[f.Name]; taken {
			f.Name = fmt.Sprintf("%s@%d", f.Name, f.Number)
		}
		all = append(all, flowModel(f.Name, f.Published))
	}
	writeJSON(w, http.StatusOK, struct {
		Object string  `json:"object"`
		Data   []model `json:"data"`
	}{"list", all})
	return nil
}

func (h *handler) getModel(w http.ResponseWriter, r *http.Request) error {
	id := r.PathValue("id")
	if _, isAgent := h.Agents()[id]; isAgent {
		writeJSON(w, http.StatusOK, h.agentModel(id))
		return nil
	}
	entry, err := h.findFlow(id)
	if err == nil {
		writeJSON(w, http.StatusOK, flowModel(id, entry.Published))
	}
	return err
}

// findFlow returns the published flow for a model id that is not an agent's name.
func (h *handler) findFlow(id string) (flowrepo.Entry, error) {
	entry, err := h.Flows.Find(id)
	if errors.Is(err, errs.ErrNotFound) || errors.Is(err, errs.ErrInvalid) {
		err = &apiError{
			status: http.StatusNotFound, Param: "model", Code: "model_not_found",
			Message: fmt.Sprintf("%.100q is neither an enabled agent nor a published flow; GET /v1/models lists them", id),
		}
	}
	return entry, err
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has disconnected.
}
