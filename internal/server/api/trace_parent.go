package api

import (
	"net/http"

	"errand/internal/core/trace"
)

// withTraceParent puts a request's traceparent header into its context, for the runs that it starts.
func withTraceParent(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if header := r.Header.Get("Traceparent"); header != "" {
			r = r.WithContext(trace.WithParent(r.Context(), header))
		}
		next.ServeHTTP(w, r)
	})
}
