// Package openaitest is a scripted server for Chat Completions and Responses. It validates requests as
// strictly as the real API.
package openaitest

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// The only key and model that a Server accepts.
const (
	Key   = "sk-openaitest-5f1c9e27"
	Model = "scripted"
)

const (
	chatRoute      = "POST /v1/chat/completions"
	responsesRoute = "POST /v1/responses"
	modelsRoute    = "GET /v1/models"
)

// A Script chooses the reply to a valid request. It is called from many goroutines.
type Script func(Request) Reply

// Echo is the script that repeats the prompt.
func Echo(request Request) Reply { return Say(request.Prompt()) }

// Sequence returns a script that gives the replies in order, and then repeats the last reply.
func Sequence(replies ...Reply) Script {
	return func(request Request) Reply { return replies[min(request.Index, len(replies)-1)] }
}

// A Request is a request that the server accepted.
type Request struct {
	// Index counts from 0.
	Index    int
	Messages []Message
	// Client is the remote address of the connection.
	Client             string
	Stream, WantsUsage bool
	// Responses is true for the Responses dialect, and false for Chat Completions.
	Responses bool
	// Images are the data URLs that came with the prompt.
	Images []string
}

// A Message has the role system, user or assistant.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Prompt returns the last message, which is always the user's.
func (r Request) Prompt() string { return r.Messages[len(r.Messages)-1].Content }

// Earlier returns the user's messages before the prompt.
func (r Request) Earlier() []string {
	var earlier []string
	for _, message := range r.Messages[:len(r.Messages)-1] {
		if message.Role == "user" {
			earlier = append(earlier, message.Content)
		}
	}
	return earlier
}

// A Server answers with a script. It refuses a wrong route, key or model. A malformed request also fails the
// test.
type Server struct {
	// URL ends in /v1. It is set by Start.
	URL string

	t      testing.TB
	script Script

	mu       sync.Mutex
	requests []Request
	arrived  chan struct{} // closed and replaced at each request
}

// New returns a server that does not listen, for use as an http.Handler.
func New(t testing.TB, script Script) *Server {
	return &Server{t: t, script: script, arrived: make(chan struct{})}
}

// Start returns a server that listens on loopback until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := New(t, script)
	listening := httptest.NewServer(s)
	t.Cleanup(listening.Close)
	s.URL = listening.URL + "/v1"
	return s
}

// Requests returns the accepted requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.requests)
}

// Await waits for the request with this Index, and returns it.
func (s *Server) Await(index int) Request {
	for {
		s.mu.Lock()
		requests, arrived := s.requests, s.arrived
		s.mu.Unlock()
		if index < len(requests) {
			return requests[index]
		}
		<-arrived
	}
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	route := r.Method + " " + r.URL.Path
	credential := r.Header.Get("Authorization")
	switch {
	case route != chatRoute && route != responsesRoute && route != modelsRoute:
		writeError(w, http.StatusNotFound, "no route for "+route)
		return
	case credential != "Bearer "+Key:
		// Real servers also repeat the key in this error.
		writeError(w, http.StatusUnauthorized, "incorrect API key: "+credential)
		return
	case route == modelsRoute:
		writeJSON(w, http.StatusOK, object{"object": "list", "data": []object{{"id": Model, "object": "model"}}})
		return
	}
	switch request, model, err := decode(r, route == responsesRoute); {
	case err != nil:
		if r.Context().Err() == nil { // Otherwise the client disconnected while sending.
			s.t.Errorf("openaitest: malformed request: %v", err)
		}
		writeError(w, http.StatusBadRequest, err.Error())
	case model != Model:
		writeError(w, http.StatusNotFound, "the model "+model+" does not exist")
	default:
		request = s.record(request)
		s.script(request).write(w, request, func(gate <-chan struct{}) {
			select {
			case <-gate:
				return
			case <-r.Context().Done():
			case <-s.t.Context().Done():
			}
			panic(http.ErrAbortHandler)
		})
	}
}

func (s *Server) record(request Request) Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	request.Index = len(s.requests)
	s.requests = append(s.requests, request)
	close(s.arrived)
	s.arrived = make(chan struct{})
	return request
}
