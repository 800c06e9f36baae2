package telegram

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
)

// A failure is the Bot API's account of a call that went wrong.
type failure struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int `json:"retry_after"`
	} `json:"parameters"`
}

func (f failure) Error() string {
	advice := ""
	switch {
	case f.Code == http.StatusUnauthorized:
		advice = "; check token, or get a new one from BotFather"
	case f.Code == http.StatusNotFound:
		advice = "; check token and url"
	case f.Code == http.StatusConflict && f.says("webhook"):
		advice = "; this bot has a webhook, so remove it with deleteWebhook or use another bot"
	case f.Code == http.StatusConflict:
		advice = "; another program is polling with this token, so stop it or use another bot"
	}
	return fmt.Sprintf("Telegram answered %d (%s)%s", f.Code, f.Description, advice)
}

// says reports whether the description holds any of the lower-case phrases. The API has no finer
// codes than HTTP's.
func (f failure) says(phrases ...string) bool {
	description := strings.ToLower(f.Description)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(description, phrase) })
}

func (f failure) classify() error {
	reason := channel.Rejected
	switch {
	case f.Code >= http.StatusInternalServerError:
		return &channel.ServerError{Err: f}
	case f.Code == http.StatusForbidden, f.Code == http.StatusRequestEntityTooLarge:
	case f.Code != http.StatusBadRequest:
		reason = channel.Unavailable
	case f.says("message to edit not found", "message can't be edited", "message_id_invalid"):
		reason = channel.BubbleGone
	case f.says("message to be replied not found"):
		reason = channel.ReplyGone
	case f.says("entity", "entities", "url"):
		reason = channel.BadMarkup
	}
	const day = 24 * 60 * 60
	return &channel.Refusal{Reason: reason, RetryAfter: time.Duration(min(max(f.Parameters.RetryAfter, 0), day)) * time.Second, Err: f}
}

// answered reports whether err is Telegram's own, with any of the lower-case phrases.
func answered(err error, phrases ...string) bool {
	f, ok := errors.AsType[failure](err)
	return ok && f.says(phrases...)
}
