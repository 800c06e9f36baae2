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
	// methodURL and fileURL are URL prefixes, which contain the token. secret is the part of the token after
	// the colon.
	methodURL, fileURL, secret string
}

// present decodes any JSON value, and records only whether it was there and not null.
type present bool

func (i *present) UnmarshalJSON(value []byte) error {
	*i = string(value) != "null"
	return nil
}

// call sends one request to an API method. Its error is a Refusal only if the request had no effect.
func call[Result any](ctx context.Context, a api, method string, params any, timeout time.Duration) (zero Result, err error) {
	payload, err := json.Marshal(params)
	if err != nil {
		return zero, channel.Refuse(channel.Rejected, fmt.Errorf("%s: %w", method, err))
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.methodURL+method, bytes.NewReader(payload))
	if err != nil {
		return zero, channel.Refuse(channel.Unavailable, errBadURL)
	}
	request.Header.Set("Content-Type", "application/json")
	return do[Result](a, method, request, timeout)
}

func do[Result any](a api, method string, request *http.Request, timeout time.Duration) (zero Result, err error) {
	var envelope struct {
		OK     bool   `json:"ok"`
		Result Result `json:"result"`
		apiError
	}
	response, err := a.Do(request, timeout)
	if err == nil {
		err = json.Unmarshal(response.Body, &envelope)
		switch {
		case err == nil && envelope.OK:
			return envelope.Result, nil
		case err == nil && envelope.Code != 0:
			envelope.Description = a.redact(envelope.Description)
			err = envelope.classify()
		default:
			err = a.UnexpectedResponse(response)
		}
	}
	return zero, fmt.Errorf("%s: %w", method, a.redactError(err))
}

// redactError removes the token from an error. A server's error message may repeat the URL.
func (a api) redactError(err error) error {
	if clean := a.redact(err.Error()); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

func (a api) redact(s string) string {
	if a.secret == "" {
		return s
	}
	return strings.ReplaceAll(s, a.secret, "[secret]")
}
