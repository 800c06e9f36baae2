// Package auth authenticates HTTP requests. It checks the Host and Origin headers, and accepts the
// API token, a person's token or a browser's session. It also signs browsers in and out.
package auth

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/server/httplimit"
)

// These paths need no token. Each channel under CallbackPath checks its platform's signature, and each
// trigger under TriggerPath its secret.
const (
	HealthPath   = "/healthz"
	CallbackPath = "/channels/"
	TriggerPath  = "/triggers/"
)

// An Authenticator decides which requests reach the server's routes, and for whom they act.
type Authenticator struct {
	*Credentials
	// Hosts are the accepted host names, besides localhost and the host of the config's url. Other names
	// are refused, because a web page can point its own name at a loopback address.
	Hosts []string
	// ListenHost is the host that the server listens on. Unlike with Hosts, a page on another port of
	// this host counts as another site.
	ListenHost string
	// AnyAddress accepts every IP address as the host. It is for a server that listens beyond loopback.
	AnyAddress bool
	// UseOnce records a key, and reports whether the key is new. The record must survive a restart,
	// and all nodes must share it.
	UseOnce func(key string) (isNew bool, err error)
	// Provider is the OpenID Connect provider of the config.
	Provider *Provider
}

// Wrap returns a handler that serves /signin itself, and passes only accepted requests to next.
func (a *Authenticator) Wrap(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !a.isAllowedHost(r.Host):
			httplimit.WriteProblem(w, http.StatusForbidden, "this server does not go by that name; add it under hosts in errand.yaml")
		case !a.isAllowedOrigin(r):
			httplimit.WriteProblem(w, http.StatusForbidden, "requests from other sites' pages are refused")
		// These need no database, so that they also work when it is down.
		case r.URL.Path == HealthPath || strings.HasPrefix(r.URL.Path, CallbackPath),
			r.Method == http.MethodPost && strings.HasPrefix(r.URL.Path, TriggerPath):
			next.ServeHTTP(w, r)
		default:
			if err := a.serve(w, r, next); errors.Is(err, errNoCredential) {
				a.writeUnauthorized(w, r)
			} else if err != nil {
				httplimit.WriteProblem(w, http.StatusServiceUnavailable, "the database cannot check or record this sign-in; errand status shows why")
			}
		}
	})
}

// serve answers a request, unless it returns an error.
func (a *Authenticator) serve(w http.ResponseWriter, r *http.Request, next http.Handler) error {
	switch path := r.URL.Path; {
	case path == signInPath && r.Method == http.MethodDelete:
		return a.signOut(w, r)
	case path == signInPath:
		return a.handleLink(w, r)
	case strings.HasPrefix(path, providerPath):
		return a.handleProvider(w, r)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	hasToken := strings.EqualFold(scheme, "Bearer")
	if hasToken && subtle.ConstantTimeCompare([]byte(token), []byte(a.Token)) == 1 {
		next.ServeHTTP(w, r.WithContext(WithPrincipal(r.Context(), identity.Owner())))
		return nil
	}
	changed := a.Access.Changed() // This comes before the lookup, so that no change is missed.
	caller, err := holder{}, errNoCredential
	if hasToken {
		caller, err = a.find(domain.CredentialToken, token)
	}
	// A proxy in front of the page may add a bearer token of its own.
	if errors.Is(err, errNoCredential) {
		caller, err = a.findSession(r)
	}
	switch {
	case err != nil:
		return err
	case IsPage(r):
		next.ServeHTTP(w, r)
		return nil
	case caller.Kind == domain.CredentialSession && !a.hasSessionKey(r):
		return errNoCredential
	}
	a.markUsed(caller.Credential)
	a.serveWhileValid(w, r, next, caller, changed)
	return nil
}

// IsPage reports whether a request is for the workbench, which owns every path outside the other routes.
func IsPage(r *http.Request) bool {
	// The path is not cleaned. Otherwise an escaped "../" in a route's id would make the route look like a page.
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !strings.HasPrefix(r.URL.Path, CallbackPath) &&
		!slices.Contains([]string{"api", "v1", "a2a", "mcp", "metrics"}, first)
}

func (a *Authenticator) isAllowedHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil && (a.AnyAddress || address.IsLoopback()) {
		return true
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, a.ListenHost) || a.isListedHost(host)
}

func (a *Authenticator) isListedHost(host string) bool {
	if public, err := url.Parse(a.Access.Config().URL); err == nil && host != "" && strings.EqualFold(public.Hostname(), host) {
		return true
	}
	return slices.ContainsFunc(a.Hosts, func(listed string) bool { return strings.EqualFold(listed, host) })
}

func (a *Authenticator) isAllowedOrigin(r *http.Request) bool {
	if len(r.Header.Values("Origin")) == 0 {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || a.isListedHost(origin.Hostname()))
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
