package openai

import (
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

// The statuses, the count and the backoff are those of OpenAI's own client libraries. A server that names its
// wait gets one more try, but only if that wait is at most maxRetryWait.
const (
	maxRetries      = 2
	maxAskedRetries = 3
	firstBackoff    = 500 * time.Millisecond
	maxRetryWait    = time.Minute
)

// retryDelay returns the wait before a refused request is sent again, and how many retries it may have in all.
func retryDelay(r *response, retries int, repeatable bool) (wait time.Duration, limit int) {
	wait, asked := retryAfter(r.header)
	advice := r.header.Get("X-Should-Retry")
	temporary := advice == "true" || r.status >= http.StatusInternalServerError ||
		r.status == http.StatusRequestTimeout || r.status == http.StatusConflict || r.status == http.StatusTooManyRequests
	isBusy := asked && (r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable)
	switch {
	case advice == "false" || !temporary || !repeatable && !isBusy:
		return 0, 0
	case asked:
		return wait, maxAskedRetries
	}
	wait = firstBackoff << retries
	return (wait - rand.N(wait/4)).Round(time.Millisecond), maxRetries //nolint:gosec // it only spreads the retries
}

// retryAfter returns the delay that a server requests, in milliseconds, in seconds or as a date.
func retryAfter(header http.Header) (wait time.Duration, asked bool) {
	if millis, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil && millis >= 0 {
		return time.Duration(min(millis, 1e12) * float64(time.Millisecond)), true
	}
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseFloat(value, 64); err == nil && seconds >= 0 {
		return time.Duration(min(seconds, 1e9) * float64(time.Second)), true
	}
	date, err := http.ParseTime(value)
	return max(time.Until(date), 0).Round(time.Millisecond), err == nil
}
