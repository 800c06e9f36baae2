// Package httpproxy has the parts of an HTTP proxy that the browser and the sandbox share.
package httpproxy

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"
)

// Tunnel answers a CONNECT request, and joins its connection to remote. It closes remote.
func Tunnel(w http.ResponseWriter, r *http.Request, remote net.Conn) {
	defer remote.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	Join(r.Context(), client, buffered.Reader, remote)
}

// Join copies in both directions until the remote side has finished or ctx is done, and then closes both
// connections. It reads the client's data from fromClient.
func Join(ctx context.Context, client net.Conn, fromClient io.Reader, remote net.Conn) {
	closeBoth := func() { _, _ = client.Close(), remote.Close() }
	defer closeBoth()
	defer context.AfterFunc(ctx, closeBoth)()
	go func() {
		_, err := io.Copy(remote, fromClient)
		// A client that has only stopped writing still expects the answer.
		if half, ok := remote.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			closeBoth()
		}
	}()
	_, _ = io.Copy(client, remote)
}

// HostPort returns the HOST:PORT of a URL, with the default port of its scheme if it has none.
func HostPort(u *url.URL) string {
	if u.Scheme == "http" {
		return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "80"))
	}
	return net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "443"))
}
