package channel

import (
	"errors"
	"slices"
	"time"
)

// A Refusal is the error of an attempt that certainly showed nothing in the chat. After any other error from
// Send or Stream the outcome is unknown: the message may have been shown.
type Refusal struct {
	Reason Reason
	// RetryAfter is how long the platform asked the bot to wait, or zero.
	RetryAfter time.Duration
	Err        error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Refuse returns a Refusal without a RetryAfter.
func Refuse(reason Reason, err error) error { return &Refusal{Reason: reason, Err: err} }

// QuotaAdvice ends the message of an error that says that a platform's monthly quota is spent.
const QuotaAdvice = "; the account has used up this month's API calls, so upgrade its plan or wait for next month, and set stream: false to make them last"

// RefuseForQuota returns the Refusal for a spent quota. It is retried slowly, because an upgrade ends it at once.
func RefuseForQuota(err error) error {
	return &Refusal{Reason: Unavailable, RetryAfter: 5 * time.Minute, Err: err}
}

// A Reason tells the caller what to do after a Refusal.
type Reason int

// These are the reasons for a Refusal.
const (
	// Unavailable means that the request was not sent, or that the platform is busy or rejects the
	// credentials. The same request should be retried later.
	Unavailable Reason = iota
	// BadMarkup means that the formatting was rejected. The text should be sent without it.
	BadMarkup
	// BubbleGone means that the bubble has expired or was deleted. A new bubble may work.
	BubbleGone
	// ReplyGone means that the address's Reply cannot be used any more. Only Send may still work.
	ReplyGone
	// Rejected means that the chat or the message will never be accepted.
	Rejected
)

// A ServerError is an HTTP 5xx response or the platform's equivalent. The request may have taken effect.
type ServerError struct{ Err error }

func (e *ServerError) Error() string { return e.Err.Error() }
func (e *ServerError) Unwrap() error { return e.Err }

// A FatalError from Listen stops the Link from reconnecting. It is for cases where reconnecting would do
// harm, such as two processes that keep disconnecting each other.
type FatalError struct{ Err error }

func (e *FatalError) Error() string { return e.Err.Error() }
func (e *FatalError) Unwrap() error { return e.Err }

// IsRefusal reports whether err is a Refusal for one of the reasons. With no reasons, any Refusal counts.
func IsRefusal(err error, reasons ...Reason) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	return ok && (len(reasons) == 0 || slices.Contains(reasons, refusal.Reason))
}

// IsPermanent reports whether err is a Refusal that repeating the same call would cause again.
func IsPermanent(err error) bool { return IsRefusal(err) && !IsRefusal(err, Unavailable) }

// CannotDelete reports whether a request to delete a bubble was refused, and not just put off. See Frame.Discard.
func CannotDelete(err error) bool { return IsRefusal(err) && RetryAfter(err) == 0 }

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

// AsRefusal makes err a Refusal, unless it is nil or a Refusal already. Use it for a call that shows nothing
// in the chat even if it succeeds, such as a lookup or an upload.
func AsRefusal(err error) error {
	if err == nil || IsRefusal(err) {
		return err
	}
	return Refuse(Unavailable, err)
}

// AsUnknownOutcome removes the Refusal from err. Use it when an earlier call of the same attempt may already
// have shown something.
func AsUnknownOutcome(err error) error {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Err
	}
	return err
}
