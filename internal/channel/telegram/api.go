package telegram

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"errand/internal/channel"
)

var errBadURL = errors.New("url and token do not make a URL; check both")

type api struct {
	channel.HTTPClient
	// methods and files are where those URLs begin. They hold the token, and key is its secret half.
	methods, files, key string
}

// ignored stands for a value of any shape, and records that it was there.
type ignored bool

func (i *ignored) UnmarshalJSON(value []byte) error {
	*i = string(value) != "null"
	return nil
}

// call makes one attempt at a method. Its error is a Refusal only if the call had no effect.
func call[Result any](ctx context.Context, a api, method string, params any, timeout time.Duration) (none Result, err error) {
	payload, err := json.Marshal(params)
	if err != nil {
		return none, channel.Refuse(channel.Rejected, fmt.Errorf("%s: %w", method, err))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.methods+method, bytes.NewReader(payload))
	if err != nil {
		return none, channel.Refuse(channel.Unavailable, errBadURL)
	}
	request.Header.Set("Content-Type", "application/json")
	return do[Result](a, method, request, timeout)
}

func do[Result any](a api, method string, request *http.Request, timeout time.Duration) (none Result, err error) {
	var envelope struct {
		OK     bool   `json:"ok"`
		Result Result `json:"result"`
		failure
	}
	answer, err := a.Do(request, timeout)
	if err == nil {
		switch err = json.Unmarshal(answer.Body, &envelope); {
		case err == nil && envelope.OK:
			return envelope.Result, nil
		case err == nil && envelope.Code != 0:
			envelope.Description = a.scrub(envelope.Description)
			err = envelope.classify()
		default:
			err = a.UnexpectedResponse(answer)
		}
	}
	return none, fmt.Errorf("%s: %w", method, a.withoutToken(err))
}

// withoutToken is for an error that quotes a server, which may have echoed the URL.
func (a api) withoutToken(err error) error {
	if clean := a.scrub(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

func (a api) scrub(s string) string {
	if a.key == "" {
		return s
	}
	return strings.ReplaceAll(s, a.key, "[secret]")
}
