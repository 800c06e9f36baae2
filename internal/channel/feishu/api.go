package feishu

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"time"

	"errand/internal/channel"
)

const (
	callTimeout = 15 * time.Second
	// tokenRenewalMargin is how long before its expiry a token is renewed.
	tokenRenewalMargin = 5 * time.Minute
	// apiPrefix is the prefix of every route, except the route for the long connection.
	apiPrefix = "/open-apis"
)

// An apiClient calls Feishu's HTTP API with the app's credentials.
type apiClient struct {
	httpClient             channel.HTTPClient
	baseURL, appID, secret string
	// token holds the current token and also works as a lock: it is empty while a caller reads or renews the
	// token.
	token chan token
}

type token struct {
	value   string
	renewAt time.Time
}

func newAPI(settings Settings, client *http.Client) *apiClient {
	a := &apiClient{
		httpClient: channel.NewHTTPClient("Feishu", client),
		baseURL:    strings.TrimRight(settings.URL, "/"),
		appID:      settings.AppID,
		secret:     string(settings.AppSecret),
		token:      make(chan token, 1),
	}
	a.token <- token{}
	return a
}

// call makes one request, and decodes the response into result unless that is nil. The error is a Refusal
// only if the request had no effect.
func (a *apiClient) call(ctx context.Context, method, route string, params, result any) error {
	return a.withToken(ctx, func(bearer string) error {
		request, err := a.newRequest(ctx, method, apiPrefix+route, params)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", bearer)
		return a.do(request, callTimeout, result)
	})
}

// postCredentials posts credentials to a route that needs no token.
func (a *apiClient) postCredentials(ctx context.Context, path string, credentials, result any) error {
	request, err := a.newRequest(ctx, http.MethodPost, path, credentials)
	if err != nil {
		return err
	}
	return a.do(request, callTimeout, result)
}

func (a *apiClient) newRequest(ctx context.Context, method, path string, params any) (*http.Request, error) {
	body := ""
	if params != nil {
		body = channel.EncodeJSON(params)
	}
	request, err := http.NewRequestWithContext(ctx, method, a.baseURL+path, strings.NewReader(body))
	if err != nil {
		return nil, channel.Refuse(channel.Unavailable, fmt.Errorf("no request can be made for %.200q; check url", path))
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	return request, nil
}

func (a *apiClient) do(request *http.Request, timeout time.Duration, result any) error {
	response, err := a.httpClient.Do(request, timeout)
	if err == nil {
		err = a.responseError(response)
	}
	if err == nil && result != nil && json.Unmarshal(response.Body, result) != nil {
		err = a.httpClient.UnexpectedResponse(response)
	}
	return err
}

// responseError returns the error that a response reports. Feishu may report an error with any HTTP status.
func (a *apiClient) responseError(response channel.Response) error {
	var status struct {
		Code *int
		Msg  string
	}
	switch {
	case json.Unmarshal(response.Body, &status) != nil || status.Code == nil:
		return a.httpClient.UnexpectedResponse(response)
	case *status.Code == 0:
		return nil
	case a.secret != "":
		status.Msg = strings.ReplaceAll(status.Msg, a.secret, "[secret]")
	}
	return apiError{*status.Code, status.Msg}.classify(response)
}

// withToken calls attempt with the current token. If Feishu rejects the token, it renews the token and calls
// attempt once more.
func (a *apiClient) withToken(ctx context.Context, attempt func(bearer string) error) (err error) {
	var value string
	for range 2 {
		if value, err = a.validToken(ctx, value); err != nil {
			return channel.Refuse(channel.Unavailable, fmt.Errorf("log in with app_id and app_secret: %w", err))
		}
		if err = attempt("Bearer " + value); !hasCode(err, codeBadToken) {
			break
		}
	}
	return err
}

// validToken returns the tenant token. It renews the token first if it is about to expire or equals rejected.
func (a *apiClient) validToken(ctx context.Context, rejected string) (string, error) {
	var current token
	select {
	case current = <-a.token:
		defer func() { a.token <- current }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if current.value != rejected && time.Now().Before(current.renewAt) {
		return current.value, nil
	}
	credentials := struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}{a.appID, a.secret}
	var response struct {
		Token   string `json:"tenant_access_token"`
		Seconds int32  `json:"expire"`
	}
	if err := a.postCredentials(ctx, apiPrefix+"/auth/v3/tenant_access_token/internal", credentials, &response); err != nil {
		return "", err
	}
	current = token{response.Token, time.Now().Add(time.Duration(response.Seconds)*time.Second - tokenRenewalMargin)}
	return current.value, nil
}
