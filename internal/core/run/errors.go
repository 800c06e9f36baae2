package run

import (
	"errors"
	"fmt"
)

// The kinds of refusal, for errors.Is.
var (
	ErrNotFound  = errors.New("not found")
	ErrConflict  = errors.New("not possible in this state")
	ErrInvalid   = errors.New("invalid")
	ErrForbidden = errors.New("forbidden")
	ErrTooLarge  = errors.New("too large")
	ErrBusy      = errors.New("too many are waiting")
)

// Refuse returns an error with a message of its own that also matches kind.
func Refuse(kind error, format string, args ...any) error {
	return refusal{kind, fmt.Sprintf(format, args...)}
}

type refusal struct {
	kind    error
	message string
}

func (r refusal) Error() string { return r.message }
func (r refusal) Unwrap() error { return r.kind }

// IsRefusal reports whether err comes from Refuse, so that asking again would be of no use.
func IsRefusal(err error) bool {
	_, is := errors.AsType[refusal](err)
	return is
}
