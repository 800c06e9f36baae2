package discord

import (
	"errors"
	"fmt"
	"net/http"
	"time"

	"errand/internal/channel"
)

// Discord's error codes.
const (
	codeUnknownChannel   = 10003
	codeUnknownMessage   = 10008
	codeUnknownUser      = 10013
	codeOldMessageEdits  = 30046
	codeOpeningTooFast   = 40003
	codeSendingSuspended = 40004
	codeBlockedAtEdge    = 40333
	codeMissingAccess    = 50001
	codeNotOwnMessage    = 50005
	codeUserUnreachable  = 50007
	codeNoPermission     = 50013
	codeBadRecipient     = 50033
	codeThreadArchived   = 50083
	codeNoSharedServer   = 50278
	codeReplyForbidden   = 160002
)

const tokenAdvice = "check token, or reset it on the Bot page of Discord's developer portal"

// An apiError is an error response from Discord.
type apiError struct {
	status     int
	Code       int     `json:"code"`
	Message    string  `json:"message"`
	RetryAfter float64 `json:"retry_after"` // in seconds
}

func (e apiError) Error() string {
	advice := ""
	switch e.Code {
	case codeUnknownChannel, codeUnknownUser, codeBadRecipient:
		advice = "; check the id, and that the bot is on that server"
	case codeMissingAccess, codeNoPermission:
		advice = "; let the bot view that channel, send messages and files there, and read its history"
	case codeUserUnreachable, codeNoSharedServer:
		advice = "; the person must share a server with the bot, and allow direct messages from it"
	case 0:
		switch e.status {
		case http.StatusUnauthorized:
			advice = "; " + tokenAdvice
		case http.StatusNotFound:
			advice = "; check url"
		}
	}
	return fmt.Sprintf("Discord answered HTTP %d, code %d, %s%s", e.status, e.Code, e.Message, advice)
}

// classify returns a Refusal if the request certainly had no effect. wait is the value of the Retry-After
// header.
func (e apiError) classify(wait time.Duration) error {
	if e.status >= http.StatusInternalServerError {
		return &channel.ServerError{Err: e}
	}
	if e.RetryAfter > 0 { // The body is more precise than the header.
		wait = time.Duration(min(e.RetryAfter, 24*60*60) * float64(time.Second))
	}
	switch e.Code {
	case codeUnknownMessage, codeOldMessageEdits, codeNotOwnMessage, codeThreadArchived:
		return channel.Refuse(channel.BubbleGone, e)
	case 0, codeOpeningTooFast, codeSendingSuspended, codeBlockedAtEdge:
	default:
		if wait == 0 && e.status != http.StatusTooManyRequests && e.status != http.StatusUnauthorized {
			return channel.Refuse(channel.Rejected, e)
		}
	}
	return &channel.Refusal{Reason: channel.Unavailable, RetryAfter: wait, Err: e}
}

// asAPIError returns the apiError in err, or the zero value.
func asAPIError(err error) apiError {
	e, _ := errors.AsType[apiError](err)
	return e
}
