// Package a2a serves each agent and each published flow over version 1 of the Agent2Agent protocol, at /a2a/NAME.
// A task is a run, and a context is a conversation. The package keeps no state of its own.
package a2a

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/trace"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
)

const (
	// maxBody is the size limit of a request in bytes, including its files in base64. maxValues counts JSON values.
	maxBody   = 32 << 20
	maxValues = 200_000
	// heartbeat is the interval of keep-alive comments in a stream.
	heartbeat = 15 * time.Second
)

// Deps are the handler's dependencies.
type Deps struct {
	Version string
	Runs    store.Runs
	Events  store.Events
	Inbox   store.Inbox
	Access  *access.Directory
	Runner  *runner.Runner
	Flows   *flowrepo.Repo
	Files   *blob.Store
}

// An endpoint is one agent or flow, as one principal sees it during one request. It implements a2asrv.RequestHandler.
type endpoint struct {
	*Deps
	unsupported
	by                identity.Principal
	name, traceParent string
	// base is the server's address.
	base string
	// Either agent or entry.Flow is set.
	agent *config.Agent
	entry flowrepo.Entry
}

// Handler serves the paths under /a2a/. Runs are started for the request's principal.
func Handler(deps Deps) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, rest, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/a2a/"), "/")
		e, err := deps.find(r, name)
		switch {
		case err != nil:
		case r.Method == http.MethodPost && rest == "":
			err = e.serveCall(w, r)
		case r.Method == http.MethodGet && (rest == "" || rest == ".well-known/agent-card.json"):
			writeJSON(w, e.card())
		default:
			err = errs.Refuse(errs.ErrNotFound, "Errand serves JSON-RPC at POST /a2a/NAME, and its card at GET /a2a/NAME/.well-known/agent-card.json")
		}
		if err != nil {
			httplimit.WriteProblem(w, httplimit.Status(err), err.Error())
		}
	})
}

// find returns the agent or else the published flow with a name, if it is on offer.
func (d *Deps) find(r *http.Request, name string) (*endpoint, error) {
	by := auth.Principal(r.Context())
	rights, err := d.Access.Rights(by, nil)
	if err != nil {
		return nil, err
	}
	e := &endpoint{Deps: d, by: by, name: name, base: d.baseURL(r)}
	target := rights.Target(name)
	if target.Agent != "" {
		e.agent = d.Access.Config().Agents[name]
	} else if e.entry, err = d.Flows.Find(name); err == nil {
		target = domain.Target{Flow: e.entry.Flow.Name}
	} else if !errs.IsRefusal(err) {
		return nil, err
	}
	if e.agent == nil && e.entry.Flow == nil || !rights.Offers(target) {
		return nil, errs.Refuse(errs.ErrNotFound, "%.100q is neither an enabled agent nor a published flow that you can use", name)
	}
	return e, nil
}

func (e *endpoint) serveCall(w http.ResponseWriter, r *http.Request) error {
	body, _, err := httplimit.ReadJSON(r, maxBody, maxValues)
	if err != nil {
		return err
	}
	var call struct {
		ID     json.RawMessage
		Method string
	}
	// Only the methods of version 0.3 have a slash. The library reports a body that is not JSON.
	if version := r.Header.Get("A2A-Version"); json.Unmarshal(body, &call) == nil &&
		(strings.Contains(call.Method, "/") || version != "" && !strings.HasPrefix(version, "1.")) {
		writeJSON(w, struct {
			Version string          `json:"jsonrpc"`
			ID      json.RawMessage `json:"id"`
			Error   json.RawMessage `json:"error"`
		}{"2.0", call.ID, json.RawMessage(`{"code": -32009, "message": "Errand speaks A2A 1.0; update your A2A library"}`)})
		return nil
	}
	e.traceParent = trace.ParentIn(r.Context())
	r.Body = io.NopCloser(bytes.NewReader(body))
	a2asrv.NewJSONRPCHandler(e, a2asrv.WithTransportKeepAlive(heartbeat)).ServeHTTP(flusher{w}, r)
	return nil
}

// A flusher has the Flush method, which the library does not look for behind Unwrap.
type flusher struct{ http.ResponseWriter }

func (f flusher) Flush() { _ = http.NewResponseController(f.ResponseWriter).Flush() } // The next write reports a failure.

func writeJSON(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // A write fails only if the client has disconnected.
}

// toProtocolError converts a refusal into the protocol's nearest error. It returns nil for nil.
func toProtocolError(err error) error {
	if _, isConverted := errors.AsType[*sdk.Error](err); err == nil || isConverted {
		return err
	}
	kind := sdk.ErrInternalError
	switch {
	case errors.Is(err, errs.ErrForbidden):
		kind = sdk.ErrUnauthorized
	case errors.Is(err, errs.ErrBusy), errors.Is(err, errs.ErrConflict):
		kind = sdk.ErrUnsupportedOperation
	case errs.IsRefusal(err):
		kind = sdk.ErrInvalidParams
	}
	return sdk.NewError(kind, httplimit.Shorten(err.Error(), httplimit.MaxMessage))
}
