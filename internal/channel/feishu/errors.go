package feishu

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

// Feishu's error codes.
const (
	codeBadCredentials     = 514
	codeUnknownApp         = 10003
	codeBadSecret          = 10014
	codeBadCardContent     = 11310
	codeCardCreateFailed   = 200220
	codeBadImage           = 200570
	codeNoSuchCard         = 200740
	codeCardTooOld         = 200750
	codeClickInProgress    = 200810
	codeCardTooLarge       = 200860
	codeBadParameter       = 230001
	codeNotInGroup         = 230002
	codeNoBot              = 230006
	codeRecalled           = 230011
	codeNotAvailable       = 230013
	codeNoSuchThread       = 230019
	codeChatRateLimited    = 230020
	codeTooLong            = 230025
	codeSendInProgress     = 230049
	codeBadCard            = 230099
	codeMessageGone        = 230110
	codeDeleted            = 231003
	codeCardKitFailed      = 300120
	codeTooManyElements    = 300305
	codeStaleSequence      = 300317
	codeAppRateLimited     = 99991400
	codeIPDenied           = 99991401
	codeQuotaSpent         = 99991403
	codeBadToken           = 99991663
	codeNoPermission       = 99991672
	codeTooManyConnections = 1000040350
)

// An apiError is an error response from Feishu.
type apiError struct {
	code    int
	message string
}

const credentialsAdvice = "; check app_id and app_secret, and for Lark set url to https://open.larksuite.com"

var adviceByCode = map[int]string{
	codeBadCredentials:     credentialsAdvice,
	codeUnknownApp:         credentialsAdvice,
	codeBadSecret:          credentialsAdvice,
	codeQuotaSpent:         channel.QuotaAdvice,
	codeNoBot:              "; add the Bot feature to the app and publish a version",
	codeNoPermission:       "; grant the app that permission and publish a version",
	codeNotInGroup:         "; add the bot to the group",
	codeNotAvailable:       "; add this person to the app's availability and publish a version",
	codeIPDenied:           "; add this machine to the app's IP allowlist",
	codeTooManyConnections: "; stop the other programs that use this app",
}

func (e apiError) Error() string {
	return fmt.Sprintf("Feishu answered %d (%s)%s", e.code, redact.Excerpt(e.message, 400), adviceByCode[e.code])
}

func (e apiError) classify(response channel.Response) error {
	refusal := &channel.Refusal{Reason: channel.Rejected, Err: e}
	switch e.code {
	case codeSendInProgress, codeCardKitFailed:
		return e
	case codeQuotaSpent:
		return channel.RefuseForQuota(e)
	case codeChatRateLimited, codeAppRateLimited, codeClickInProgress, codeBadToken, codeNoPermission, codeNoBot, codeIPDenied:
		refusal.Reason = channel.Unavailable
	case codeBadParameter, codeBadCard, codeBadCardContent, codeCardCreateFailed, codeBadImage,
		codeTooManyElements, codeCardTooLarge, codeTooLong:
		refusal.Reason = channel.BadMarkup
	case codeRecalled, codeDeleted, codeMessageGone, codeNoSuchThread, codeNoSuchCard, codeCardTooOld, codeStaleSequence:
		refusal.Reason = channel.BubbleGone
	default:
		if response.Status >= http.StatusInternalServerError {
			return &channel.ServerError{Err: e}
		}
		if response.Status == http.StatusTooManyRequests || response.Status == http.StatusUnauthorized {
			refusal.Reason = channel.Unavailable
		}
	}
	seconds, err := strconv.ParseUint(response.Header.Get("X-Ogw-Ratelimit-Reset"), 10, 16)
	if err == nil && refusal.Reason == channel.Unavailable {
		refusal.RetryAfter = time.Duration(seconds) * time.Second
	}
	return refusal
}

func hasCode(err error, code int) bool {
	e, ok := errors.AsType[apiError](err)
	return ok && e.code == code
}
