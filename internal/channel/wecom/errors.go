package wecom

import (
	"fmt"

	"errand/internal/channel"
)

const (
	codeBusy               = -1
	codeStreamConflict     = 6000
	codeTooLong            = 40058
	codeDuplicateTask      = 42014
	codeRateLimited        = 45009
	codeConcurrencyLimited = 45033
	codeURLUsed            = 60140
	codeRequestExpired     = 846604
	codeRequestUnknown     = 846605
	codeSendLimited        = 846607
	codeStreamExpired      = 846608
	codeNotSubscribed      = 846609
	codeBadCredentials     = 853000
)

// A receipt is WeCom's response to a request.
type receipt struct {
	code    int
	message string
	id      string // of an upload, or of what it has uploaded
}

// toError returns the error for a receipt whose code is not zero.
func (r receipt) toError(cmd string) error {
	reason, advice := channel.Unavailable, ""
	switch r.code {
	case codeBusy, codeStreamConflict, codeRateLimited, codeConcurrencyLimited, codeNotSubscribed:
	case codeSendLimited:
		advice = "; the chat's send rate is used up, or it has never written to the bot"
	case codeBadCredentials:
		advice = "; check bot_id and secret, and that the bot is in long-connection mode"
	case codeStreamExpired:
		reason = channel.BubbleGone
	case codeRequestExpired, codeRequestUnknown:
		reason = channel.ReplyGone
	case codeTooLong:
		reason = channel.Rejected
	default:
		reason = channel.Rejected
		if cmd == cmdRespond {
			reason = channel.ReplyGone // a push may still work
		}
	}
	return channel.Refuse(reason, fmt.Errorf("WeCom answered %d (%s)%s", r.code, r.message, advice))
}
