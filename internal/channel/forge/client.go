package forge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

// maxPages limits one list. With 100 items a page, it is above what the forges allow on one issue.
const maxPages = 100

// A client makes requests to a forge's REST API.
type client struct {
	channel.HTTPClient
	forge, root string
	header      http.Header
	// token returns the bearer token for a repository.
	token func(ctx context.Context, repo string) (string, error)

	mu sync.Mutex
	// polled holds the last response to each path that is polled.
	polled map[string]cachedResponse
}

type cachedResponse struct {
	url string
	channel.Response
}

func newClient(forge, root string, s Settings, httpClient *http.Client) *client {
	return &client{
		HTTPClient: channel.NewHTTPClient(forge, httpClient), forge: forge, root: root, header: http.Header{}, polled: map[string]cachedResponse{},
		token: func(context.Context, string) (string, error) { return string(s.Token), nil },
	}
}

// A request is one call. Its path is below the API's root, unless it is a whole URL.
type request struct {
	method, repo, path string
	body               any
	// isPolled makes the request conditional. GitHub does not count it against the rate limit if nothing has changed.
	isPolled bool
}

// call makes a request, and decodes the response into result unless that is nil.
func (c *client) call(ctx context.Context, r request, result any) error {
	response, err := c.do(ctx, r)
	if err != nil || result == nil {
		return err
	}
	return c.decode(response, result)
}

func (c *client) decode(response channel.Response, result any) error {
	if json.Unmarshal(response.Body, result) != nil {
		return c.UnexpectedResponse(response)
	}
	return nil
}

// list gets all pages of a list. The path must have a query.
func list[T any](ctx context.Context, c *client, r request) (all []T, err error) {
	path := r.path
	for page := 1; page <= maxPages; page++ {
		r.path, r.isPolled = path+"&page="+strconv.Itoa(page), r.isPolled && page == 1
		response, err := c.do(ctx, r)
		var items []T
		if err == nil {
			err = c.decode(response, &items)
		}
		if err != nil {
			return nil, err
		}
		if all = append(all, items...); !strings.Contains(response.Header.Get("Link"), `rel="next"`) {
			break
		}
	}
	return all, nil
}

func (c *client) do(ctx context.Context, r request) (channel.Response, error) {
	token, err := c.token(ctx, r.repo)
	if err != nil {
		return channel.Response{}, channel.AsRefusal(err)
	}
	return c.doWithToken(ctx, r, token)
}

func (c *client) doWithToken(ctx context.Context, r request, token string) (channel.Response, error) {
	out := channel.Request{Method: cmp.Or(r.method, http.MethodGet), URL: r.path, Authorization: "Bearer " + token, Header: maps.Clone(c.header), JSON: r.body}
	if strings.HasPrefix(r.path, "/") {
		out.URL = c.root + r.path
	}
	resource, _, _ := strings.Cut(r.path, "?")
	c.mu.Lock()
	cached := c.polled[resource]
	c.mu.Unlock()
	if r.isPolled && cached.url == out.URL {
		out.Header.Set("If-None-Match", cached.Header.Get("ETag"))
	}

	response, err := c.Do(ctx, out)
	switch {
	case err != nil:
		return response, err
	case response.Status == http.StatusNotModified && cached.url == out.URL:
		return cached.Response, nil
	case response.Status >= http.StatusMultipleChoices:
		return response, c.responseError(response, token)
	case r.isPolled && response.Header.Get("ETag") != "":
		c.mu.Lock()
		defer c.mu.Unlock()
		c.polled[resource] = cachedResponse{out.URL, response}
	}
	return response, nil
}

// These errors end the message for their status. Forges also answer 404 for what the token may not see.
var (
	errForbidden = errors.New("check the rights of the bot and of its token")
	errNotFound  = errors.New("check repos, and that the bot and its token have access")
)

func (c *client) responseError(response channel.Response, token string) error {
	var problem struct{ Message, Error, Errors json.RawMessage }
	if json.Unmarshal(response.Body, &problem) != nil && response.Status != http.StatusTooManyRequests {
		return c.UnexpectedResponse(response)
	}
	detail := strings.Trim(string(problem.Message)+string(problem.Error), `"`) + " " + strings.TrimPrefix(string(problem.Errors), "null")
	err := fmt.Errorf("%s answered HTTP %d: %s", c.forge, response.Status, redact.Excerpt(channel.MaskSecret(detail, token), 300))
	refusal := &channel.Refusal{Reason: channel.Unavailable, RetryAfter: c.rateLimitWait(response, detail), Err: err}
	switch status := response.Status; {
	case status >= http.StatusInternalServerError:
		return &channel.ServerError{Err: err}
	case refusal.RetryAfter > 0:
	case status < http.StatusBadRequest:
		refusal.Err = fmt.Errorf("%w; if the repository has moved, put its new name under repos", err)
	case status == http.StatusUnauthorized:
		refusal.Err = fmt.Errorf("%w; check the token, which may have expired", err)
	case status == http.StatusForbidden:
		refusal.Err = fmt.Errorf("%w; %w", err, errForbidden)
	case status == http.StatusNotFound, status == http.StatusGone:
		refusal.Reason, refusal.Err = channel.Rejected, fmt.Errorf("%w; %w", err, errNotFound)
	default:
		refusal.Reason = channel.Rejected
	}
	return refusal
}

// rateLimitWait returns zero unless the response is about a rate limit.
func (c *client) rateLimitWait(response channel.Response, detail string) time.Duration {
	reset, err := strconv.ParseInt(response.Header.Get("X-RateLimit-Reset"), 10, 64)
	switch {
	case response.RetryAfter() > 0:
		return response.RetryAfter()
	case err == nil && response.Header.Get("X-RateLimit-Remaining") == "0":
		return min(max(time.Unix(reset, 0).Sub(c.Now()), time.Second), time.Hour)
	case response.Status == http.StatusTooManyRequests, strings.Contains(detail, "rate limit"), strings.Contains(detail, "too quickly"):
		return time.Minute
	}
	return 0
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }
