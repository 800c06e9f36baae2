package channel

import "time"

// A Refusal is a failed attempt that certainly showed nothing. Any other error from Send or Stream
// means that the outcome is unknown: the text may have been written and never confirmed.
type Refusal struct {
	Reason Reason
	// RetryAfter is the wait that the platform asked for, if any.
	RetryAfter time.Duration
	Err        error
}

func (r *Refusal) Error() string { return r.Err.Error() }
func (r *Refusal) Unwrap() error { return r.Err }

// Refuse returns a Refusal with no wait.
func Refuse(reason Reason, err error) error { return &Refusal{Reason: reason, Err: err} }

// A Reason says what to do about a Refusal.
type Reason int

// The reasons for a Refusal.
const (
	// Unavailable: nothing was written, or the platform is busy or rejects the credentials. Try the
	// same again later.
	Unavailable Reason = iota
	// BadMarkup: send the text plain.
	BadMarkup
	// BubbleGone: this bubble has expired or was deleted. A new one may work.
	BubbleGone
	// ReplyGone: the address's Reply can no longer be used. Only Send may work.
	ReplyGone
	// Rejected: the chat or the message will never be accepted.
	Rejected
)

// A ServerError is an HTTP 5xx response or the platform's equivalent. The request may have taken effect.
type ServerError struct{ Err error }

func (e *ServerError) Error() string { return e.Err.Error() }
func (e *ServerError) Unwrap() error { return e.Err }

// A FatalError ends Listen for good, where connecting again would do harm: two processes that each
// evict the other, say.
type FatalError struct{ Err error }

func (h *FatalError) Error() string { return h.Err.Error() }
func (h *FatalError) Unwrap() error { return h.Err }
