// Package memnet serves HTTP over in-memory connections, so that clients and servers, WebSockets
// included, can run inside a testing/synctest bubble.
package memnet

import (
	"context"
	"net"
	"net/http"
	"sync"
	"testing"
)

// Serve runs handler until the test ends, and returns a client that reaches it at every http:// and
// ws:// address. Call it inside the bubble that will use the client.
func Serve(t testing.TB, handler http.Handler) *http.Client {
	l := &listener{accepted: make(chan net.Conn), closed: make(chan struct{})}
	server := &http.Server{Handler: handler}
	go func() { _ = server.Serve(l) }()
	t.Cleanup(func() {
		_ = l.Close()
		_ = server.Close()
	})
	return &http.Client{Transport: &http.Transport{DialContext: l.dial}}
}

type listener struct {
	accepted chan net.Conn
	closed   chan struct{}

	mu    sync.Mutex
	conns []net.Conn // http.Server does not close hijacked connections, so Close does.
}

func (l *listener) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	client, server := newConnPair(l.closed)
	l.mu.Lock()
	l.conns = append(l.conns, client, server)
	l.mu.Unlock()
	err := net.ErrClosed
	select {
	case l.accepted <- server:
		return client, nil
	case <-l.closed:
	case <-ctx.Done():
		err = ctx.Err()
	}
	_, _ = client.Close(), server.Close()
	return nil, err
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case conn := <-l.accepted:
		return conn, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.closed:
	default:
		close(l.closed)
	}
	for _, conn := range l.conns {
		_ = conn.Close()
	}
	l.conns = nil
	return nil
}

func (*listener) Addr() net.Addr { return &net.UnixAddr{Net: "memnet", Name: "memnet"} }
