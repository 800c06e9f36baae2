// Package hermestest is a scripted Hermes. Its API server is as strict as the real server and has the same
// quirks. Its hermes program runs that server with the settings in a home's .env.
package hermestest

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Key is the default API key of a server.
const Key = "hermestest-7c41d09be2a35f68"

// A Release selects a version of Hermes's API.
type Release int

const (
	// Recorded is version 0.20.3. A run loads no history, its status does not name the command that waits for
	// approval, and an answer applies to the oldest request.
	Recorded Release = iota
	// Newer loads history, names the waiting command, matches answers by id, and previews tool results.
	Newer
	// Old has no capabilities and no runs.
	Old
)

// Options configure a server. The zero value is the default profile of Recorded, with the script Echo.
type Options struct {
	Release Release
	Key     string
	// Model is the model name that the server lists.
	Model  string
	Script Script
	// NoSteering removes the route that steers a run, and its capability.
	NoSteering bool
}

// A Script chooses the reply to a valid request. It is called from many goroutines.
type Script func(Request) Reply

// Echo is the script that repeats the prompt.
func Echo(request Request) Reply { return Reply{Chunks: []string{request.Prompt}} }

// A Request is a turn that the server accepted.
type Request struct {
	// API is runs, responses or chat.
	API, Prompt, Model, Effort, Instructions string
	// Earlier are the prompts that Hermes would have shown its model before this one.
	Earlier []string
	Images  []string
	// Session is the session's id. Memory is the key that selects long-term memory.
	Session, Memory string
	// Chained means that the request named a previous response.
	Chained bool
}

// A Reply tells the server what to send in a turn, in the order of the fields.
type Reply struct {
	Narration string
	// Tools are all started, and then all ended.
	Tools []Tool
	// ToolGate keeps the tools of a run running. After them, the model reads the texts that steer the run.
	ToolGate <-chan struct{}
	Chunks   []string
	// Gate blocks the turn until it is closed or receives a value. It also blocks a run that has no client.
	Gate <-chan struct{}
	Rest []string
	// EndGate blocks a run after it has collected the texts that the model did not read. As in Hermes, the run
	// still accepts text then, and drops it.
	EndGate <-chan struct{}
	// Error fails the turn. As in Hermes, a response with no Chunks sends the error as its answer.
	Error string
	// Cut drops the connection and deletes the run, as a crash would.
	Cut bool
}

// A Tool is a call that Hermes makes.
type Tool struct {
	ID, Name, Result string
	Failed           bool
	// Command, if set, needs approval in a run. A denial fails the call.
	Command string
}

// A Server is one profile's API. A malformed request is refused, and fails the test.
type Server struct {
	// URL has no path. It is set by Start.
	URL string

	options Options
	ctx     context.Context
	errorf  func(format string, args ...any)
	routes  *http.ServeMux

	mu        sync.Mutex
	changed   chan struct{} // closed and replaced at each change
	requests  []Request
	runs      map[string]*run
	histories map[string][]string // prompts, by session or response
	choices   []string
	stops     int

	steers       int
	answered     bool
	steeringRead []string
}

// Start returns a server that listens on loopback until the test ends.
func Start(t testing.TB, options Options) *Server {
	s := newServer(t.Context(), t.Errorf, options)
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	s.URL = listening.URL
	return s
}

func newServer(life context.Context, errorf func(string, ...any), o Options) *Server {
	o.Key, o.Model = cmp.Or(o.Key, Key), cmp.Or(o.Model, "hermes-agent")
	if o.Script == nil {
		o.Script = Echo
	}
	s := &Server{
		options: o, ctx: life, errorf: errorf, routes: http.NewServeMux(),
		changed: make(chan struct{}), runs: map[string]*run{}, histories: map[string][]string{},
	}
	s.routes.HandleFunc("GET /health", serve(object{"status": "ok", "platform": "hermes-agent", "version": "0.20.3"}))
	s.handle("GET /v1/models", serve(object{"object": "list", "data": []object{{"id": o.Model}}}))
	s.handle("POST /v1/chat/completions", s.handleChat)
	s.handle("POST /v1/responses", s.handleResponses)
	if o.Release == Old {
		return s
	}
	features := object{"responses_streaming": true, "run_submission": true, "run_status": true, "run_events_sse": true, "run_stop": true, "model_options": true}
	if o.Release == Newer {
		features["runs_idempotency"] = object{"supported": true}
	}
	if !o.NoSteering {
		features["run_steer"] = true
		s.handleRun("POST /v1/runs/{id}/steer", s.handleSteer)
	}
	s.handle("GET /v1/capabilities", serve(object{"platform": "hermes-agent", "features": features}))
	s.handle("POST /v1/runs", s.handleSubmit)
	s.handleRun("GET /v1/runs/{id}", s.handleStatus)
	s.handleRun("GET /v1/runs/{id}/events", s.handleEvents)
	s.handleRun("POST /v1/runs/{id}/approval", s.handleApproval)
	s.handleRun("POST /v1/runs/{id}/stop", s.handleStop)
	return s
}

func (s *Server) handle(route string, handler http.HandlerFunc) {
	s.routes.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer "+s.options.Key:
			writeError(w, http.StatusUnauthorized, "the gateway's key is wrong")
		case len(r.Header.Get("X-Hermes-Session-Key")) > 256:
			writeError(w, http.StatusBadRequest, "the session key is too long")
		default:
			handler(w, r)
		}
	})
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Requests returns the accepted turns so far.
func (s *Server) Requests() (requests []Request) {
	s.update(func() { requests = slices.Clone(s.requests) })
	return requests
}

// Await waits for the turn with this index, counted from 0, and returns it.
func (s *Server) Await(index int) Request {
	s.waitUntil(s.ctx, func() bool { return index < len(s.requests) })
	return s.Requests()[index]
}

// Choices returns the accepted answers to approval requests.
func (s *Server) Choices() (choices []string) {
	s.update(func() { choices = slices.Clone(s.choices) })
	return choices
}

// Stops counts the runs that a client has stopped.
func (s *Server) Stops() (stops int) {
	s.update(func() { stops = s.stops })
	return stops
}

// Forget drops every run, session and response.
func (s *Server) Forget() {
	s.update(func() {
		clear(s.runs)
		clear(s.histories)
	})
}

// update runs f under the lock, and wakes the goroutines in waitUntil.
func (s *Server) update(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
	close(s.changed)
	s.changed = make(chan struct{})
}

// waitUntil waits for a condition, which it tests under the lock. It returns false if ctx or the server ends
// first.
func (s *Server) waitUntil(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		held, changed := condition(), s.changed
		s.mu.Unlock()
		if held || !s.waitGate(ctx, changed) {
			return held
		}
	}
}

// waitGate waits for a gate, which may be nil. It returns false if ctx or the server ends first.
func (s *Server) waitGate(ctx context.Context, gate <-chan struct{}) bool {
	if gate == nil {
		return true
	}
	select {
	case <-gate:
		return true
	case <-ctx.Done():
	case <-s.ctx.Done():
	}
	return false
}

// accept records a turn, and stores its prompts under the id of a session or a response.
func (s *Server) accept(r *http.Request, request Request, historyID string) Reply {
	request.Memory = r.Header.Get("X-Hermes-Session-Key")
	s.update(func() {
		s.requests = append(s.requests, request)
		s.histories[historyID] = append(slices.Clone(request.Earlier), request.Prompt)
	})
	return s.options.Script(request)
}

func (s *Server) history(historyID string) (prompts []string, known bool) {
	s.update(func() { prompts, known = s.histories[historyID] })
	return prompts, known
}

// rejectMalformed refuses the request if err is not nil, and reports whether it did.
func (s *Server) rejectMalformed(w http.ResponseWriter, r *http.Request, err error) bool {
	if err != nil {
		if r.Context().Err() == nil { // Otherwise the client disconnected while sending.
			s.errorf("hermestest: malformed request to %s: %v", r.URL.Path, err)
		}
		writeError(w, http.StatusBadRequest, err.Error())
	}
	return err != nil
}
