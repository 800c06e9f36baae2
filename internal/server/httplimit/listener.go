package httplimit

import (
	"errors"
	"net"
	"os"
	"time"
)

const (
	// writeTimeout is how long a client may read nothing of a response.
	writeTimeout = time.Minute
	// progressInterval is how often a blocked write checks whether the client has read anything.
	progressInterval = 5 * time.Second
)

// Listener returns a listener whose connections fail a write when the client has stopped reading.
func Listener(inner net.Listener) net.Listener { return listener{inner} }

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return timedConn{conn}, nil
}

type timedConn struct{ net.Conn }

func (c timedConn) Write(data []byte) (written int, err error) {
	lastProgress := time.Now()
	for {
		_ = c.SetWriteDeadline(time.Now().Add(progressInterval)) // Write reports a closed connection.
		n, err := c.Conn.Write(data[written:])
		written += n
		if n > 0 {
			lastProgress = time.Now()
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || time.Since(lastProgress) >= writeTimeout {
			return written, err
		}
	}
}

// CloseWrite is used by net/http, so that a client that is still sending can read its refusal.
func (c timedConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
