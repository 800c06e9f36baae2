package slack

import (
	"errors"
	"fmt"
	"net/http"
	"slices"

	"errand/internal/channel"
)

// A apiError is an error response from the Web API.
type apiError struct {
	code string
	// scope is the scope that the token lacks. tokenKey is the token's config key.
	scope, tokenKey string
}

var badTokenCodes = []string{"not_authed", "invalid_auth", "not_allowed_token_type", "token_revoked", "token_expired", "account_inactive"}

func (f apiError) Error() string {
	advice := ""
	switch {
	case slices.Contains(badTokenCodes, f.code):
		advice = "; check " + f.tokenKey
	case f.code == "missing_scope":
		advice = fmt.Sprintf("; give %s the scope %.80q and install the app again", f.tokenKey, f.scope)
	case f.code == "not_in_channel":
		advice = "; invite the bot to the channel"
	case f.code == "channel_not_found", f.code == "user_not_found":
		advice = "; use the id of a person, or of a channel that the bot is in, and not a name"
	case f.code == "messages_tab_disabled":
		advice = "; turn on the Messages tab under the app's App Home"
	}
	return fmt.Sprintf("Slack answered %.80q%s", f.code, advice)
}

func (f apiError) classify(response channel.Response) error {
	reason := channel.Rejected
	switch f.code {
	case "internal_error", "fatal_error", "request_timeout", "service_unavailable", "update_failed":
		return &channel.ServerError{Err: f} // part of the call may have taken effect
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
		return &channel.ServerError{Err: f}
	case response.Status == http.StatusTooManyRequests, slices.Contains(badTokenCodes, f.code):
		reason = channel.Unavailable
	}
	return &channel.Refusal{Reason: reason, RetryAfter: response.RetryAfter(), Err: f}
}

// hasCode reports whether err is an error response with this code.
func hasCode(err error, code string) bool {
	f, ok := errors.AsType[apiError](err)
	return ok && f.code == code
}

// isPermanent reports whether repeating the call would fail in the same way.
func isPermanent(err error) bool {
	refusal, ok := errors.AsType[*channel.Refusal](err)
	return ok && refusal.Reason != channel.Unavailable
}

// asRefusal makes err a Refusal. Use it for a call that shows nothing in the chat, even if the call succeeded.
func asRefusal(err error) error {
	if _, refused := errors.AsType[*channel.Refusal](err); refused || err == nil {
		return err
	}
	return channel.Refuse(channel.Unavailable, err)
}
