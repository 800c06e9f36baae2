// Package httplimit bounds the time and the memory that one HTTP client can use, and the size of a refusal.
//
// The time limits apply to progress and not to the whole request. So an event stream, a long poll or a
// large upload on a slow link can take as long as it needs.
package httplimit

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

const (
	// maxPath and maxQuery are the size limits of a URL's parts, in bytes.
	maxPath  = 4 << 10
	maxQuery = 16 << 10

	// readTimeout is how far a request body may fall behind minReadRate, which is in bytes per second.
	readTimeout = 30 * time.Second
	minReadRate = 500
	// maxRead bounds one read, because net/http returns from a chunked read only when the buffer or the
	// chunk is full. This many bytes arrive within readTimeout at minReadRate.
	maxRead = 8 << 10
	// drainTimeout is how long a refusal waits for the rest of the request body.
	drainTimeout = time.Second
)

// ErrSlowBody is the error of a request body that has stalled or arrives too slowly.
var ErrSlowBody = fmt.Errorf("the request body stalled for %v, or arrived at under %d bytes a second; send it again", readTimeout, minReadRate)

// Handler refuses long URLs, and ends a request whose body is too slow, whether or not next reads the body.
func Handler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Body != http.NoBody {
			body := &timedBody{ReadCloser: r.Body, control: http.NewResponseController(w), allowance: readTimeout}
			// This first deadline covers net/http, which reads the rest of a body that the handler has left.
			body.setDeadline()
			w = &responseWriter{w, body, r.Header.Get("Expect") != ""}
			r = r.WithContext(r.Context()) // net/http still needs the original request and its body.
			r.Body = body
		}
		if len(r.URL.EscapedPath()) > maxPath || len(r.URL.RawQuery) > maxQuery {
			WriteProblem(w, http.StatusRequestURITooLong, fmt.Sprintf("a path can have %d KiB, and a query %d KiB", maxPath>>10, maxQuery>>10))
			return
		}
		next.ServeHTTP(w, r)
	})
}

// A timedBody is a request body that fails with ErrSlowBody if it arrives too slowly.
type timedBody struct {
	io.ReadCloser
	control *http.ResponseController
	// allowance is how long the next read may wait. Waiting reduces it, and each byte increases it.
	allowance time.Duration
	// handlerDeadline is the handler's own deadline for the whole body, or zero.
	handlerDeadline time.Time
	// err is the error that ended the body, usually io.EOF.
	err error
}

func (b *timedBody) setDeadline() {
	// At the end of the body net/http clears the deadline, and starts a read that detects a disconnect.
	// A deadline on that read would cancel the request.
	if b.err != nil {
		return
	}
	deadline := time.Now().Add(b.allowance)
	if !b.handlerDeadline.IsZero() && b.handlerDeadline.Before(deadline) {
		deadline = b.handlerDeadline
	}
	_ = b.control.SetReadDeadline(deadline) // It fails only on a closed connection.
}

func (b *timedBody) Read(buf []byte) (int, error) {
	if b.err != nil {
		return 0, b.err
	}
	b.setDeadline()
	start := time.Now()
	n, err := b.ReadCloser.Read(buf[:min(len(buf), maxRead)])
	b.allowance = min(readTimeout, b.allowance-time.Since(start)+time.Duration(n)*time.Second/minReadRate)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		b.err = ErrSlowBody
	}
	b.err = cmp.Or(b.err, err)
	return n, b.err
}

// A responseWriter answers a request that has a body.
type responseWriter struct {
	http.ResponseWriter
	body *timedBody
	// expectsContinue means that the client sends the body only if the server starts to read it.
	expectsContinue bool
}

// WriteHeader discards the unread body for up to drainTimeout before a refusal. Closing a connection with unread
// data resets it, so the client could lose the refusal. If the body takes longer, the connection is not reused.
func (w *responseWriter) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		_ = w.SetReadDeadline(time.Now().Add(drainTimeout))
		if !w.expectsContinue {
			_, _ = io.Copy(io.Discard, w.body)
		}
		if !errors.Is(w.body.err, io.EOF) {
			w.Header().Set("Connection", "close")
		}
	}
	w.ResponseWriter.WriteHeader(status)
}

// SetReadDeadline lets a handler shorten the time for the body, but not extend it.
func (w *responseWriter) SetReadDeadline(deadline time.Time) error {
	w.body.handlerDeadline = deadline
	w.body.setDeadline()
	return nil
}

// Unwrap gives http.ResponseController access to the other methods, such as Flush.
func (w *responseWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
