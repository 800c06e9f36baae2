package browser

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
)

// maxProxyResults is how many hosts a localProxy remembers.
const maxOutcomes = 1024

// A localProxy is an HTTP proxy on loopback that connects through the guard. It is one Chromium's only access
// to the network.
type gate struct {
	address  string
	guard    *guard
	evidence *evidence
	server   *http.Server
	forward  *httputil.ReverseProxy
	cancel   context.CancelFunc

	mu sync.Mutex
	// results holds the error of the last connection to each HOST:PORT, because a proxy cannot pass that
	// error to Chromium.
	outcomes map[string]error
}

func openGate(guard *guard, evidence *evidence, log *slog.Logger) (*gate, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback for Chromium: %w", err)
	}
	life, cancel := context.WithCancel(context.Background())
	complaints := slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	g := &gate{address: listener.Addr().String(), guard: guard, evidence: evidence, cancel: cancel, outcomes: map[string]error{}}
	g.server = &http.Server{Handler: g, ErrorLog: complaints, ReadHeaderTimeout: callPatience, BaseContext: func(net.Listener) context.Context { return life }}
	g.forward = &httputil.ReverseProxy{
		Transport: guard, FlushInterval: -1, ErrorLog: complaints,
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery }, // ReverseProxy would drop parameters that it cannot parse.
		ModifyResponse: func(r *http.Response) error {
			g.record(hostPort(r.Request.URL), nil)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, err error) {
			g.record(hostPort(r.URL), err)
			panic(http.ErrAbortHandler) // Chromium would show any response as the site's own.
		},
	}
	go func() { _ = g.server.Serve(listener) }()
	return g, nil
}

func (g *gate) close() {
	g.cancel()
	_ = g.server.Close()
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		g.forward.ServeHTTP(w, r)
		return
	}
	site, err := g.guard.tunnel(r.Context(), r.Host)
	if g.record(r.Host, err); err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	defer site.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	hangUp := func() { _, _ = client.Close(), site.Close() }
	defer hangUp()
	defer context.AfterFunc(r.Context(), hangUp)()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		defer hangUp()
		_, _ = io.Copy(site, buffered.Reader)
	}()
	_, _ = io.Copy(client, site)
}

// record stores the result of a connection, and logs it unless it repeats the previous result for that
// address.
func (g *gate) record(address string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	g.mu.Lock()
	last, known := g.outcomes[address]
	if len(g.outcomes) >= maxOutcomes {
		clear(g.outcomes)
	}
	g.outcomes[address] = err
	g.mu.Unlock()
	switch {
	case known && fmt.Sprint(last) == fmt.Sprint(err):
	case err == nil:
		g.evidence.add(connections, "connected to %s", address)
	case errors.Is(err, ErrBlocked):
		g.evidence.add(refusals, "%v", err)
	default:
		g.evidence.add(connections, "cannot reach %s: %v", address, err)
	}
}

// lastError returns the error of the last connection to HOST:PORT, or nil.
func (g *gate) failure(address string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.outcomes[address]
}
