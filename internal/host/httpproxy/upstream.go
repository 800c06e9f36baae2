package httpproxy

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"

	"golang.org/x/net/proxy"
)

// ErrBadUpstream omits the proxy's URL, which may contain a password.
var ErrBadUpstream = errors.New("HTTPS_PROXY, HTTP_PROXY and ALL_PROXY must be http, https or socks5 URLs")

// DialUpstream connects to HOST:PORT through the environment's proxy.
func DialUpstream(ctx context.Context, upstream *url.URL, address string) (conn net.Conn, err error) {
	switch upstream.Scheme {
	case "http":
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", HostPort(upstream))
	case "https":
		conn, err = new(tls.Dialer).DialContext(ctx, "tcp", HostPort(upstream))
	default:
		socks, err := proxy.FromURL(upstream, proxy.Direct)
		if err != nil {
			return nil, ErrBadUpstream
		}
		return socks.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	}
	if err != nil {
		return nil, fmt.Errorf("reach the proxy: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	err = sendConnect(conn, upstream.User, address)
	if !stop() || err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("ask the proxy for %s: %w", address, cmp.Or(ctx.Err(), err))
	}
	return conn, nil
}

func sendConnect(conn net.Conn, user *url.Userinfo, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(conn); err != nil {
		return err
	}
	// The buffer cannot consume tunnel data, because the client sends first in TLS and in WebSocket.
	response, err := http.ReadResponse(bufio.NewReader(io.LimitReader(conn, 64<<10)), request) //nolint:bodyclose // the body is the tunnel
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("it answered HTTP %d", response.StatusCode)
	}
	return nil
}
