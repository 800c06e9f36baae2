// Package api serves Errand's HTTP API. Each group of routes has a file, with its handlers.
package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"errand/internal/client"
	"errand/internal/core/identity"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/checkout"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/engine/settings"
	"errand/internal/server/auth"
	"errand/internal/server/httplimit"
	"errand/internal/source/chat"
	"errand/internal/source/draft"
	"errand/internal/source/schedule"
	"errand/internal/source/trigger"
	"errand/internal/storage/backup"
	"errand/internal/storage/blob"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Deps are the dependencies of the API.
type Deps struct {
	Version string
	Auth    *auth.Authenticator

	Runs          store.Runs
	Events        store.Events
	Deliveries    store.Deliveries
	Inbox         store.Inbox
	Conversations store.Conversations
	Schedules     store.Schedules
	Audit         store.Audit

	Access    *access.Directory
	Budgets   *budget.Guard
	Runner    *runner.Runner
	Flows     *flowrepo.Repo
	Drafter   *draft.Drafter
	Chat      *chat.Service
	Checkouts *checkout.Manager
	Files     *blob.Store
	Scheduler *schedule.Scheduler
	Triggers  *trigger.Service
	Settings  *settings.Editor
	Redactor  *redact.Redactor

	// Health returns the Health field of Status, without any I/O.
	Health  func() string
	Status  func() (client.Status, error)
	Checkup func(ctx context.Context, fix bool) client.Checkup
	Backup  func(context.Context) (*backup.Backup, error)
	// Stop makes the server end its children and exit. It does not wait. It is nil for an embedded server.
	Stop func()
	// ResumeCommand returns the command that opens a session in the own terminal of a preset's product, or nil.
	ResumeCommand func(preset, session string) []string
	// Resend queues a failed delivery again.
	Resend func(id string) error

	// These serve /mcp, /metrics, the model API under /v1/, /a2a/, and the web page.
	MCP, Metrics, Models, A2A, Page http.Handler
	// Callback returns the handler for a platform's callbacks to a channel, or nil if the channel takes none.
	Callback func(channel string) http.Handler
}

// New returns the handler of every route.
func New(deps Deps) http.Handler {
	// The typed routes are built at first use. Building them takes about 4 ms and allocates 1.3 MB,
	// and a server that only chats never needs them.
	build := sync.OnceValue(func() http.Handler { return typedRoutes(&deps) })
	typed := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { build().ServeHTTP(w, r) })
	private := auth.Require(identity.UseAPI, typed)
	mux := http.NewServeMux()
	mux.Handle("/mcp", auth.Require(identity.Administer, deps.MCP))
	mux.Handle("GET /metrics", auth.Require(identity.ReadAllRuns, deps.Metrics))
	mux.Handle("/v1/", auth.Require(identity.StartRuns, deps.Models))
	mux.Handle("/a2a/", auth.Require(identity.StartRuns, deps.A2A))
	mux.Handle(auth.HealthPath, typed)
	mux.HandleFunc("POST "+auth.TriggerPath+"{name}", triggerHandler{&deps}.post)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		// Callbacks have no pattern, because the mux would then redirect the page /channels to /channels/.
		switch name, isCallback := strings.CutPrefix(r.URL.Path, auth.CallbackPath); {
		case isCallback:
			if handler := deps.Callback(name); handler != nil {
				handler.ServeHTTP(w, r)
			} else {
				httplimit.WriteProblem(w, http.StatusNotFound, "no channel of that name takes callbacks")
			}
		case auth.IsPage(r):
			deps.Page.ServeHTTP(w, r)
		default:
			private.ServeHTTP(w, r)
		}
	})
	return deps.Auth.Wrap(withTraceParent(mux))
}

// typedRoutes returns the handler of the routes that the OpenAPI document describes.
func typedRoutes(deps *Deps) http.Handler {
	config := huma.DefaultConfig("Errand", deps.Version)
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/api/openapi", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Security = []map[string][]string{{"token": {}}}
	config.Transformers = []huma.Transformer{shortenProblem}
	mux := http.NewServeMux()
	api := humago.New(mux, config)
	api.UseMiddleware(enforceRules(api, deps), prepareAudit(deps))

	runHandler{deps}.register(api)
	timelineHandler{deps}.register(api)
	checkoutHandler{deps}.register(api)
	changesHandler{deps}.register(api)
	questionHandler{deps}.register(api)
	flowHandler{deps}.register(api)
	draftHandler{deps}.register(api)
	draftingHandler{deps}.register(api)
	deliveryHandler{deps}.register(api)
	peopleHandler{deps}.register(api)
	pairingHandler{deps}.register(api)
	budgetHandler{deps}.register(api)
	auditHandler{deps}.register(api)
	conversationHandler{deps}.register(api)
	scheduleHandler{deps}.register(api)
	triggerHandler{deps}.register(api)
	tokenHandler{deps}.register(api)
	settingsHandler{deps}.register(api)
	statusHandler{deps}.register(api)
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		httplimit.WriteProblem(w, http.StatusNotFound, "there is no such route, or it takes another method; /api/openapi.json lists them")
	})
	return mux
}

// A response has a JSON body and the operation's default status.
type response[T any] struct{ Body T }

// A statusResponse has a JSON body and a status that the handler chooses.
type statusResponse[T any] struct {
	Status int
	Body   T
}

type pageResponse[T any] = response[client.Page[T]]

// route registers an operation, and converts the handler's errors into problem responses.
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
		if err == nil {
			err = audit(ctx, out)
		}
		if err != nil {
			return nil, toProblem(err)
		}
		return out, nil
	})
}

func statusCreated(o *huma.Operation) { o.DefaultStatus = http.StatusCreated }
