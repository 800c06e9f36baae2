package dingtalk

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	"errand/internal/channel"
)

const callTimeout = 15 * time.Second

// An apiClient calls DingTalk's HTTP API with the app's credentials.
type apiClient struct {
	channel.HTTPClient
	baseURL, uploadURL string
	// clientID is also the code of the app's robot.
	clientID, secret string
	tokens           channel.TokenCache
}

// call makes one request, and decodes the response into result unless that is nil. The error is a Refusal only
// if the request had no effect.
func (a *apiClient) call(ctx context.Context, method, path string, params, result any) error {
	return a.withToken(ctx, func(token string) error {
		header := http.Header{"X-Acs-Dingtalk-Access-Token": {token}}
		return a.do(ctx, channel.Request{Method: method, URL: a.baseURL + path, Header: header, JSON: params}, result)
	})
}

// withToken calls attempt with the current token, and once more with a new one if DingTalk rejects it.
func (a *apiClient) withToken(ctx context.Context, attempt func(token string) error) (err error) {
	var token string
	for range 2 {
		if token, err = a.tokens.Get(ctx, token, a.logIn); err != nil {
			return channel.Refuse(channel.Unavailable, err)
		}
		if err = attempt(token); !hasCode(err, badTokenCodes...) {
			break
		}
	}
	return err
}

// logIn returns a new access token and its lifetime.
func (a *apiClient) logIn(ctx context.Context) (string, time.Duration, error) {
	credentials := struct {
		ID     string `json:"appKey"`
		Secret string `json:"appSecret"`
	}{a.clientID, a.secret}
	var response struct {
		AccessToken string
		ExpireIn    int32 // in seconds
	}
	err := a.do(ctx, channel.Request{URL: a.baseURL + "/v1.0/oauth2/accessToken", JSON: credentials}, &response)
	if err == nil && response.AccessToken == "" {
		err = errors.New("the answer has no token; check url")
	}
	if err != nil {
		return "", 0, fmt.Errorf("log in with client_id and client_secret: %w", err)
	}
	return response.AccessToken, time.Duration(response.ExpireIn) * time.Second, nil
}

// do sends a request to either of DingTalk's APIs. The newer reports an error with an HTTP status and a code in
// words, and the older with the status 200 and a number.
func (a *apiClient) do(ctx context.Context, request channel.Request, result any) error {
	request.Timeout = callTimeout
	response, err := a.Do(ctx, request)
	if err != nil {
		return err
	}
	var status struct {
		Code, Message, ErrMsg string
		ErrCode               int
	}
	isJSON := json.Unmarshal(response.Body, &status) == nil
	if status.ErrCode != 0 {
		status.Code = fmt.Sprint(status.ErrCode)
	}
	switch failed := response.Status != http.StatusOK || status.ErrCode != 0; {
	case failed && status.Code != "":
		return apiError{status.Code, channel.MaskSecret(cmp.Or(status.Message, status.ErrMsg), a.secret)}.classify(response.Status)
	case failed, !isJSON, result != nil && json.Unmarshal(response.Body, result) != nil:
		return a.UnexpectedResponse(response)
	}
	return nil
}
