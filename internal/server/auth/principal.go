package auth

import (
	"context"
	"net/http"

	"errand/internal/core/identity"
	"errand/internal/server/httplimit"
)

type principalKey struct{}

// WithPrincipal returns a context that carries a request's principal.
func WithPrincipal(ctx context.Context, principal identity.Principal) context.Context {
	return context.WithValue(ctx, principalKey{}, principal)
}

// Principal returns who a request acts for. If it was not authenticated, the result may do nothing.
func Principal(ctx context.Context) identity.Principal {
	principal, _ := ctx.Value(principalKey{}).(identity.Principal)
	return principal
}

// Require returns a handler that refuses requests whose principal may not take the action.
func Require(action identity.Action, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := Principal(r.Context()).Check(action); err != nil {
			httplimit.WriteProblem(w, http.StatusForbidden, err.Error())
			return
		}
		next.ServeHTTP(w, r)
	})
}
