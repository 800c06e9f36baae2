package browser

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/config"
	"errand/internal/host/httpproxy"
)

// ErrBlocked matches every error about a request that is not allowed.
var ErrBlocked = errors.New("blocked")

// attemptTimeout limits the connection attempt to one address if the host has more addresses to try.
const attemptTimeout = 4 * time.Second

// rules say which connections may be made.
type rules struct {
	allow   []config.AllowedAddress
	ownPort int
}

func (r *rules) isListed(host string, port uint16) bool {
	return slices.Contains(r.allow, config.AllowedAddress{Host: host, Port: port})
}

// blockReason returns why a connection is not allowed, or "". machine lists this machine's addresses.
func (r *rules) blockReason(to netip.AddrPort, machine []netip.Addr) string {
	address, port := to.Addr().Unmap(), to.Port()
	kind := classify(address)
	if kind == "" && slices.Contains(machine, address.WithZone("")) {
		kind = "an address of this machine"
	}
	switch {
	case r.isListed(address.String(), port):
		return ""
	// Errand's port is blocked on public addresses too, because a router may forward it to this machine.
	// Ports 80 and 443 are exceptions, because blocking them would block the whole web.
	case int(port) == r.ownPort && (kind != "" || port != 80 && port != 443):
		return "on Errand's own port"
	case slices.ContainsFunc(r.allow, func(a config.AllowedAddress) bool { return a.Range.Contains(address) }):
		return ""
	}
	return kind
}

// A guard makes all connections for Fetch and for Chromium. It resolves the name once for each connection,
// and connects to the same address that it has checked. It does not reuse connections.
type guard struct {
	rules  atomic.Pointer[rules]
	lookup func(ctx context.Context, network, host string) ([]netip.Addr, error)
	// upstream returns the proxy that the environment sets for a request, or nil.
	upstream                          func(*http.Request) (*url.URL, error)
	dialTransport, httpProxyTransport *http.Transport
}

func newGuard() *guard {
	g := &guard{lookup: net.DefaultResolver.LookupNetIP, upstream: httpproxy.FromEnvironment}
	g.rules.Store(&rules{})
	g.dialTransport = &http.Transport{DisableKeepAlives: true, ForceAttemptHTTP2: true, MaxResponseHeaderBytes: 1 << 20, TLSHandshakeTimeout: callTimeout}
	g.httpProxyTransport = &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: 1 << 20, TLSHandshakeTimeout: callTimeout}
	g.dialTransport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return g.dial(ctx, address, ctx.Value(upstreamKey{}).(*url.URL))
	}
	g.httpProxyTransport.Proxy = func(r *http.Request) (*url.URL, error) {
		_, err := g.allowedAddresses(r.Context(), httpproxy.HostPort(r.URL), true)
		return r.Context().Value(upstreamKey{}).(*url.URL), err
	}
	return g
}

// upstreamKey is the context key that passes a request's upstream proxy, which may be nil, to the transport.
type upstreamKey struct{}

// RoundTrip implements http.RoundTripper.
func (g *guard) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := checkScheme(r.URL.Scheme); err != nil {
		return nil, err
	}
	upstream, err := g.upstream(r)
	if err != nil {
		return nil, httpproxy.ErrBadUpstream
	}
	r = r.WithContext(context.WithValue(r.Context(), upstreamKey{}, upstream))
	if upstream != nil && r.URL.Scheme == "http" {
		return g.httpProxyTransport.RoundTrip(r) // Many proxies refuse a tunnel to port 80.
	}
	return g.dialTransport.RoundTrip(r)
}

// tunnel connects to HOST:PORT, through the upstream proxy for https if there is one.
func (g *guard) tunnel(ctx context.Context, address string) (net.Conn, error) {
	upstream, err := g.upstream(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	if err != nil {
		return nil, httpproxy.ErrBadUpstream
	}
	return g.dial(ctx, address, upstream)
}

func (g *guard) dial(ctx context.Context, address string, upstream *url.URL) (conn net.Conn, err error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	allowed, err := g.allowedAddresses(ctx, address, upstream != nil)
	if err != nil {
		return nil, err
	}
	if upstream != nil {
		return httpproxy.DialUpstream(ctx, upstream, address)
	}
	// IPv4 is tried first. A missing IPv4 route fails at once, but a broken IPv6 route often hangs.
	slices.SortStableFunc(allowed, func(a, b netip.AddrPort) int { return a.Addr().BitLen() - b.Addr().BitLen() })
	var first error
	for i, to := range allowed {
		var dialer net.Dialer
		if i < len(allowed)-1 {
			dialer.Timeout = attemptTimeout
		}
		if conn, err = dialer.DialContext(ctx, "tcp", to.String()); err == nil {
			return conn, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// allowedAddresses resolves HOST:PORT and returns the allowed addresses. An upstream proxy chooses the
// address itself, so then all addresses must be allowed, and a name in browser.allow is not resolved.
func (g *guard) allowedAddresses(ctx context.Context, address string, proxied bool) (allowed []netip.AddrPort, _ error) {
	rawHost, rawPort, _ := net.SplitHostPort(address)
	port, err := strconv.ParseUint(rawPort, 10, 16)
	if err != nil || rawHost == "" {
		return nil, fmt.Errorf("%.100q is not a host with a port up to 65535", address)
	}
	rules, host := g.rules.Load(), strings.TrimSuffix(strings.ToLower(rawHost), ".")
	listed := rules.isListed(host, uint16(port))
	if listed && proxied {
		return nil, nil
	}
	found, err := g.resolve(ctx, host)
	switch {
	case err != nil && proxied && ctx.Err() == nil:
		return nil, fmt.Errorf("%w: %s has no address here that could be checked; to leave that to the proxy, add %s to browser.allow", ErrBlocked, rawHost, address)
	case err != nil:
		return nil, err
	}
	var blockErr error
	machine := machineAddresses()
	for _, ip := range found {
		to := netip.AddrPortFrom(ip.Unmap(), uint16(port))
		switch reason := rules.blockReason(to, machine); {
		case reason == "" || listed:
			allowed = append(allowed, to)
		case to.Addr().String() == rawHost:
			blockErr = fmt.Errorf("%w: %s is %s, and browser.allow does not list it", ErrBlocked, address, reason)
		case blockErr == nil:
			blockErr = fmt.Errorf("%w: %s is %s, %s, and browser.allow does not list it", ErrBlocked, address, to.Addr(), reason)
		}
	}
	if len(allowed) == 0 || proxied && blockErr != nil {
		return nil, cmp.Or(blockErr, fmt.Errorf("%s has no address", rawHost))
	}
	return allowed, nil
}

func (g *guard) resolve(ctx context.Context, host string) ([]netip.Addr, error) {
	if address, ok := parseIP(host); ok {
		return []netip.Addr{address}, nil
	}
	if host == "localhost" || strings.HasSuffix(host, ".localhost") {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	return g.lookup(ctx, "ip", host)
}
