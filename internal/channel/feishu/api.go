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
	// apiPrefix is the prefix of every route, except the route for the long connection.
	apiPrefix = "/open-apis"
)

// An apiClient calls Feishu's HTTP API with the app's credentials.
type apiClient struct {
	httpClient             channel.HTTPClient
	baseURL, appID, secret string
	tokens                 channel.TokenCache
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
		if value, err = a.tokens.Get(ctx, value, a.logIn); err != nil {
			return channel.Refuse(channel.Unavailable, fmt.Errorf("log in with app_id and app_secret: %w", err))
		}
		if err = attempt("Bearer " + value); !hasCode(err, codeBadToken) {
			break
		}
	}
	return err
}

// logIn returns a new tenant token and its lifetime.
func (a *apiClient) logIn(ctx context.Context) (string, time.Duration, error) {
	credentials := struct {
		ID     string `json:"app_id"`
		Secret string `json:"app_secret"`
	}{a.appID, a.secret}
	var response struct {
		Token   string `json:"tenant_access_token"`
		Seconds int32  `json:"expire"`
	}
	err := a.do(ctx, apiPrefix+"/auth/v3/tenant_access_token/internal", channel.Request{JSON: credentials}, &response)
	return response.Token, time.Duration(response.Seconds) * time.Second, err
}
