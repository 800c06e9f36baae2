// Package client defines the API's request and response types, and a Go client for the API.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"errand/internal/host/httpproxy"
)

// A Client talks to one server. It is safe for concurrent use.
type Client struct {
	url, token, idempotencyKey string
	http                       *http.Client
}

// New returns a client for the server at a base URL. The client keeps connections open until Close.
func New(url, token string) *Client {
	transport := &http.Transport{Proxy: httpproxy.FromEnvironment}
	return &Client{url: strings.TrimSuffix(url, "/"), token: token, http: &http.Client{Transport: transport, CheckRedirect: checkRedirect}}
}

// ProtectsToken reports whether a request to the URL is encrypted or stays on this machine.
// The name localhost must be in lower case, because net/http uses HTTP_PROXY for other spellings.
func ProtectsToken(u *url.URL) bool {
	return u.Scheme == "https" || u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback()
}

// checkRedirect refuses a redirect from HTTPS to plain HTTP, for which net/http would keep the token.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const maxRedirects = 10
	if !ProtectsToken(next.URL) {
		return errors.New("the server redirects to an unencrypted address; make its proxy redirect to https://")
	}
	if len(earlier) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	return nil
}

// WithIdempotencyKey returns a client that sends an Idempotency-Key header, so that a request can be
// repeated safely if its response is lost. The new client shares c's connections.
func (c *Client) WithIdempotencyKey(key string) *Client {
	keyed := *c
	keyed.idempotencyKey = key
	return &keyed
}

// Close closes the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// A Problem is an error response from the server, in the format of RFC 9457.
type Problem struct {
	Status int     `json:"status"`
	Title  string  `json:"title"`
	Detail string  `json:"detail"`
	Errors []Fault `json:"errors,omitempty"`
}

// A Fault is one error in a request. For an error in a file, Location is FILE:LINE:COLUMN.
type Fault struct {
	Location string `json:"location"`
	Message  string `json:"message"`
}

func (p *Problem) Error() string {
	if len(p.Errors) == 0 {
		return p.Detail
	}
	lines := make([]string, len(p.Errors))
	for i, fault := range p.Errors {
		lines[i] = fault.Location + ": " + fault.Message
	}
	return strings.Join(lines, "\n")
}

// A Page is one page of a list.
type Page[T any] struct {
	Items []T    `json:"items" nullable:"false"`
	Next  string `json:"next" doc:"The cursor of the next page, or empty after the last."`
}

// do sends a request and returns the body of a successful response. The request body is encoded as JSON
// unless it is an io.Reader.
func (c *Client) do(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	payload, isRaw := body.(io.Reader)
	mediaType := "application/octet-stream"
	if !isRaw && body != nil {
		var encoded bytes.Buffer
		encoder := json.NewEncoder(&encoded)
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(body); err != nil {
			return nil, err
		}
		payload, mediaType = &encoded, "application/json"
	}
	request, err := http.NewRequestWithContext(ctx, method, c.url+path, payload)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", mediaType)
	if c.idempotencyKey != "" {
		request.Header.Set("Idempotency-Key", c.idempotencyKey)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusBadRequest {
		return response.Body, nil
	}
	defer response.Body.Close()
	problem := &Problem{Status: response.StatusCode, Detail: "the server answered " + response.Status}
	_ = json.NewDecoder(response.Body).Decode(problem) // If the body is not a Problem, the status is the message.
	return nil, problem
}

func call[T any](ctx context.Context, c *Client, method, path string, body any) (result T, err error) {
	response, err := c.do(ctx, method, path, body)
	if err != nil {
		return result, err
	}
	defer response.Close()
	data, err := io.ReadAll(response)
	if err == nil && len(data) > 0 {
		err = json.Unmarshal(data, &result)
	}
	if err != nil {
		err = fmt.Errorf("read the answer to %s %s: %w", method, path, err)
	}
	return result, err
}

func callDelete(ctx context.Context, c *Client, path string) error {
	_, err := call[struct{}](ctx, c, http.MethodDelete, path, nil)
	return err
}

// getPage returns one page of a list. An empty cursor selects the first page.
func getPage[T any](ctx context.Context, c *Client, path string, query url.Values, cursor string, limit int) (Page[T], error) {
	query.Set("cursor", cursor)
	query.Set("limit", strconv.Itoa(limit))
	return call[Page[T]](ctx, c, http.MethodGet, path+"?"+query.Encode(), nil)
}

// listAll yields every item of a paged list. It stops after an error.
func listAll[T any](ctx context.Context, c *Client, path string) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		separator := "?"
		if strings.Contains(path, "?") {
			separator = "&"
		}
		for cursor := ""; ; {
			page, err := call[Page[T]](ctx, c, http.MethodGet, path+separator+"limit=500&cursor="+url.QueryEscape(cursor), nil)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, item := range page.Items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = page.Next; cursor == "" {
				return
			}
		}
	}
}

// Collect returns all items of a list, or the first error.
func Collect[T any](items iter.Seq2[T, error]) ([]T, error) {
	list := []T{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, nil
}
