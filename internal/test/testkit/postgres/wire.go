package postgres

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
)

// A Wire is the network between one client and a Server, and can fail.
type Wire struct {
	// URL leads to the database through the wire.
	URL string

	// silence is locked while nothing passes.
	silence sync.RWMutex
	cut     atomic.Pointer[cut]
}

type cut struct {
	at      []byte
	arrives bool
}

// Wire returns a way to one of the server's databases.
func (s *Server) Wire(url string) *Wire {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.check(err)
	s.t.Cleanup(func() { listener.Close() })
	w := &Wire{URL: strings.Replace(url, s.Address, listener.Addr().String(), 1)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go w.carry(client, s.Address)
		}
	}()
	return w
}

// Silence has nothing pass, and no connection end, until restore is called.
func (w *Wire) Silence() (restore func()) {
	w.silence.Lock()
	return sync.OnceFunc(w.silence.Unlock)
}

// CutAt ends the next connection on which the client sends text. That arrives or not, and is not answered.
func (w *Wire) CutAt(text string, arrives bool) { w.cut.Store(&cut{[]byte(text), arrives}) }

// HasCut reports whether the last CutAt has happened.
func (w *Wire) HasCut() bool { return w.cut.Load() == nil }

func (w *Wire) carry(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer client.Close()
		defer server.Close()
		w.pass(client, server, func([]byte) bool { return true })
	}()
	w.pass(server, client, func(sent []byte) bool {
		c := w.cut.Load()
		if c == nil || !bytes.Contains(sent, c.at) || !w.cut.CompareAndSwap(c, nil) {
			return true
		}
		if client.Close(); c.arrives {
			_, _ = server.Write(sent)
		}
		return false
	})
	_ = server.(*net.TCPConn).CloseWrite()
}

func (w *Wire) pass(to io.Writer, from io.Reader, lets func([]byte) bool) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		w.silence.RLock()
		w.silence.RUnlock() //nolint:staticcheck // it only waits for a silence to end
		if err != nil || !lets(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
