package api

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"errand/internal/client"
)

// A Door says who may come in.
type Door struct {
	Token string
	// Hosts are the names that the server may be addressed by, besides localhost. A web page can
	// point a name of its own at loopback, so no other name is accepted.
	Hosts []string
	// Bound is the host that the server listens on. Unlike Hosts, its other ports are other sites.
	Bound string
	// AnyAddress also accepts IP addresses beyond loopback, for a server that listens there.
	AnyAddress bool
	// Guest reports whether a request has a token of its own for the one route that it asks for.
	Guest func(*http.Request) bool
}

func (d Door) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case !d.knownHost(r.Host):
			writeProblem(w, http.StatusForbidden, "this server does not go by that name; add it under hosts in errand.yaml")
		case !d.ownOrigin(r):
			writeProblem(w, http.StatusForbidden, "requests from other sites' pages are refused")
		case r.URL.Path == signInPath:
			d.signIn(w, r)
		case !d.admits(r):
			turnAway(w, r)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (d Door) admits(r *http.Request) bool {
	if r.URL.Path == healthPath || strings.HasPrefix(r.URL.Path, callbackPath) || d.hasToken(r) || d.Guest(r) {
		return true
	}
	cookie, key := d.session(r)
	return key || cookie && isPage(r)
}

// isPage reports whether a request is for the workbench, which has every path that no route might have.
func isPage(r *http.Request) bool {
	// The path is not cleaned: an escaped "../" within a route's id would then pass for a page.
	first, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && !strings.HasPrefix(r.URL.Path, callbackPath) &&
		!slices.Contains([]string{"api", "v1", "mcp", "metrics"}, first)
}

func (d Door) knownHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	if address, err := netip.ParseAddr(host); err == nil && (d.AnyAddress || address.IsLoopback()) {
		return true
	}
	return strings.EqualFold(host, "localhost") || strings.EqualFold(host, d.Bound) || d.lists(host)
}

func (d Door) lists(host string) bool {
	return slices.ContainsFunc(d.Hosts, func(known string) bool { return strings.EqualFold(known, host) })
}

func (d Door) ownOrigin(r *http.Request) bool {
	if len(r.Header.Values("Origin")) == 0 {
		return true
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	return err == nil && origin.Host != "" && (strings.EqualFold(origin.Host, r.Host) || d.lists(origin.Hostname()))
}

func (d Door) hasToken(r *http.Request) bool {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	return strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(token), []byte(d.Token)) == 1
}

func writeProblem(w http.ResponseWriter, status int, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(client.Problem{Status: status, Title: http.StatusText(status), Detail: detail})
}
