package run

import "errand/internal/core/errs"

// The kinds of refusal, for errors.Is.
var (
	ErrNotFound, ErrConflict, ErrInvalid, ErrForbidden, ErrTooLarge, ErrBusy = errs.ErrNotFound, errs.ErrConflict, errs.ErrInvalid, errs.ErrForbidden, errs.ErrTooLarge, errs.ErrBusy

	Refuse, IsRefusal = errs.Refuse, errs.IsRefusal
)
