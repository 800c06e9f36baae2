package cluster

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"maps"
	"net/http"
)

const (
	// maxCallback is the largest request body that any channel accepts, in bytes.
	maxCallback = 2 << 20
	// maxForwarding limits concurrent forwarding through the database, because anyone can send callbacks.
	maxForwarding = 128
)

// A callback is a platform's HTTP request, in the form that is forwarded to the node that holds the bot.
type callback struct {
	Method string      `json:"method"`
	URL    string      `json:"url"`
	Header http.Header `json:"header"`
	Body   []byte      `json:"body"`
}

// A response is an http.ResponseWriter that records the response to a forwarded callback.
type response struct {
	Status int         `json:"status"`
	Fields http.Header `json:"header"`
	Body   []byte      `json:"body"`
}

func (r *response) Header() http.Header    { return r.Fields }
func (r *response) WriteHeader(status int) { r.Status = cmp.Or(r.Status, status) }

func (r *response) Write(p []byte) (int, error) {
	r.Body = append(r.Body, p...)
	return len(p), nil
}

// Callback returns the handler for a bot's HTTP callbacks. That is local if this node holds the bot, and
// otherwise a handler that forwards the request.
func (b *Bots) Callback(account string, local http.Handler) http.Handler {
	assignment := assignmentKey(botRole, account)
	if b.node.assignments.find(assignment) != nil {
		return local
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCallback))
		if err != nil {
			http.Error(w, "the body is over the limit, or was cut off", http.StatusRequestEntityTooLarge)
			return
		}
		select {
		case b.forwarding <- struct{}{}:
			defer func() { <-b.forwarding }()
		default:
			w.Header().Set("Retry-After", "1")
			http.Error(w, "too many callbacks are on their way to another node; try again", http.StatusServiceUnavailable)
			return
		}
		answer, err := callHolder[response](r.Context(), b.node, assignment, callback{r.Method, r.URL.RequestURI(), r.Header, body}, nil)
		if err != nil {
			http.Error(w, "the node that has this channel did not answer; try again", http.StatusServiceUnavailable)
			return
		}
		maps.Copy(w.Header(), answer.Fields)
		w.WriteHeader(cmp.Or(answer.Status, http.StatusOK))
		_, _ = w.Write(answer.Body) // an error means that the platform has disconnected
	})
}

func (w *botWorker) handleCall(request json.RawMessage) (any, error) {
	var c callback
	if err := json.Unmarshal(request, &c); err != nil {
		return nil, err
	}
	bot, configured := w.find(w.account)
	if !configured {
		return nil, errNotHeld
	}
	handler, ok := bot.Link.Channel.(http.Handler)
	if !ok {
		handler = http.NotFoundHandler()
	}
	r, err := http.NewRequestWithContext(w.node.ctx, c.Method, c.URL, bytes.NewReader(c.Body))
	if err != nil {
		return nil, err
	}
	recorded := &response{Fields: http.Header{}}
	r.Header = c.Header
	handler.ServeHTTP(recorded, r)
	return recorded, nil
}
