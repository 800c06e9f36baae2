package discord

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

const (
	apiPath   = "/api/v10"
	userAgent = "DiscordBot (errand, 1)" // Discord may block a User-Agent in any other form.

	callTimeout     = 30 * time.Second
	transferTimeout = 5 * time.Minute
)

type apiClient struct {
	httpClient channel.HTTPClient
	baseURL    string
	token      string
}

func newAPI(settings Settings, client *http.Client) apiClient {
	return apiClient{channel.NewHTTPClient("Discord", client), strings.TrimRight(settings.URL, "/"), string(settings.Token)}
}

// call makes one request. params and result may be nil. The error is a Refusal only if the request had no
// effect.
func (a apiClient) call(ctx context.Context, method, route string, params, result any) error {
	var body []byte
	if params != nil {
		body = []byte(channel.EncodeJSON(params))
	}
	request, err := http.NewRequestWithContext(ctx, method, a.baseURL+apiPath+route, bytes.NewReader(body))
	if err != nil {
		return channel.Refuse(channel.Unavailable, errors.New("url is not a URL; check it"))
	}
	if params != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	return a.do(request, callTimeout, result)
}

// upload posts a file together with params.
func (a apiClient) upload(ctx context.Context, route string, params any, file *channel.File, result any) error {
	request, err := channel.NewUploadRequest(ctx, file, a.baseURL+apiPath+route, map[string]string{"payload_json": channel.EncodeJSON(params)}, "files[0]")
	if err != nil {
		return err
	}
	return a.do(request, transferTimeout, result)
}

func (a apiClient) do(request *http.Request, timeout time.Duration, result any) error {
	request.Header.Set("Authorization", "Bot "+a.token)
	request.Header.Set("User-Agent", userAgent)
	response, err := a.httpClient.Do(request, timeout)
	if err != nil {
		return err
	}
	if response.Status < http.StatusMultipleChoices {
		if result != nil && json.Unmarshal(response.Body, result) != nil {
			return a.httpClient.UnexpectedResponse(response)
		}
		return nil
	}
	f := apiError{status: response.Status}
	if json.Unmarshal(response.Body, &f) != nil || f.Message == "" {
		return a.httpClient.UnexpectedResponse(response)
	}
	f.Message = a.sanitize(f.Message)
	return f.classify(response.RetryAfter())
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
	for _, domain := range domains {
		if strings.HasSuffix("."+u.Hostname(), "."+domain) {
			return secure
		}
	}
	return false
}

// getWithRetry makes a GET request, and waits and retries when it is rate-limited. The listener uses it,
// because it has no caller that would retry.
func (c *Channel) getWithRetry(ctx context.Context, route string, result any) error {
	return channel.RetryRateLimited(ctx, c.log, func() error { return c.api.call(ctx, http.MethodGet, route, nil, result) })
}
