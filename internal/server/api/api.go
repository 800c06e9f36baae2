// Package api serves Errand over HTTP. Each resource has a file, with its routes and its handlers.
package api

import (
	"context"
	"net/http"
	"reflect"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/client"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
	"errand/internal/source/chat"
	"errand/internal/source/draft"
	"errand/internal/source/schedule"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Deps are what the API serves.
type Deps struct {
	Version   string
	Auth      auth.Authenticator
	DB        *store.DB
	Runner    *runner.Runner
	Flows     *flowrepo.Repo
	Drafts    *flowrepo.Folder
	Drafter   *draft.Drafter
	Chat      *chat.Service
	Files     *blob.Store
	Schedules schedule.Service
	Redactor  *redact.Redactor
	// Health returns the Health field of Status, without any I/O.
	Health  func() string
	Status  func() (client.Status, error)
	Checkup func(ctx context.Context, fix bool) client.Checkup
	// Resend makes a delivery due again.
	Resend func(id string) error
	// Data is the data directory.
	Data string
	// Tools serves MCP, and Metrics Prometheus.
	Tools, Metrics http.Handler
	// Page serves the workbench.
	Page http.Handler
	// Models serves the paths under /v1/.
	Models http.Handler
	// Callback returns the handler of a channel that its platform calls, or nil.
	Callback func(channel string) http.Handler
}

// New returns the handler of every route.
func New(parts Deps) http.Handler {
	// Building the typed routes takes longer than the rest of the start, and a server that only
	// chats never needs them.
	build := sync.OnceValue(func() http.Handler { return typedRoutes(parts) })
	typed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { build().ServeHTTP(w, r) })
	private := auth.Require(identity.UseAPI, typed)
	mux := http.NewServeMux()
	mux.Handle("/mcp", parts.Tools)
	mux.Handle("GET /metrics", auth.Require(identity.UseAPI, parts.Metrics))
	mux.Handle("/v1/", auth.Require(identity.UseAPI, parts.Models))
	mux.Handle(auth.HealthPath, typed)
	mux.HandleFunc(auth.CallbackPath+"{name}", func(w http.ResponseWriter, r *http.Request) {
		if handler := parts.Callback(r.PathValue("name")); handler != nil {
			handler.ServeHTTP(w, r)
		} else {
			httplimit.WriteProblem(w, http.StatusNotFound, "no channel of that name takes callbacks")
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if auth.IsPage(r) {
			parts.Page.ServeHTTP(w, r)
		} else {
			private.ServeHTTP(w, r)
		}
	})
	return parts.Auth.Wrap(mux)
}

// typedRoutes are those of the OpenAPI document.
func typedRoutes(parts Deps) http.Handler {
	config := huma.DefaultConfig("Errand", parts.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/api/openapi", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Transformers = []huma.Transformer{shortenProblem}
	mux := http.NewServeMux()
	api := humago.New(mux, config)

	runs{parts.DB, parts.Runner, parts.Flows}.register(api)
	timeline{parts.DB}.register(api)
	questions{parts.DB, parts.Runner}.register(api)
	flows{parts.Flows}.register(api)
	drafts{parts.Drafts}.register(api)
	drafting{parts.DB, parts.Drafter}.register(api)
	messages{parts.DB, parts.Chat, parts.Files, parts.Resend}.register(api)
	people{parts.DB, parts.Chat}.register(api)
	conversations{parts.DB, parts.Chat, parts.Redactor}.register(api)
	schedules{parts.DB, parts.Schedules, parts.Redactor}.register(api)
	registerStatus(api, parts)
	registerBackup(api, parts.DB, parts.Data)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httplimit.WriteProblem(w, http.StatusNotFound, "there is no such route, or it takes another method; /api/openapi.json lists them")
	})
	return mux
}

// A reply is a response whose status is the operation's usual one.
type reply[T any] struct{ Body T }

// route registers an operation, and turns its errors into problems.
func route[In, Out any](api huma.API, id, method, path, summary string, handle func(context.Context, *In) (*Out, error), adjust ...func(*huma.Operation)) {
	// The limits of huma are turned off, because limitBody and package httplimit apply theirs.
	operation := huma.Operation{OperationID: id, Method: method, Path: path, Summary: summary, MaxBodyBytes: -1, BodyReadTimeout: -1}
	if _, hasBody := reflect.TypeFor[In]().FieldByName("Body"); hasBody {
		operation.Middlewares = huma.Middlewares{limitBody}
	}
	for _, change := range adjust {
		change(&operation)
	}
	huma.Register(api, operation, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

func created(o *huma.Operation) { o.DefaultStatus = http.StatusCreated }

// Repeatable is the parameter of a request that can safely be made again.
type Repeatable struct {
	Key string `header:"Idempotency-Key" maxLength:"255" doc:"For 30 days, a request with the same key does nothing more."`
}

// key keeps the keys of different kinds of request apart.
func (r Repeatable) key(kind ...string) string {
	if r.Key == "" {
		return ""
	}
	return run.Key(append(kind, r.Key)...)
}
