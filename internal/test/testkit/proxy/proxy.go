// Package proxy is an HTTPS proxy for tests. It accepts CONNECT on loopback, and reaches only the TLS servers
// that the test has registered. These servers have made-up host names, because Go never uses a proxy for a
// loopback address.
package proxy

import (
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"testing"
)

// A Proxy is an HTTPS proxy that runs until its test ends.
type Proxy struct {
	// URL is the value for HTTPS_PROXY, and CAFile for SSL_CERT_FILE.
	URL, CAFile string

	t  testing.TB
	ca *authority

	mu      sync.Mutex
	routes  map[string]string // This maps a made-up host and port to a loopback address.
	tunnels []string
}

// Start starts a Proxy with a new certificate authority.
func Start(t testing.TB) *Proxy {
	t.Helper()
	p := &Proxy{t: t, ca: newAuthority(t), routes: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(p.tunnel))
	t.Cleanup(server.Close)
	p.URL, p.CAFile = server.URL, p.ca.file
	return p
}

// Serve makes handler the server behind https://name and wss://name, for a name such as chat.test.
// It speaks HTTP/2 and HTTP/1.1.
func (p *Proxy) Serve(name string, handler http.Handler) {
	p.t.Helper()
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.TLS = &tls.Config{Certificates: []tls.Certificate{p.ca.issue(p.t, name)}, NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	p.t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	p.mu.Lock()
	defer p.mu.Unlock()
	p.routes[name+":443"] = server.Listener.Addr().String()
}

// Env returns the environment variables that make a child process use the proxy.
func (p *Proxy) Env() []string {
	return []string{"HTTPS_PROXY=" + p.URL, "NO_PROXY=", "no_proxy=", "SSL_CERT_FILE=" + p.CAFile}
}

// Client returns a client that uses the proxy, and trusts only the proxy's certificate authority.
func (p *Proxy) Client() *http.Client {
	transport := &http.Transport{
		Proxy:             func(*http.Request) (*url.URL, error) { return url.Parse(p.URL) },
		TLSClientConfig:   &tls.Config{RootCAs: p.ca.pool},
		ForceAttemptHTTP2: true,
	}
	p.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport}
}

// Tunnels lists the host and port of each tunnel that was opened, in order.
func (p *Proxy) Tunnels() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.tunnels)
}

func (p *Proxy) tunnel(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	address := p.routes[r.Host]
	p.mu.Unlock()
	if r.Method != http.MethodConnect || address == "" {
		http.Error(w, "only CONNECT to a registered name is allowed", http.StatusForbidden)
		return
	}
	server, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer func() { _ = server.Close() }()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	defer func() { _ = client.Close() }()

	p.mu.Lock()
	p.tunnels = append(p.tunnels, r.Host)
	p.mu.Unlock()
	_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, buffered.Reader)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}
