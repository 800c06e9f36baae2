package channel

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"
)

// IsRefusal reports whether err is a Refusal for one of the reasons. With no reasons, any Refusal counts.
func IsRefusal(err error, reasons ...Reason) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && (len(reasons) == 0 || slices.Contains(reasons, refusal.Reason))
}

// IsPermanent reports whether err is a Refusal that repeating the same call would cause again.
func IsPermanent(err error) bool { return IsRefusal(err) && !IsRefusal(err, Unavailable) }

// IsServerError reports whether err is or wraps a ServerError.
func IsServerError(err error) bool {
	_, ok := errors.AsType[*ServerError](err)
	return ok
}

// RetryAfter returns how long the platform asked the bot to wait in err, or zero.
func RetryAfter(err error) time.Duration {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.RetryAfter
	}
	return 0
}

// RetryRateLimited repeats call for as long as the platform asks for a wait, and returns its last error. It is
// for the requests of Listen. Send and Stream must not use it, because delivery retries those.
func RetryRateLimited(ctx context.Context, log *slog.Logger, call func() error) error {
	for {
		err := call()
		wait := RetryAfter(err)
		if wait <= 0 {
			return err
		}
		log.Warn("the platform asks for a pause", "wait", wait)
		Sleep(ctx, wait)
	}
}

// Sleep waits for d, or until ctx is done.
func Sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}

// AsRefusal makes err a Refusal, unless it is nil or a Refusal already. Use it for a call that shows nothing
// in the chat even if it succeeds, such as a lookup or an upload.
func AsRefusal(err error) error {
	if err == nil || IsRefusal(err) {
		return err
	}
	return Refuse(Unavailable, err)
}

// EncodeJSON encodes one of an adapter's own types, which cannot fail. It does not escape HTML, because some
// platforms limit the size of a request.
func EncodeJSON(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}
