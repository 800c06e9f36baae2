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

// An apiError is an error response from the Bot API.
type apiError struct {
	Code        int    `json:"error_code"`
	Description string `json:"description"`
	Parameters  struct {
		RetryAfter int `json:"retry_after"`
	} `json:"parameters"`
}

func (apiErr apiError) Error() string {
	advice := ""
	switch {
	case apiErr.Code == http.StatusUnauthorized:
		advice = "; check token, or get a new one from BotFather"
	case apiErr.Code == http.StatusNotFound:
		advice = "; check token and url"
	case apiErr.Code == http.StatusConflict && apiErr.mentions("webhook"):
		advice = "; this bot has a webhook, so remove it with deleteWebhook or use another bot"
	case apiErr.Code == http.StatusConflict:
		advice = "; another program is polling with this token, so stop it or use another bot"
	}
	return fmt.Sprintf("Telegram answered %d (%s)%s", apiErr.Code, apiErr.Description, advice)
}

// mentions reports whether the description contains any of the lower-case phrases. The API has only HTTP
// status codes, so the description is the only way to tell errors apart.
func (apiErr apiError) mentions(phrases ...string) bool {
	description := strings.ToLower(apiErr.Description)
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(description, phrase) })
}

func (apiErr apiError) classify() error {
	reason := channel.Rejected
	switch {
	case apiErr.Code >= http.StatusInternalServerError:
		return &channel.ServerError{Err: apiErr}
	case apiErr.Code == http.StatusForbidden, apiErr.Code == http.StatusRequestEntityTooLarge:
	case apiErr.Code != http.StatusBadRequest:
		reason = channel.Unavailable
	case apiErr.mentions("message to edit not found", "message can't be edited", "message_id_invalid"):
		reason = channel.BubbleGone
	case apiErr.mentions("message to be replied not found"):
		reason = channel.ReplyGone
	case apiErr.mentions("entity", "entities", "url"):
		reason = channel.BadMarkup
	}
	const day = 24 * 60 * 60
	return &channel.Refusal{Reason: reason, RetryAfter: time.Duration(min(max(apiErr.Parameters.RetryAfter, 0), day)) * time.Second, Err: apiErr}
}

// errorMentions reports whether err is an apiError that contains any of the lower-case phrases.
func errorMentions(err error, phrases ...string) bool {
	apiErr, ok := errors.AsType[apiError](err)
	return ok && apiErr.mentions(phrases...)
}
