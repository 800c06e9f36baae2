package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"

	"errand/internal/host/httpproxy"
)

// maxProxyResults is how many hosts a localProxy remembers.
const maxProxyResults = 1024

// A localProxy is an HTTP proxy on loopback that connects through the guard. It is one Chromium's only access
// to the network.
type localProxy struct {
	address  string
	guard    *guard
	activity *activityLog
	server   *http.Server
	forward  *httputil.ReverseProxy
	cancel   context.CancelFunc

	mu sync.Mutex
	// results holds the error of the last connection to each HOST:PORT, because a proxy cannot pass that
	// error to Chromium.
	results map[string]error
}

func startLocalProxy(guard *guard, activity *activityLog, log *slog.Logger) (*localProxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listen on loopback for Chromium: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	errorLog := slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	p := &localProxy{address: listener.Addr().String(), guard: guard, activity: activity, cancel: cancel, results: map[string]error{}}
	p.server = &http.Server{Handler: p, ErrorLog: errorLog, ReadHeaderTimeout: callTimeout, BaseContext: func(net.Listener) context.Context { return ctx }}
	p.forward = &httputil.ReverseProxy{
		Transport: guard, FlushInterval: -1, ErrorLog: errorLog,
		// Without this, ReverseProxy drops the query parameters that it cannot parse.
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
		ModifyResponse: func(r *http.Response) error {
			p.record(httpproxy.HostPort(r.Request.URL), nil)
			return nil
		},
		ErrorHandler: func(_ http.ResponseWriter, r *http.Request, err error) {
			p.record(httpproxy.HostPort(r.URL), err)
			panic(http.ErrAbortHandler) // Chromium would show any response as the site's own.
		},
	}
	go func() { _ = p.server.Serve(listener) }()
	return p, nil
}

func (p *localProxy) close() {
	p.cancel()
	_ = p.server.Close()
}

func (p *localProxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		p.forward.ServeHTTP(w, r)
		return
	}
	remote, err := p.guard.tunnel(r.Context(), r.Host)
	p.record(r.Host, err)
	if err != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	httpproxy.Tunnel(w, r, remote)
}

// record stores the result of a connection, and logs it unless it repeats the previous result for that
// address.
func (p *localProxy) record(address string, err error) {
	if errors.Is(err, context.Canceled) {
		return
	}
	p.mu.Lock()
	last, known := p.results[address]
	if len(p.results) >= maxProxyResults {
		clear(p.results)
	}
	p.results[address] = err
	p.mu.Unlock()
	switch {
	case known && fmt.Sprint(last) == fmt.Sprint(err):
	case err == nil:
		p.activity.add(logConnections, "connected to %s", address)
	case errors.Is(err, ErrBlocked):
		p.activity.add(logBlocked, "%v", err)
	default:
		p.activity.add(logConnections, "cannot reach %s: %v", address, err)
	}
}

// lastError returns the error of the last connection to HOST:PORT, or nil.
func (p *localProxy) lastError(address string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.results[address]
}
