package sandbox

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"errand/internal/config"
	"errand/internal/host/httpproxy"
)

// proxyPort is the proxy's usual port in a private network. It is outside the range of ports that the
// system hands out, and development servers do not use it.
const proxyPort = 19128

func (p *Policy) hasPrivateNetwork() bool {
	return len(p.settings.Network) > 0 && p.settings.Network[0] != config.NetworkAll
}

// hosts returns the hosts that the settings allow in a private network.
func (p *Policy) hosts() []string {
	if p.settings.Network[0] == config.NetworkNone {
		return nil
	}
	return p.settings.Network
}

// A proxy is a child's only way out of its private network.
type proxy struct {
	policy *Policy
	dir    string
	// allowed holds the hosts of the settings, and the address of Errand's tools.
	allowed []string
	// forwards holds the address on this machine for each loopback port that the child can use directly.
	// Most programs do not send loopback traffic to a proxy.
	forwards map[int]string
	// anyLocalPort means that a loopback host is allowed without a port, which works only through the proxy.
	anyLocalPort bool
}

func newProxy(p *Policy, dir string) *proxy {
	x := &proxy{policy: p, dir: dir, allowed: slices.Clone(p.hosts()), forwards: map[int]string{}}
	if tools, err := url.Parse(p.state.ToolsURL); err == nil && tools.Host != "" && strings.HasPrefix(p.owner, "agent-") {
		x.allowed = append(x.allowed, httpproxy.HostPort(tools))
	}
	for _, address := range x.allowed {
		u := url.URL{Host: address}
		if ip, err := netip.ParseAddr(u.Hostname()); u.Hostname() != "localhost" && (err != nil || !ip.IsLoopback()) {
			continue
		}
		if port, err := strconv.Atoi(u.Port()); err == nil {
			x.forwards[port] = address
		} else {
			x.anyLocalPort = true
		}
	}
	return x
}

// setEnv points a child's programs to the proxy.
func (x *proxy) setEnv(env environment, port int) {
	direct := "localhost,127.0.0.1,::1"
	if x.anyLocalPort {
		direct = ""
	}
	address := "http://127.0.0.1:" + strconv.Itoa(port)
	for name, value := range map[string]string{"HTTP_PROXY": address, "HTTPS_PROXY": address, "ALL_PROXY": address, "NO_PROXY": direct} {
		env[name], env[strings.ToLower(name)] = value, value
	}
	env["NODE_USE_ENV_PROXY"] = "1"
}

// serve answers proxy requests on a listener until ctx is done.
func (x *proxy) serve(ctx context.Context, listener net.Listener) {
	errorLog := slog.NewLogLogger(x.policy.manager.log.Handler(), slog.LevelDebug)
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, IdleConnTimeout: time.Minute}
	defer transport.CloseIdleConnections()
	forward := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1, ErrorLog: errorLog,
		// Without this, ReverseProxy drops the query parameters that it cannot parse.
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
	}
	server := &http.Server{ErrorLog: errorLog, ReadHeaderTimeout: time.Minute, BaseContext: func(net.Listener) context.Context { return ctx }}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch address := httpproxy.HostPort(r.URL); {
		case !x.allows(address):
			note := fmt.Sprintf("the sandbox refused a connection to %.300q; to allow it, add it to network under %s", address, x.policy.key)
			x.policy.manager.guards.note(x.dir, note)
			http.Error(w, note, http.StatusForbidden)
		case r.Method != http.MethodConnect:
			forward.ServeHTTP(w, r)
		default:
			remote, err := dial(r.Context(), address)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			httpproxy.Tunnel(w, r, remote)
		}
	})
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(netutil.LimitListener(listener, maxConnections)) // it ends when it is closed
}

// maxConnections is how many connections a child may have open to one port. Further ones wait.
const maxConnections = 256

// forward joins each connection on a listener to an address, until ctx is done.
func forward(ctx context.Context, listener net.Listener, address string) {
	listener = netutil.LimitListener(listener, maxConnections)
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if remote, err := new(net.Dialer).DialContext(ctx, "tcp", address); err == nil {
				httpproxy.Join(ctx, client, client, remote)
			}
		}()
	}
}

// allows matches HOST:PORT against the list. "*.example.com" does not match example.com itself.
func (x *proxy) allows(address string) bool {
	host, port, _ := net.SplitHostPort(strings.ToLower(address))
	host = strings.TrimSuffix(host, ".")
	return host != "" && slices.ContainsFunc(x.allowed, func(entry string) bool {
		u := url.URL{Host: entry}
		suffix, isWildcard := strings.CutPrefix(u.Hostname(), "*")
		return (u.Port() == "" || u.Port() == port) && (host == u.Hostname() || isWildcard && strings.HasSuffix(host, suffix))
	})
}

// dial connects through Errand's own proxy, if it has one.
func dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	upstream, err := http.ProxyFromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	switch {
	case err != nil:
		return nil, httpproxy.ErrBadUpstream
	case upstream != nil:
		return httpproxy.DialUpstream(ctx, upstream, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
