package openai

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/agent"
)

// A Client sends requests to one server. It is safe for concurrent use.
type Client struct {
	baseURL     string
	key         string
	idleTimeout time.Duration
	httpClient  http.Client
	header      http.Header
	// noStreamOptions is set after the server has refused stream_options, which requests token counts.
	noStreamOptions *atomic.Bool
	// noPhase is set while the server's messages have no phase, or it refuses one.
	noPhase *atomic.Bool
}

// NewClient returns a client for the API at base. A request fails if the server is silent for the idle time.
func NewClient(base, key string, idle time.Duration, client *http.Client) *Client {
	c := &Client{baseURL: base, key: key, idleTimeout: idle, httpClient: *client, header: http.Header{}, noStreamOptions: new(atomic.Bool), noPhase: new(atomic.Bool)}
	// Following a redirect would turn the POST into a GET, or send the prompt to another server.
	c.httpClient.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	c.header.Set("Accept", "text/event-stream, application/json")
	c.header.Set("Accept-Encoding", "identity") // A proxy that compresses would buffer the stream.
	c.header.Set("User-Agent", "errand")
	if key != "" {
		c.header.Set("Authorization", "Bearer "+key)
	}
	return c
}

// WithHeader returns a copy of the client that sends one more header, unless its value is empty.
func (c *Client) WithHeader(name, value string) *Client {
	if value == "" {
		return c
	}
	with := *c
	with.header = c.header.Clone()
	with.header.Set(name, value)
	return &with
}

// A call is one HTTP request to a route under the base URL.
type call struct {
	route string
	// body is sent as JSON in a POST. If it is nil, the call is a GET.
	body any
	// If host is set, the call is retried while the server is busy, and host gets a note for each retry.
	host agent.Host
	// If sendCtx is set, it replaces the caller's context while a request is in progress.
	sendCtx context.Context
	// repeatable allows a retry even if the server may have acted on the call.
	repeatable bool
}

// open sends a call and returns the response, which the caller must close.
func (c *Client) open(ctx context.Context, spec call) (*response, error) {
	target, err := url.Parse(c.baseURL)
	if err != nil {
		return nil, c.unreachableError(err)
	}
	// Users often configure the full URL of a route instead of the base URL.
	target.Path = strings.TrimSuffix(strings.TrimSuffix(target.Path, chatRoute), responsesRoute)
	target = target.JoinPath(spec.route)
	var body []byte
	if spec.body != nil {
		if body, err = json.Marshal(spec.body); err != nil {
			return nil, fmt.Errorf("encode the request: %w", err)
		}
	}
	for retries := 0; ; retries++ {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		r, err := c.send(cmp.Or(spec.sendCtx, ctx), target, body)
		if err != nil {
			return nil, err
		}
		if r.status == http.StatusOK || r.status == http.StatusAccepted {
			return r, nil
		}
		refused := c.newStatusError(r, target)
		r.close()
		wait, limit := retryDelay(r, retries, spec.repeatable)
		switch {
		case limit == 0 || spec.host == nil || isOverflow(refused):
			return nil, refused
		case retries >= limit:
			return nil, fmt.Errorf("%w (asked %d times)", refused, retries+1)
		case wait > maxRetryWait:
			return nil, fmt.Errorf("%w (it asks for a wait of %v)", refused, wait)
		}
		spec.host.Observe(agent.Note(fmt.Sprintf("the server answered HTTP %d; asking again in %v", r.status, wait)))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
		}
	}
}

func (c *Client) send(ctx context.Context, target *url.URL, body []byte) (*response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	})
	method, header := http.MethodGet, c.header.Clone()
	if body != nil {
		method = http.MethodPost
		header.Set("Content-Type", "application/json")
	}
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return nil, c.unreachableError(err)
	}
	request.Header = header
	r, err := roundTrip(&c.httpClient, request, c.idleTimeout)
	switch {
	case err == nil:
		return r, nil
	case connected.Load():
		return nil, c.cutOffError(err)
	default:
		return nil, c.unreachableError(err)
	}
}

// postGracePeriod is how long a Post that was already sent may continue after its context ends.
const postGracePeriod = 2 * time.Second

// Get requests a route under the base URL, and decodes the JSON response into reply.
func (c *Client) Get(ctx context.Context, route string, reply any) error {
	return c.fetchJSON(ctx, call{route: route}, reply)
}

// Post sends JSON to a route under the base URL, and decodes the JSON response into reply. If host is not
// nil, Post retries while the server is busy. If ctx ends after the request was sent, Post still waits
// briefly for the response, so that the caller learns what the request started.
func (c *Client) Post(ctx context.Context, route string, body, reply any, host agent.Host) error {
	sendCtx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(postGracePeriod, cancel) })()
	return c.fetchJSON(ctx, call{route: route, body: body, host: host, sendCtx: sendCtx}, reply)
}

func (c *Client) fetchJSON(ctx context.Context, spec call, reply any) error {
	r, err := c.open(ctx, spec)
	if err != nil {
		return err
	}
	defer r.close()
	document, err := readDocument(r)
	if err != nil {
		return c.cutOffError(err)
	}
	if json.Unmarshal(document, reply) != nil {
		return fmt.Errorf("read %s: the server sent something else: %s; check this agent's url", spec.route, c.quote(string(document)))
	}
	return nil
}

// Stream reads server-sent events from a route under the base URL, and calls handle with the data of each
// event until handle returns true. It returns an error if the stream ends before that.
func (c *Client) Stream(ctx context.Context, route string, handle func(data []byte) (done bool)) error {
	r, err := c.open(ctx, call{route: route})
	if err != nil {
		return err
	}
	defer r.close()
	for events := (eventReader{source: bufio.NewReader(r)}); ; {
		event, err := events.next()
		if err != nil {
			return c.cutOffError(err)
		}
		if handle(event.data) {
			r.drain()
			return nil
		}
	}
}

// Models returns the names of the models that the server lists.
func (c *Client) Models(ctx context.Context) (names []string, err error) {
	var list struct{ Data []struct{ ID string } }
	err = c.Get(ctx, "/models", &list)
	for _, model := range list.Data {
		names = append(names, c.quote(model.ID))
	}
	return names, err
}
