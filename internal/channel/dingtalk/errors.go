package dingtalk

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/text/redact"
)

// DingTalk's error codes.
const (
	codeQuotaSpent   = "Forbidden.AccessDenied.ApiCountLimitForOrg"
	codeNoPermission = "Forbidden.AccessDenied.AccessTokenPermissionDenied"
	codeIPDenied     = "Forbidden.AccessDenied.IpNotInWhiteList"
	codeBusy         = "-1"
)

var (
	badTokenCodes       = []string{"InvalidAuthentication", "40014", "42001"}
	badCredentialsCodes = []string{"invalidClientIdOrSecret", "authFailed"}
	tooFastCodes        = []string{"send.too.fast", "send.byToken.tooFast", "90002", "90018", "130101", "410100"}
)

// tooFastWait is the pause after a rate limit. DingTalk does not say how long to wait.
const tooFastWait = 2 * time.Second

// An apiError is an error response from DingTalk.
type apiError struct{ code, message string }

func (e apiError) Error() string {
	advice := ""
	switch {
	case slices.Contains(badCredentialsCodes, e.code):
		advice = "; check client_id and client_secret"
	case e.code == codeQuotaSpent:
		advice = channel.QuotaAdvice
	case e.code == codeNoPermission:
		advice = "; grant the app that permission and publish a version"
	case e.code == codeIPDenied:
		advice = "; add this machine to the app's IP allowlist"
	}
	return fmt.Sprintf("DingTalk answered %.80s (%s)%s", e.code, redact.Excerpt(e.message, 400), advice)
}

func (e apiError) classify(status int) error {
	switch {
	case e.code == codeQuotaSpent:
		return channel.RefuseForQuota(e)
	case status == http.StatusTooManyRequests || strings.Contains(e.code, "QpsLimit") || slices.Contains(tooFastCodes, e.code):
		return &channel.Refusal{Reason: channel.Unavailable, RetryAfter: tooFastWait, Err: e}
	case status >= http.StatusInternalServerError || e.code == codeBusy:
		return &channel.ServerError{Err: e}
	case status == http.StatusUnauthorized || e.code == codeNoPermission || e.code == codeIPDenied || slices.Contains(badTokenCodes, e.code):
		return channel.Refuse(channel.Unavailable, e)
	}
	return channel.Refuse(channel.Rejected, e)
}

func hasCode(err error, codes ...string) bool {
	e, ok := errors.AsType[apiError](err)
	return ok && slices.Contains(codes, e.code)
}
