package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"errand/internal/channel"
)

const (
	callTimeout = 30 * time.Second
	// minClockSkew is the smallest clock difference that the Date header can show reliably.
	minClockSkew = 2 * time.Second
)

// An apiClient calls Slack's Web API with one token.
type apiClient struct {
	channel.HTTPClient
	baseURL string
	// tokenKey is the token's config key, for error messages.
	tokenKey, token string
	// skew is how far Slack's clock is ahead of this machine's clock.
	skew atomic.Int64
}

// params are a method's arguments. They are sent as a form, because not every method accepts JSON. Empty
// values are left out.
type params map[string]string

// call makes one request, and decodes the response into result unless that is nil.
func (a *apiClient) call(ctx context.Context, method string, args params, result any) error {
	_, err := a.callWithHeader(ctx, method, args, result)
	return err
}

func (a *apiClient) callWithHeader(ctx context.Context, method string, args params, result any) (http.Header, error) {
	form := url.Values{}
	for name, value := range args {
		if value != "" {
			form.Set(name, value)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.baseURL+"/api/"+method, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, channel.Refuse(channel.Unavailable, errors.New("url is not a valid URL"))
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := a.Do(request, callTimeout)
	if err == nil {
		err = a.parseResponse(response, result)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return response.Header, nil
}

func (a *apiClient) parseResponse(response channel.Response, result any) error {
	var status struct {
		OK            bool
		Error, Needed string
	}
	if decodeJSON(response.Body, &status) != nil || !status.OK && status.Error == "" {
		return a.UnexpectedResponse(response)
	}
	if !status.OK {
		hide := strings.NewReplacer(a.token, a.tokenKey).Replace
		return apiError{code: hide(status.Error), scope: hide(status.Needed), tokenKey: a.tokenKey}.classify(response)
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		a.skew.Store(int64(time.Until(date).Truncate(minClockSkew)))
	}
	if result == nil {
		return nil
	}
	return decodeJSON(response.Body, result)
}

// now returns the time on Slack's clock, which sets the timestamps of messages.
func (a *apiClient) now() time.Time { return time.Now().Add(time.Duration(a.skew.Load())) }

// decodeJSON unmarshals JSON and ignores fields of an unexpected type. Slack uses one field name for several
// types: "channel" is an id in one event and an object in another.
func decodeJSON(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}
