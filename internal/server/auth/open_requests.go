package auth

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"errand/internal/core/identity"
	"errand/internal/server/httplimit"
)

// errAccessEnded is why a request is cancelled when it may no longer act for its principal.
var errAccessEnded = errors.New("your access ended or changed during this request; send it again, or sign in again")

func accessEnded(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errAccessEnded) }

// serveWhileValid serves a request, and ends it if its credential is revoked or expires, or if its person's
// rights change. A stream is then cut, and a request that has had no answer gets 401. changed must be from
// before the holder was looked up.
func (c *Credentials) serveWhileValid(w http.ResponseWriter, r *http.Request, next http.Handler, caller holder, changed <-chan struct{}) {
	ctx := context.WithValue(WithPrincipal(r.Context(), caller.principal), credentialKey{}, caller.Credential)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		c.waitUntilInvalid(ctx, caller, changed)
		cancel(errAccessEnded)
	}()
	r = r.WithContext(ctx)
	r.Body = guardedBody{r.Body, ctx}
	// These never wait, and may themselves end the access, as when a token revokes itself.
	if r.Method == http.MethodDelete || r.Method == http.MethodPut {
		next.ServeHTTP(w, r)
		return
	}
	guarded := &guardedWriter{ResponseWriter: w, ctx: ctx}
	next.ServeHTTP(guarded, r)
	switch {
	case !accessEnded(ctx):
	case guarded.started:
		panic(http.ErrAbortHandler) // A clean end would make the response look complete.
	default:
		w.Header().Set("WWW-Authenticate", "Bearer")
		httplimit.WriteProblem(w, http.StatusUnauthorized, errAccessEnded.Error())
	}
}

// waitUntilInvalid returns when the holder has lost any right, when that cannot be checked, or when ctx is done.
func (c *Credentials) waitUntilInvalid(ctx context.Context, caller holder, changed <-chan struct{}) {
	var expired <-chan time.Time
	if !caller.Expires.IsZero() {
		expired = time.After(time.Until(caller.Expires))
	}
	for {
		select {
		case <-changed:
		case <-expired:
			return
		case <-ctx.Done():
			return
		}
		changed = c.Access.Changed()
		if now, err := c.findHash(caller.Hash); err != nil || !keepsRights(caller.principal, now.principal) {
			return
		}
	}
}

// keepsRights reports whether a person still has the same role, and all the ids that they had.
func keepsRights(before, now identity.Principal) bool {
	return now.Role == before.Role && !slices.ContainsFunc(before.IDs(), func(id identity.Person) bool { return !now.Is(id) })
}

// A guardedBody fails once the access has ended, so that a request that was sent slowly is not carried out.
type guardedBody struct {
	io.ReadCloser
	ctx context.Context
}

func (b guardedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if accessEnded(b.ctx) {
		return 0, errAccessEnded
	}
	return n, err
}

// A guardedWriter drops what a handler writes after the access has ended.
type guardedWriter struct {
	http.ResponseWriter
	ctx     context.Context
	started bool
}

// mayWrite reports whether the access still holds. If so, the response counts as started.
func (w *guardedWriter) mayWrite() bool {
	if accessEnded(w.ctx) {
		return false
	}
	w.started = true
	return true
}

func (w *guardedWriter) WriteHeader(status int) {
	if w.mayWrite() {
		w.ResponseWriter.WriteHeader(status)
	}
}

// Write reports no error for what it drops, because huma panics on one. The handler sees the cancelled context.
func (w *guardedWriter) Write(p []byte) (int, error) {
	if !w.mayWrite() {
		return len(p), nil
	}
	return w.ResponseWriter.Write(p)
}

// FlushError is used by http.ResponseController.
func (w *guardedWriter) FlushError() error {
	if !w.mayWrite() {
		return errAccessEnded
	}
	return http.NewResponseController(w.ResponseWriter).Flush()
}

// Flush implements http.Flusher.
func (w *guardedWriter) Flush() { _ = w.FlushError() }

// Unwrap is used by http.ResponseController.
func (w *guardedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
