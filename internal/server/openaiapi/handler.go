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

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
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
	Access        *access.Directory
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

// listModels lists the agents and the flows on offer. A flow that has the name of an agent is listed as NAME@VERSION.
func (h *handler) listModels(w http.ResponseWriter, r *http.Request) error {
	rights, err := h.rightsOf(r)
	if err != nil {
		return err
	}
	flows, err := h.Published.List("", math.MaxInt32)
	if err != nil {
		return err
	}
	agents, all := h.Agents(), []model{}
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		if rights.Offers(domain.Target{Agent: name}) {
			all = append(all, h.agentModel(name))
		}
	}
	for _, f := range flows {
		if !rights.Offers(domain.Target{Flow: f.Name}) {
			continue
		}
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
	rights, err := h.rightsOf(r)
	if err != nil {
		return err
	}
	id := r.PathValue("id")
	if _, isAgent := h.findAgent(rights, id); isAgent {
		writeJSON(w, http.StatusOK, h.agentModel(id))
		return nil
	}
	entry, err := h.findFlow(rights, id)
	if err == nil {
		writeJSON(w, http.StatusOK, flowModel(id, entry.Published))
	}
	return err
}

func (h *handler) rightsOf(r *http.Request) (access.Rights, error) {
	return h.Access.Rights(auth.Principal(r.Context()), nil)
}

// findAgent returns the agent for a model id, if it is on offer.
func (h *handler) findAgent(rights access.Rights, id string) (runner.Agent, bool) {
	agent, found := h.Agents()[id]
	return agent, found && rights.Offers(domain.Target{Agent: id})
}

// findFlow returns the published flow for a model id that is not an agent's name, if it is on offer.
func (h *handler) findFlow(rights access.Rights, id string) (flowrepo.Entry, error) {
	entry, err := h.Flows.Find(id)
	if errors.Is(err, errs.ErrNotFound) || errors.Is(err, errs.ErrInvalid) || err == nil && !rights.Offers(domain.Target{Flow: entry.Flow.Name}) {
		err = &apiError{
			status: http.StatusNotFound, Param: "model", Code: "model_not_found",
			Message: fmt.Sprintf("%.100q is neither an enabled agent nor a published flow that you can use; GET /v1/models lists them", id),
		}
	}
	return entry, err
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has disconnected.
}
