package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

type api struct {
	channel.HTTPClient
	// methodURL and fileURL are URL prefixes, which contain the token. secret is the part of the token after
	// the colon.
	methodURL, fileURL, secret string
}

// present decodes any JSON value, and records only whether it was there and not null.
type present bool

func (p *present) UnmarshalJSON(value []byte) error {
	*p = string(value) != "null"
	return nil
}

// call sends one request to an API method. Its error is a Refusal only if the request had no effect.
func call[Result any](ctx context.Context, a api, method string, params any, timeout time.Duration) (Result, error) {
	return do[Result](ctx, a, method, channel.Request{JSON: params, Timeout: timeout})
}

func do[Result any](ctx context.Context, a api, method string, request channel.Request) (zero Result, err error) {
	var envelope struct {
		OK     bool   `json:"ok"`
		Result Result `json:"result"`
		apiError
	}
	request.URL = a.methodURL + method
	response, err := a.Do(ctx, request)
	if err == nil {
		err = json.Unmarshal(response.Body, &envelope)
		switch {
		case err == nil && envelope.OK:
			return envelope.Result, nil
		case err == nil && envelope.Code != 0:
			envelope.Description = channel.MaskSecret(envelope.Description, a.secret)
			err = envelope.classify()
		default:
			err = a.UnexpectedResponse(response)
		}
	}
	return zero, fmt.Errorf("%s: %w", method, a.redactError(err))
}

// redactError removes the token from an error. A server's error message may repeat the URL.
func (a api) redactError(err error) error {
	if clean := channel.MaskSecret(err.Error(), a.secret); clean != err.Error() {
		return errors.New(clean)
	}
	return err
}

// An apiError is an error response from the Bot API.
type apiError struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int `json:"retry_after"`
		// NewChat is the id of the supergroup that a group has become.
		NewChat int64 `json:"migrate_to_chat_id"`
	} `json:"parameters"`
}

func (e apiError) Error() string {
	advice := ""
	switch {
	case e.Code == http.StatusUnauthorized:
		advice = "; check token, or get a new one from BotFather"
	case e.Code == http.StatusNotFound:
		advice = "; check token and url"
	case e.Code == http.StatusConflict && e.mentions("webhook"):
		advice = "; this bot has a webhook, so remove it with deleteWebhook or use another bot"
	case e.Code == http.StatusConflict:
		advice = "; another program is polling with this token, so stop it or use another bot"
	}
	return fmt.Sprintf("Telegram answered %d (%s)%s", e.Code, e.Description, advice)
}

// mentions reports whether the description contains any of the lower-case phrases. The API has only HTTP
// status codes, so the description is the only way to tell errors apart.
func (e apiError) mentions(phrases ...string) bool {
	description := strings.ToLower(e.Description)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(description, phrase) })
}

func (e apiError) classify() error {
	reason := channel.Rejected
	switch {
	case e.Code >= http.StatusInternalServerError:
		return &channel.ServerError{Err: e}
	case e.Code == http.StatusForbidden, e.Code == http.StatusRequestEntityTooLarge:
	case e.Code != http.StatusBadRequest:
		reason = channel.Unavailable
	case e.mentions("message to edit not found", "message can't be edited", "message_id_invalid", "upgraded to a supergroup"):
		reason = channel.BubbleGone
	case e.mentions("message to be replied not found"):
		reason = channel.ReplyGone
	case e.mentions("entity", "entities", "url"):
		reason = channel.BadMarkup
	}
	const day = 24 * 60 * 60
	return &channel.Refusal{Reason: reason, RetryAfter: time.Duration(min(max(e.Parameters.RetryAfter, 0), day)) * time.Second, Err: e}
}

// errorMentions reports whether err is an apiError that contains any of the lower-case phrases.
func errorMentions(err error, phrases ...string) bool {
	e, ok := errors.AsType[apiError](err)
	return ok && e.mentions(phrases...)
}
