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
	// tokenMargin is how long before its end a token is renewed.
	tokenMargin = 5 * time.Minute
	// openAPIs is where every route lies but the long connection's.
	openAPIs = "/open-apis"
)

// An api makes calls as the app.
type api struct {
	caller              channel.HTTPClient
	base, appID, secret string
	// token holds the current one, and is empty while somebody looks at it or renews it.
	token chan token
}

type token struct {
	value   string
	renewAt time.Time
}

func newAPI(settings Settings, client *http.Client) *api {
	a := &api{
		caller: channel.NewHTTPClient("Feishu", client),
		base:   strings.TrimRight(settings.URL, "/"),
		appID:  settings.AppID,
		secret: string(settings.AppSecret),
		token:  make(chan token, 1),
	}
	a.token <- token{}
	return a
}

// call makes one attempt at a route, and decodes the answer into result unless that is nil. Its error
// is a Refusal only if the call had no effect.
func (a *api) call(ctx context.Context, method, route string, params, result any) error {
	return a.withToken(ctx, func(bearer string) error {
		request, err := a.request(ctx, method, openAPIs+route, params)
		if err != nil {
			return err
		}
		request.Header.Set("Authorization", bearer)
		return a.do(request, callTimeout, result)
	})
}

// logIn posts credentials to a route that takes no token.
func (a *api) logIn(ctx context.Context, path string, credentials, result any) error {
	request, err := a.request(ctx, http.MethodPost, path, credentials)
	if err != nil {
		return err
	}
	return a.do(request, callTimeout, result)
}

func (a *api) request(ctx context.Context, method, path string, params any) (*http.Request, error) {
	body := ""
	if params != nil {
		body = encode(params)
	}
	request, err := http.NewRequestWithContext(ctx, method, a.base+path, strings.NewReader(body))
	if err != nil {
		return nil, channel.Refuse(channel.Unavailable, fmt.Errorf("no request can be made for %.200q; check url", path))
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	return request, nil
}

func (a *api) do(request *http.Request, timeout time.Duration, result any) error {
	answer, err := a.caller.Do(request, timeout)
	if err == nil {
		err = a.check(answer)
	}
	if err == nil && result != nil && json.Unmarshal(answer.Body, result) != nil {
		err = a.caller.UnexpectedResponse(answer)
	}
	return err
}

// check returns the error that an answer reports. A failure may come with any HTTP status.
func (a *api) check(answer channel.Response) error {
	var outcome struct {
		Code *int
		Msg  string
	}
	switch {
	case json.Unmarshal(answer.Body, &outcome) != nil || outcome.Code == nil:
		return a.caller.UnexpectedResponse(answer)
	case *outcome.Code == 0:
		return nil
	case a.secret != "":
		outcome.Msg = strings.ReplaceAll(outcome.Msg, a.secret, "[secret]")
	}
	return failure{*outcome.Code, outcome.Msg}.classify(answer)
}

// withToken makes an attempt, and one more with a new token if that one had ended before its time.
func (a *api) withToken(ctx context.Context, attempt func(bearer string) error) (err error) {
	var value string
	for range 2 {
		if value, err = a.tokenBut(ctx, value); err != nil {
			return channel.Refuse(channel.Unavailable, fmt.Errorf("log in with app_id and app_secret: %w", err))
		}
		if err = attempt("Bearer " + value); !hasCode(err, codeBadToken) {
			break
		}
	}
	return err
}

// tokenBut returns the tenant token, and renews it first if it is due or is the rejected one.
func (a *api) tokenBut(ctx context.Context, rejected string) (string, error) {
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
	var answer struct {
		Token   string `json:"tenant_access_token"`
		Seconds int32  `json:"expire"`
	}
	if err := a.logIn(ctx, openAPIs+"/auth/v3/tenant_access_token/internal", credentials, &answer); err != nil {
		return "", err
	}
	current = token{answer.Token, time.Now().Add(time.Duration(answer.Seconds)*time.Second - tokenMargin)}
	return current.value, nil
}

// encode returns the JSON of one of this package's own values, which cannot fail. HTML is not escaped,
// since the size limits count the bytes of a request.
func encode(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}
