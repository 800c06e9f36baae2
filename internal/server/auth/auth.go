// Package auth authenticates HTTP requests. It checks the Host and Origin headers, and accepts the
// API token or a browser's session.
package auth

import (
	"context"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"errand/internal/core/identity"
	"errand/internal/server/httplimit"
)

// These paths need no token. Each channel under CallbackPath checks its platform's signature.
const (
	HealthPath   = "/healthz"
	CallbackPath = "/channels/"
)

// An Authenticator decides which requests reach the server's routes.
type Authenticator struct {
	// Token is the API token. It also signs sign-in links and sessions.
	Token string
	// Hosts are the accepted host names, besides localhost. Other names are refused, because a web
	// page can point its own name at a loopback address.
	Hosts []string
	// ListenHost is the host that the server listens on. Unlike with Hosts, a page on another port of
	// this host counts as another site.
	ListenHost string
	// AnyAddress accepts every IP address as the host. It is for a server that listens beyond loopback.
	AnyAddress bool
	// UseOnce records a key, and reports whether the key is new. The record must survive a restart,
	// and all nodes must share it.
	UseOnce func(key string) (isNew bool, err error)
}

// Wrap returns a handler that serves /signin itself, and passes only accepted requests to next.
func (a Authenticator) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !a.isAllowedHost(r.Host):
			httplimit.WriteProblem(w, http.StatusForbidden, "this server does not go by that name; add it under hosts in errand.yaml")
		case !a.isAllowedOrigin(r):
			httplimit.WriteProblem(w, http.StatusForbidden, "requests from other sites' pages are refused")
		case r.URL.Path == signInPath:
			a.handleSignIn(w, r)
		case a.isOwner(r):
			next.ServeHTTP(w, r.WithContext(WithPrincipal(r.Context(), identity.Owner())))
		case a.needsNoPrincipal(r):
			next.ServeHTTP(w, r)
		default:
			writeUnauthorized(w, r)
		}
	})
}

func (a Authenticator) isOwner(r *http.Request) bool {
	_, hasKey := a.checkSession(r)
	return hasKey || a.hasAPIToken(r)
}

// needsNoPrincipal reports whether a request is public, is checked by its own route, or only loads the page.
func (a Authenticator) needsNoPrincipal(r *http.Request) bool {
	hasCookie, _ := a.checkSession(r)
	return r.URL.Path == HealthPath || strings.HasPrefix(r.URL.Path, CallbackPath) || hasCookie && IsPage(r)
}

// IsPage reports whether a request is for the workbench, which owns every path outside the other routes.
func IsPage(r *http.Request) bool {
	// The path is not cleaned. Otherwise an escaped "../" in a route's id would make the route look like a page.
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !strings.HasPrefix(r.URL.Path, CallbackPath) &&
		!slices.Contains([]string{"api", "v1", "mcp", "metrics"}, first)
}

func (a Authenticator) isAllowedHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil && (a.AnyAddress || address.IsLoopback()) {
		return true
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, a.ListenHost) || a.isListedHost(host)
}

func (a Authenticator) isListedHost(host string) bool {
	return slices.ContainsFunc(a.Hosts, func(listed string) bool { return strings.EqualFold(listed, host) })
}

func (a Authenticator) isAllowedOrigin(r *http.Request) bool {
	if len(r.Header.Values("Origin")) == 0 {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || a.isListedHost(origin.Hostname()))
}

func (a Authenticator) hasAPIToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(a.Token)) == 1
}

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
