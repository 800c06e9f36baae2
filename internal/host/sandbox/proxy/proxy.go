// Package proxy is a confined child's only way out of its private network. It runs in the child's keeper, so
// that the child's connections outlast a restart of Errand.
package proxy

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"errand/internal/host/httpproxy"
)

// maxConnections is how many connections a child may have open to one port. Further ones wait.
const maxConnections = 256

// A Config says what a child may reach.
type Config struct {
	// Allowed holds hosts, each with a port or without.
	Allowed []string
	// Forwards holds an address for each listener but the first, which is the proxy's own.
	Forwards []string
	// Setting is the key in errand.yaml that allows more.
	Setting string
}

// Serve is a keeper.ProxyFunc for a Config. It serves until the process exits.
func Serve(config json.RawMessage, files []*os.File, notify func(text string)) error {
	var c Config
	if err := json.Unmarshal(config, &c); err != nil {
		return err
	}
	for i, file := range files {
		listener, err := net.FileListener(file)
		if err != nil {
			return err
		}
		listener = netutil.LimitListener(listener, maxConnections)
		if i == 0 {
			go c.serveProxy(listener, notify)
		} else {
			go forward(listener, c.Forwards[i-1])
		}
	}
	return nil
}

func (c Config) serveProxy(listener net.Listener, notify func(text string)) {
	discard := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{
		Transport:     &http.Transport{Proxy: httpproxy.FromEnvironment, DisableCompression: true, IdleConnTimeout: time.Minute},
		FlushInterval: -1, ErrorLog: discard,
		// Without this, ReverseProxy drops the query parameters that it cannot parse.
		Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.RawQuery = r.In.URL.RawQuery },
	}
	server := &http.Server{ErrorLog: discard, ReadHeaderTimeout: time.Minute}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch address := httpproxy.HostPort(r.URL); {
		case !c.allows(address):
			note := fmt.Sprintf("the sandbox refused a connection to %.300q; to allow it, add it to network under %s", address, c.Setting)
			notify(note)
			http.Error(w, note, http.StatusForbidden)
		case r.Method != http.MethodConnect:
			plain.ServeHTTP(w, r)
		default:
			remote, err := dial(r.Context(), address)
			if err != nil {
				http.Error(w, err.Error(), http.StatusBadGateway)
				return
			}
			httpproxy.Tunnel(w, r, remote)
		}
	})
	_ = server.Serve(listener) // if it fails, the child's connections fail
}

// forward joins each connection on a listener to an address.
func forward(listener net.Listener, address string) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if remote, err := net.Dial("tcp", address); err == nil {
				httpproxy.Join(context.Background(), client, client, remote)
			}
		}()
	}
}

// allows matches HOST:PORT against the list. "*.example.com" does not match example.com itself.
func (c Config) allows(address string) bool {
	host, port, _ := net.SplitHostPort(strings.ToLower(address))
	host = strings.TrimSuffix(host, ".")
	return host != "" && slices.ContainsFunc(c.Allowed, func(entry string) bool {
		u := url.URL{Host: entry}
		suffix, isWildcard := strings.CutPrefix(u.Hostname(), "*")
		return (u.Port() == "" || u.Port() == port) && (host == u.Hostname() || isWildcard && strings.HasSuffix(host, suffix))
	})
}

// dial connects through Errand's own proxy, if it has one.
func dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	upstream, err := httpproxy.FromEnvironment(&http.Request{URL: &url.URL{Scheme: "https", Host: address}})
	switch {
	case err != nil:
		return nil, httpproxy.ErrBadUpstream
	case upstream != nil:
		return httpproxy.DialUpstream(ctx, upstream, address)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}
