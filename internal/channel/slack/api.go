package slack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"errand/internal/channel"
)

// An apiClient calls Slack's Web API with one token.
type apiClient struct {
	channel.HTTPClient
	baseURL string
	// tokenKey is the token's config key, for error messages.
	tokenKey, token string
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
	response, err := a.Do(ctx, channel.Request{URL: a.baseURL + "/api/" + method, Authorization: "Bearer " + a.token, Form: args})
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
	if result == nil {
		return nil
	}
	return decodeJSON(response.Body, result)
}

// decodeJSON unmarshals JSON and ignores fields of an unexpected type. Slack uses one field name for several
// types: "channel" is an id in one event and an object in another.
func decodeJSON(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if _, mistyped := errors.AsType[*json.UnmarshalTypeError](err); mistyped {
		return nil
	}
	return err
}

// An apiError is an error response from the Web API.
type apiError struct {
	code string
	// scope is the scope that the token lacks. tokenKey is the token's config key.
	scope, tokenKey string
}

var badTokenCodes = []string{"not_authed", "invalid_auth", "not_allowed_token_type", "token_revoked", "token_expired", "account_inactive"}

func (e apiError) Error() string {
	advice := ""
	switch {
	case slices.Contains(badTokenCodes, e.code):
		advice = "; check " + e.tokenKey
	case e.code == "missing_scope":
		advice = fmt.Sprintf("; give %s the scope %.80q and install the app again", e.tokenKey, e.scope)
	case e.code == "not_in_channel":
		advice = "; invite the bot to the channel"
	case e.code == "channel_not_found", e.code == "user_not_found":
		advice = "; use the id of a person, or of a channel that the bot is in, and not a name"
	case e.code == "messages_tab_disabled":
		advice = "; turn on the Messages tab under the app's App Home"
	}
	return fmt.Sprintf("Slack answered %.80q%s", e.code, advice)
}

func (e apiError) classify(response channel.Response) error {
	reason := channel.Rejected
	switch e.code {
	case "internal_error", "fatal_error", "request_timeout", "service_unavailable", "update_failed":
		return &channel.ServerError{Err: e} // part of the call may have taken effect
	case "ratelimited", "rate_limited", "message_limit_exceeded", "missing_scope", "accesslimited", "edit_conflict",
		"streaming_state_conflict", "org_login_required", "team_added_to_org", "external_channel_migrating":
		reason = channel.Unavailable
	case "invalid_blocks", "msg_blocks_too_long", "block_mismatch":
		reason = channel.BadMarkup
	case "message_not_found", "cant_update_message", "edit_window_closed":
		reason = channel.BubbleGone
	}
	switch {
	case response.Status >= http.StatusInternalServerError:
		return &channel.ServerError{Err: e}
	case response.Status == http.StatusTooManyRequests, slices.Contains(badTokenCodes, e.code):
		reason = channel.Unavailable
	}
	return &channel.Refusal{Reason: reason, RetryAfter: response.RetryAfter(), Err: e}
}

// hasCode reports whether err is an error response with this code.
func hasCode(err error, code string) bool {
	e, ok := errors.AsType[apiError](err)
	return ok && e.code == code
}
