package httplimit

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/storage/store"
)

// MaxMessage is the size limit of one error message, in bytes.
const MaxMessage = 2000

// WriteProblem sends an error response in the format of RFC 9457.
func WriteProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(client.Problem{Status: status, Title: http.StatusText(status), Detail: Shorten(detail, MaxMessage)})
}

// Status returns the HTTP status for an error.
func Status(err error) int {
	for kind, status := range map[error]int{
		errs.ErrNotFound: http.StatusNotFound, errs.ErrConflict: http.StatusConflict, errs.ErrInvalid: http.StatusUnprocessableEntity,
		errs.ErrForbidden: http.StatusForbidden, errs.ErrTooLarge: http.StatusRequestEntityTooLarge, errs.ErrBusy: http.StatusTooManyRequests,
		store.ErrEvicted: http.StatusServiceUnavailable, ErrSlowBody: http.StatusRequestTimeout,
	} {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusInternalServerError
}

// Shorten cuts the middle out of a message that is over limit bytes. A long message usually quotes a value from
// the request, so the cause is at its start and the next step is at its end.
func Shorten(message string, limit int) string {
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit/2]+"…"+message[len(message)-limit/2:], "")
}
