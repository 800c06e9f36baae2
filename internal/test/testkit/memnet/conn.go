package memnet

import (
	"bytes"
	"net"
	"sync"
	"time"
)

// maxBufferedWrites is how many writes may be unread before the next one blocks.
const maxBufferedWrites = 256

// A conn is one end of an in-memory connection. Like TCP and unlike net.Pipe, it buffers writes. Writes have
// no deadline.
type conn struct {
	net.Conn // Reads use this pipe.
	unsent   chan []byte
	closed   chan struct{}
	close    func()
}

func newConnPair(shutdown <-chan struct{}) (a, b net.Conn) {
	readA, writeB := net.Pipe()
	readB, writeA := net.Pipe()
	return newConn(readA, writeA, shutdown), newConn(readB, writeB, shutdown)
}

func newConn(in, out net.Conn, shutdown <-chan struct{}) *conn {
	c := &conn{Conn: in, unsent: make(chan []byte, maxBufferedWrites), closed: make(chan struct{})}
	c.close = sync.OnceFunc(func() { close(c.closed) })
	go c.deliver(out, shutdown)
	return c
}

// deliver delivers the buffered writes, even after Close. It discards data that the peer does not read.
func (c *conn) deliver(out net.Conn, shutdown <-chan struct{}) {
	defer func() { _ = out.Close() }()
	for {
		select {
		case data := <-c.unsent:
			_, _ = out.Write(data)
		case <-c.closed:
			for len(c.unsent) > 0 {
				_, _ = out.Write(<-c.unsent)
			}
			return
		case <-shutdown:
			return
		}
	}
}

func (c *conn) Write(data []byte) (int, error) {
	select {
	case <-c.closed:
		return 0, net.ErrClosed
	default:
	}
	select {
	case c.unsent <- bytes.Clone(data):
		return len(data), nil
	case <-c.closed:
		return 0, net.ErrClosed
	}
}

func (c *conn) Close() error {
	c.close()
	return c.Conn.Close()
}

func (*conn) SetWriteDeadline(time.Time) error { return nil }
