package feishu

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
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

// call makes one request, and decodes the response into result unless that is nil. The error is a Refusal
// only if the request had no effect.
func (a *apiClient) call(ctx context.Context, method, route string, params, result any) error {
	return a.withToken(ctx, func(bearer string) error {
		return a.do(ctx, apiPrefix+route, channel.Request{Method: method, Authorization: bearer, JSON: params}, result)
	})
}

func (a *apiClient) do(ctx context.Context, path string, request channel.Request, result any) error {
	request.URL, request.Timeout = a.baseURL+path, callTimeout
	request.Header = http.Header{"Content-Type": {"application/json; charset=utf-8"}} // An upload replaces this.
	response, err := a.httpClient.Do(ctx, request)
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
	}
	return apiError{*status.Code, channel.MaskSecret(status.Msg, a.secret)}.classify(response)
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
	if err := a.do(ctx, apiPrefix+"/auth/v3/tenant_access_token/internal", channel.Request{JSON: credentials}, &response); err != nil {
		return "", err
	}
	current = token{response.Token, time.Now().Add(time.Duration(response.Seconds)*time.Second - tokenRenewalMargin)}
	return current.value, nil
}
