package openaiapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"errand/internal/core/errs"
	"errand/internal/server/httplimit"
)

// An apiError is an error in the format of the OpenAI API.
type apiError struct {
	status  int
	Message string `json:"message"`
	Type    string `json:"type"`
	Param   string `json:"param,omitempty"`
	Code    string `json:"code,omitempty"`
}

func (p *apiError) Error() string { return p.Message }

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
	p, known := errors.AsType[*apiError](err)
	if !known {
		p = &apiError{status: http.StatusBadRequest, Message: err.Error()}
	}
	switch {
	case errors.Is(err, errs.ErrNotFound):
		p.status = http.StatusNotFound
	case errors.Is(err, errs.ErrTooLarge):
		p.status = http.StatusRequestEntityTooLarge
	case errors.Is(err, httplimit.ErrSlowBody):
		p.status = http.StatusRequestTimeout
	case errors.Is(err, errs.ErrBusy):
		p.status, p.Type = http.StatusTooManyRequests, "rate_limit_error"
	case !known && !errs.IsRefusal(err):
		p.status, p.Type = http.StatusInternalServerError, "server_error"
	}
	p.Type = cmp.Or(p.Type, "invalid_request_error")
	p.Message = httplimit.Shorten(p.Message, httplimit.MaxMessage)
	return p
}

// body wraps the error for use as a response body or as a stream event.
func (p *apiError) body() any {
	return struct {
		Error *apiError `json:"error"`
	}{p}
}

func (p *apiError) write(w http.ResponseWriter) { writeJSON(w, p.status, p.body()) }
