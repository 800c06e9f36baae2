package postgres

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

// A Proxy is a TCP proxy in front of a Server. Tests use it to simulate network failures.
type Proxy struct {
	// URL is the database's URL through the proxy.
	URL string

	// paused is locked while the proxy forwards nothing.
	paused sync.RWMutex
	cut    atomic.Pointer[cutRule]
}

type cutRule struct {
	text    []byte
	arrives bool
}

// StartProxy starts a proxy for the database at url.
func (s *Server) StartProxy(url string) *Proxy {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.t.Cleanup(func() { listener.Close() })
	w := &Proxy{URL: strings.Replace(url, s.Address, listener.Addr().String(), 1)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.serve(client, s.Address)
		}
	}()
	return w
}

// Pause stops forwarding until restore is called. Meanwhile, neither side sees that the other has closed
// its connection.
func (w *Proxy) Pause() (restore func()) {
	w.paused.Lock()
	return sync.OnceFunc(w.paused.Unlock)
}

// CutAt closes the next connection on which the client sends text, before the client gets a response. If
// arrives is set, the server still receives the text.
func (w *Proxy) CutAt(text string, arrives bool) { w.cut.Store(&cutRule{[]byte(text), arrives}) }

// HasCut reports whether the last call of CutAt has closed a connection.
func (w *Proxy) HasCut() bool { return w.cut.Load() == nil }

func (w *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer client.Close()
		defer server.Close()
		w.forward(client, server, func([]byte) bool { return true })
	}()
	w.forward(server, client, func(sent []byte) bool {
		c := w.cut.Load()
		if c == nil || !bytes.Contains(sent, c.text) || !w.cut.CompareAndSwap(c, nil) {
			return true
		}
		if client.Close(); c.arrives {
			_, _ = server.Write(sent)
		}
		return false
	})
	_ = server.(*net.TCPConn).CloseWrite()
}

func (w *Proxy) forward(to io.Writer, from io.Reader, allow func([]byte) bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		w.paused.RLock()
		w.paused.RUnlock() //nolint:staticcheck // it only waits for a silence to end
		if err != nil || !allow(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
