// Package mcp offers tools to agents over the Model Context Protocol: Errand's own, and those of the
// servers in the config, whose credentials stay here.
//
// Each session has a token of its own. It names the agent, whose entry says which tools there are, and
// during a turn it stands for that turn, whose run says what they may touch.
package mcp

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/agent"
	"errand/internal/config"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/host/browser"
	"errand/internal/host/proc"
	"errand/internal/source/schedule"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// Path is where the server is.
const Path = "/mcp"

// maxRequest is the largest request, in bytes.
const maxRequest = 16 << 20

// Deps are what a Server works with.
type Deps struct {
	// URL is the API's.
	URL, Version string
	Runs         store.Runs
	Events       store.Events
	Access       *access.Directory
	Runner       *runner.Runner
	Flows        *flowrepo.Repo
	Schedules    schedule.Service
	// Send posts a message to any chat. See chat.Service.Send.
	Send     func(to, text string, fileIDs []string, key string) (id string, err error)
	Browser  *browser.Browser
	Procs    *proc.Supervisor
	HTTP     *http.Client
	Redactor *redact.Redactor
	Log      *slog.Logger
}

// A Server is an http.Handler. A request needs a session's token, or a principal that may use the API.
// It is safe for concurrent use after the first Configure.
type Server struct {
	parts   Deps
	config  atomic.Pointer[config.Config]
	gateway gateway
	benches benches
	handler func() http.Handler
	// secret signs tokens. No agent's process outlives this one, so neither need they.
	secret []byte
	// prefix begins each token, and is masked, so that a token which an agent prints is of no use.
	prefix string
	// turns has each *sitting by its token.
	turns sync.Map
}

// A sitting is a turn with its calls.
type sitting struct {
	*runner.Turn
	ctx context.Context

	mu      sync.Mutex
	over    bool
	calls   sync.WaitGroup
	calling atomic.Int32
}

// New returns a Server that does no work until it is called.
func New(parts Deps) *Server {
	s := &Server{parts: parts, secret: []byte(rand.Text()), prefix: rand.Text()}
	parts.Redactor.Add(s.prefix)
	s.gateway.parts, s.benches.parts = &s.parts, &s.parts
	s.handler = sync.OnceValue(func() http.Handler {
		schemas := sdk.NewSchemaCache()
		return sdk.NewStreamableHTTPHandler(func(r *http.Request) *sdk.Server { return s.callerOf(r).server(schemas) },
			&sdk.StreamableHTTPOptions{Stateless: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: maxRequest}) // the API checks Host
	})
	return s
}

// Configure puts a config in force, one call at a time.
func (s *Server) Configure(c *config.Config) {
	s.gateway.configure(c)
	s.config.Store(c)
}

// Close ends the browsers and the gateway's servers.
func (s *Server) Close() {
	s.benches.close()
	s.gateway.close()
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { limitRequest(s.handler(), w, r) }

// OpenTools has the contract of runner.Parts.Equip.
func (s *Server) OpenTools(turn *runner.Turn) (*agent.Tools, func()) {
	key := sha256.Sum256([]byte(turn.Session))
	claim := s.prefix + "." + encode([]byte(turn.Agent)) + "." + encode(key[:12])
	token := claim + "." + s.sign(claim)

	ctx, cancel := context.WithCancel(context.Background())
	sit := &sitting{Turn: turn, ctx: ctx}
	s.turns.Store(token, sit)
	groups, _ := s.toolsOf(turn.Agent)
	s.gateway.warm(groups, func(text string) { sit.noteIfOpen(text) })
	tools := &agent.Tools{
		URL: s.parts.URL + Path, Token: token, Busy: func() bool { return sit.calling.Load() > 0 },
		Has: func(tool string) bool {
			group, _, _ := strings.Cut(tool, "_")
			return slices.Contains(groups, group) || group == "run" && slices.Contains(groups, "flow")
		},
	}
	return tools, func() {
		s.turns.CompareAndDelete(token, sit)
		sit.mu.Lock()
		sit.over = true
		sit.mu.Unlock()
		cancel()
		sit.calls.Wait()
	}
}

// toolsOf returns what an agent's entry lists now.
func (s *Server) toolsOf(agentName string) (groups []string, rules config.CommandRules) {
	if entry := s.config.Load().Agents[agentName]; entry != nil && entry.Enabled {
		return entry.Tools, entry.ToolRules
	}
	return nil, rules
}

// begin admits a call, unless the turn is over. The turn does not end before done is called.
func (s *sitting) begin() (done func(), ok bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.over {
		return nil, false
	}
	s.calls.Add(1)
	s.calling.Add(1)
	resume := s.PauseIdleTimeout()
	return func() {
		resume()
		s.calling.Add(-1)
		s.calls.Done()
	}, true
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func (s *Server) sign(claim string) string {
	mac := hmac.New(sha256.New, s.secret)
	mac.Write([]byte(claim))
	return encode(mac.Sum(nil)[:18])
}

// sessionOf returns the request's token if that is a session's, and the name of its agent.
func (s *Server) sessionOf(r *http.Request) (token, agentName string) {
	_, token, _ = strings.Cut(r.Header.Get("Authorization"), " ")
	parts := strings.Split(token, ".")
	if len(parts) != 4 || !hmac.Equal([]byte(parts[3]), []byte(s.sign(strings.Join(parts[:3], ".")))) {
		return "", ""
	}
	name, _ := base64.RawURLEncoding.DecodeString(parts[1]) // it was encoded here
	return token, string(name)
}

// HasSessionToken reports whether a request is for this server, and has a session's token.
func (s *Server) HasSessionToken(r *http.Request) bool {
	token, _ := s.sessionOf(r)
	return r.URL.Path == Path && token != ""
}
