package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

const apiPath = "/api/v10"

// commonHeader goes with every request. Discord may block a User-Agent in any other form.
var commonHeader = http.Header{"User-Agent": {"DiscordBot (errand, 1)"}}

type apiClient struct {
	httpClient channel.HTTPClient
	baseURL    string
	token      string
}

// call makes one request. params and result may be nil. The error is a Refusal only if the request had no
// effect.
func (a apiClient) call(ctx context.Context, method, route string, params, result any) error {
	return a.do(ctx, route, channel.Request{Method: method, JSON: params}, result)
}

func (a apiClient) do(ctx context.Context, route string, request channel.Request, result any) error {
	request.URL, request.Authorization, request.Header = a.baseURL+apiPath+route, "Bot "+a.token, commonHeader
	response, err := a.httpClient.Do(ctx, request)
	if err != nil {
		return err
	}
	if response.Status < http.StatusMultipleChoices {
		if result != nil && json.Unmarshal(response.Body, result) != nil {
			return a.httpClient.UnexpectedResponse(response)
		}
		return nil
	}
	failure := apiError{status: response.Status}
	if json.Unmarshal(response.Body, &failure) != nil || failure.Message == "" {
		return a.httpClient.UnexpectedResponse(response)
	}
	failure.Message = a.sanitize(failure.Message)
	return failure.classify(response.RetryAfter())
}

// sanitize prepares text from Discord for an error message: it masks the token, and shortens and quotes the
// text.
func (a apiClient) sanitize(text string) string {
	return fmt.Sprintf("%.300q", redact.New(a.token).String(text))
}

// isTrustedURL reports whether an address from Discord points to the configured server, or over TLS to one of
// the domains.
func (a apiClient) isTrustedURL(address string, domains ...string) bool {
	u, err := url.Parse(address)
	own, ownErr := url.Parse(a.baseURL)
	if err != nil || ownErr != nil {
		return false
	}
	secure := u.Scheme == "https" || u.Scheme == "wss"
	if strings.EqualFold(u.Host, own.Host) {
		return secure || own.Scheme == "http"
	}
	return secure && slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix("."+u.Hostname(), "."+domain) })
}

// getWithRetry makes a GET request, and waits and retries when it is rate-limited. The listener uses it,
// because it has no caller that would retry.
func (c *Channel) getWithRetry(ctx context.Context, route string, result any) error {
	return channel.RetryRateLimited(ctx, c.log, func() error { return c.api.call(ctx, http.MethodGet, route, nil, result) })
}
