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
	p := &Proxy{URL: strings.Replace(url, s.Address, listener.Addr().String(), 1)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, s.Address)
		}
	}()
	return p
}

// Pause stops forwarding until restore is called. Meanwhile, neither side sees that the other has closed
// its connection.
func (p *Proxy) Pause() (restore func()) {
	p.paused.Lock()
	return sync.OnceFunc(p.paused.Unlock)
}

// CutAt closes the next connection on which the client sends text, before the client gets a response. If
// arrives is set, the server still receives the text.
func (p *Proxy) CutAt(text string, arrives bool) { p.cut.Store(&cutRule{[]byte(text), arrives}) }

// HasCut reports whether the last call of CutAt has closed a connection.
func (p *Proxy) HasCut() bool { return p.cut.Load() == nil }

func (p *Proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer client.Close()
		defer server.Close()
		p.forward(client, server, func([]byte) bool { return true })
	}()
	p.forward(server, client, func(sent []byte) bool {
		c := p.cut.Load()
		if c == nil || !bytes.Contains(sent, c.text) || !p.cut.CompareAndSwap(c, nil) {
			return true
		}
		client.Close()
		if c.arrives {
			_, _ = server.Write(sent)
		}
		return false
	})
	_ = server.(*net.TCPConn).CloseWrite()
}

func (p *Proxy) forward(to io.Writer, from io.Reader, allow func([]byte) bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		p.paused.RLock()
		p.paused.RUnlock() //nolint:staticcheck // The lock is taken only to wait until a pause ends.
		if err != nil || !allow(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
