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
	// minSkew is the least difference between two clocks that a Date header can prove.
	minSkew = 2 * time.Second
)

// An api calls the Web API with one token.
type api struct {
	channel.HTTPClient
	base string
	// key is the token's name in the config.
	key, token string
	// skew is how far Slack's clock is ahead of ours.
	skew atomic.Int64
}

// params are a method's arguments. They go as a form, which unlike JSON every method takes, and the
// empty ones are left out.
type params map[string]string

// call makes one attempt at a method, and decodes its answer into result unless that is nil.
func (a *api) call(ctx context.Context, method string, with params, result any) error {
	_, err := a.exchange(ctx, method, with, result)
	return err
}

func (a *api) exchange(ctx context.Context, method string, with params, result any) (http.Header, error) {
	form := url.Values{}
	for name, value := range with {
		if value != "" {
			form.Set(name, value)
		}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.base+"/api/"+method, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, channel.Refuse(channel.Unavailable, errors.New("url is not a valid URL"))
	}
	request.Header.Set("Authorization", "Bearer "+a.token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	answer, err := a.Do(request, callTimeout)
	if err == nil {
		err = a.interpret(answer, result)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", method, err)
	}
	return answer.Header, nil
}

func (a *api) interpret(answer channel.Response, result any) error {
	var outcome struct {
		OK            bool
		Error, Needed string
	}
	if decode(answer.Body, &outcome) != nil || !outcome.OK && outcome.Error == "" {
		return a.UnexpectedResponse(answer)
	}
	if !outcome.OK {
		hide := strings.NewReplacer(a.token, a.key).Replace
		return failure{code: hide(outcome.Error), scope: hide(outcome.Needed), key: a.key}.classify(answer)
	}
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		a.skew.Store(int64(time.Until(date).Truncate(minSkew)))
	}
	if result == nil {
		return nil
	}
	return decode(answer.Body, result)
}

// now is the time on Slack's clock, which is the one that stamps messages.
func (a *api) now() time.Time { return time.Now().Add(time.Duration(a.skew.Load())) }

// decode leaves out a field of an unexpected type, since Slack gives one name several: a channel is
// an id in one event and an object in the next.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}

// encode is for values that are made of strings.
func encode(value any) string {
	data, _ := json.Marshal(value)
	return string(data)
}
