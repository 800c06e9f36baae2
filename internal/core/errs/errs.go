// Package errs defines refusals: errors that a request caused, so that repeating the request
// unchanged does not help. Their messages are written for the person who made the request.
package errs

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for errors.Is. The API turns each kind into an HTTP status.
var (
	ErrNotFound  = errors.New("not found")
	ErrConflict  = errors.New("not possible in this state")
	ErrInvalid   = errors.New("invalid")
	ErrForbidden = errors.New("forbidden")
	ErrTooLarge  = errors.New("too large")
	ErrBusy      = errors.New("too many are waiting")
)

// Refuse returns a refusal that has the given message and matches kind.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

// IsRefusal reports whether err comes from Refuse.
func IsRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}
