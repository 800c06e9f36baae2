// Package mcp offers tools to agents over the Model Context Protocol. It serves Errand's built-in tools, and
// the tools of the upstream servers in the config, whose credentials the agents never see.
//
// Each agent session has its own token. The token names the agent, and the agent's config lists its tools.
// During a turn the token also identifies the turn, and the turn's run decides what the tools may reach.
package mcp

import (
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/config"
	"errand/internal/core/identity"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/browser"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
	"errand/internal/source/schedule"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Path is the URL path of the MCP endpoint.
const Path = "/mcp"

// maxRequest is the size limit of a request, in bytes.
const maxRequest = 16 << 20

// Deps are the dependencies of a Server.
type Deps struct {
	// URL is the base URL under which agents reach ForAgents.
	URL, Version string
	// Secret signs the sessions' tokens. It stays the same across restarts, because agents outlive the server.
	Secret    string
	Runs      store.Runs
	Events    store.Events
	Access    *access.Directory
	Runner    *runner.Runner
	Flows     *flowrepo.Repo
	Schedules *schedule.Scheduler
	// Send posts a message to any chat. See chat.Service.Send.
	Send     func(by identity.Person, to, text string, fileIDs []string, key string) (id string, err error)
	Browser  *browser.Browser
	Procs    *proc.Supervisor
	Sandbox  *sandbox.Manager
	HTTP     *http.Client
	Redactor *redact.Redactor
	Log      *slog.Logger
}

// A Server is the http.Handler for people, whose requests need a principal. Agents use ForAgents.
// It is safe for concurrent use after the first Configure.
type Server struct {
	deps      Deps
	config    atomic.Pointer[config.Config]
	gateway   gateway
	runStates runStates
	handler   http.Handler
	// prefix starts each token. The redactor masks it, so a token that an agent prints is unusable.
	prefix string
	// turns maps each session token to its *activeTurn.
	turns sync.Map
	// spares maps the token of each spare session to a pointer to the name of its project.
	spares sync.Map
}

// New returns a Server that does no work until it is called.
func New(deps Deps) *Server {
	s := &Server{deps: deps}
	// Streamed text that ends in a secret's first letter is held back, so that letter is a rare one.
	s.prefix = "Q" + strings.NewReplacer("-", "A", "_", "B").Replace(s.sign("prefix"))
	deps.Redactor.Add(s.prefix)
	s.gateway.deps, s.runStates.deps = &s.deps, &s.deps
	schemas := sdk.NewSchemaCache()
	s.handler = sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return s.newCaller(r).newMCPServer(schemas) },
		&sdk.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: maxRequest}) // The API checks the Host header.
	return s
}

// Configure applies a config. Calls must not overlap.
func (s *Server) Configure(c *config.Config) {
	s.gateway.configure(c)
	s.config.Store(c)
}

// Close closes the browser sessions and the upstream servers.
func (s *Server) Close() {
	s.runStates.close()
	s.gateway.close()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { limitRequest(s.handler, w, r) }

// toolsOf returns the tool groups and rules in an agent's current config.
func (s *Server) toolsOf(agentName string) (groups []string, rules config.CommandRules) {
	if entry := s.config.Load().Agents[agentName]; entry != nil && entry.Enabled {
		return entry.Tools, entry.ToolRules
	}
	return nil, rules
}
