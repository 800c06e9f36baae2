package oidc

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"time"
)

// The limits of each request to the provider. The time includes redirects and reading the response.
const (
	requestTimeout   = 10 * time.Second
	maxResponseBytes = 1 << 20
	maxRedirects     = 3
)

// limitedClient returns a client that uses the transport of base, within the limits above.
func limitedClient(base *http.Client, issuer string) *http.Client {
	transport := http.DefaultTransport
	if base != nil && base.Transport != nil {
		transport = base.Transport
	}
	return &http.Client{
		Transport: limitedTransport{transport},
		Timeout:   requestTimeout,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			switch {
			case via[0].Method != http.MethodGet:
				return errors.New("a request with the client's secret is not redirected")
			case !isProtected(next.URL.String(), issuer):
				return errors.New("redirected to an address without https")
			case len(via) > maxRedirects:
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			return nil
		},
	}
}

type limitedTransport struct{ base http.RoundTripper }

func (t limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.base.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	// go-oidc would copy the whole error page into its error.
	if request.Method == http.MethodGet && response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	response.Body = limitedBody{http.MaxBytesReader(nil, response.Body, maxResponseBytes)}
	return response, nil
}

// limitedBody rewords the error of http.MaxBytesReader, which speaks of a request.
type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("the response is longer than %d bytes", maxResponseBytes)
	}
	return n, err
}

// isProtected reports whether an address uses https. It may use http if both it and the issuer are on loopback.
func isProtected(address, issuer string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && isLoopback(address) && isLoopback(issuer))
}

func isLoopback(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback())
}
