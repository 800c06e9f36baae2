package openaiapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"time"

	"errand/internal/core/errs"
	"errand/internal/engine/budget"
	"errand/internal/server/httplimit"
)

// An apiError is an error in the format of the OpenAI API.
type apiError struct {
	status int
	// resets is when a budget that is used up starts again. It is zero for other errors.
	resets  time.Time
	Message string `json:"message"`
	Type    string `json:"type"`
	Param   string `json:"param,omitempty"`
	Code    string `json:"code,omitempty"`
}

func (e *apiError) Error() string { return e.Message }

// invalidParam returns the error for a wrong parameter.
func invalidParam(param, format string, args ...any) error {
	return &apiError{status: http.StatusBadRequest, Param: param, Message: fmt.Sprintf(format, args...)}
}

// unsupportedParam returns the error for a feature that runs do not have.
func unsupportedParam(param, why string) error {
	return &apiError{status: http.StatusBadRequest, Param: param, Code: "unsupported_parameter", Message: param + " is not supported: " + why}
}

// runError returns the error for a run that gave no answer. Its status is 424, because clients retry any
// status from 500 up, and the run may already have done part of its work.
func runError(code, format string, args ...any) *apiError {
	return &apiError{status: http.StatusFailedDependency, Type: "server_error", Code: code, Message: fmt.Sprintf(format, args...)}
}

func toAPIError(err error) *apiError {
	e, known := errors.AsType[*apiError](err)
	if !known {
		e = &apiError{status: http.StatusBadRequest, Message: err.Error()}
	}
	exceeded, isOverBudget := errors.AsType[*budget.ExceededError](err)
	switch status := httplimit.Status(err); {
	case isOverBudget:
		e.status, e.Type, e.Code, e.resets = status, "insufficient_quota", "insufficient_quota", exceeded.Resets
	case status == http.StatusForbidden, status == http.StatusNotFound, status == http.StatusRequestEntityTooLarge, status == http.StatusRequestTimeout:
		e.status = status
	case status == http.StatusTooManyRequests:
		e.status, e.Type = status, "rate_limit_error"
	case !known && !errs.IsRefusal(err):
		e.status, e.Type = http.StatusInternalServerError, "server_error"
	}
	e.Type = cmp.Or(e.Type, "invalid_request_error")
	e.Message = httplimit.Shorten(e.Message, httplimit.MaxMessage)
	return e
}

// body wraps the error for use as a response body or as a stream event.
func (e *apiError) body() any {
	return struct {
		Error *apiError `json:"error"`
	}{e}
}

func (e *apiError) write(w http.ResponseWriter) {
	if !e.resets.IsZero() { // Clients would otherwise retry a 429 within seconds.
		w.Header().Set("X-Should-Retry", "false")
		w.Header().Set("Retry-After", e.resets.UTC().Format(http.TimeFormat))
	}
	writeJSON(w, e.status, e.body())
}
