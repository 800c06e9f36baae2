// Package oidc signs people in through an OpenID Connect provider. It uses the authorization code flow with
// PKCE, a state and a nonce. It finds out who a person is; the caller decides whether to admit them.
//
// Errors contain no code, token or secret. They may quote the provider, so a page must show them as text.
package oidc

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"
	"golang.org/x/sync/singleflight"

	"errand/internal/text/redact"
)

// maxCallbackBytes limits the query that the browser brings back from the provider.
const maxCallbackBytes = 16 << 10

// Settings name a provider, and the application that is registered there.
type Settings struct {
	// Issuer is an https URL, or an http URL on loopback. A slash at its end makes no difference.
	Issuer   string
	ClientID string
	// ClientSecret is empty for a public client.
	ClientSecret string
	// Groups fills Identity.Groups, and asks for the groups scope if the provider offers it.
	Groups bool
}

// An Identity is what the provider says about a person. Only Issuer and Subject are always set, and only they
// never change.
type Identity struct {
	Issuer, Subject string
	// Email proves nothing unless EmailVerified is true.
	Email          string
	EmailVerified  bool
	Name, Username string
	Groups         []string
}

// A Client signs people in through one provider. It is safe for concurrent use. It stores nothing about a
// sign-in, so one node can start it and another can finish it.
type Client struct {
	settings    Settings
	http        *http.Client
	cached      atomic.Pointer[provider]
	discoveries singleflight.Group
}

// New returns a Client that sends its requests through the transport of client, which may be nil.
// It does not use the network.
func New(s Settings, client *http.Client) *Client {
	return &Client{settings: s, http: limitedClient(client, s.Issuer)}
}

// Start redirects the browser to the provider, which later sends it to redirectURL. The request must be for the
// host of redirectURL, or the cookie will not come back. After an error, nothing has been written to w.
func (c *Client) Start(w http.ResponseWriter, r *http.Request, redirectURL string) error {
	cookies, err := newAttemptCookies(redirectURL)
	if err != nil {
		return err
	}
	p, err := c.provider(r.Context())
	if err != nil {
		return err
	}
	a := newAttempt()
	cookies.add(w, r, a)
	w.Header().Set("Cache-Control", "no-store")
	target := c.oauthConfig(p, redirectURL).AuthCodeURL(a.state, gooidc.Nonce(a.nonce), oauth2.S256ChallengeOption(a.verifier))
	http.Redirect(w, r, target, http.StatusSeeOther)
	return nil
}

// Finish checks the request to redirectURL, which must be the URL given to Start, and returns who signed in.
// It removes the cookie of this sign-in, and leaves the status and the body of the response to the caller.
func (c *Client) Finish(w http.ResponseWriter, r *http.Request, redirectURL string) (Identity, error) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("Referrer-Policy", "no-referrer") // The URL contains the code.
	cookies, err := newAttemptCookies(redirectURL)
	if err != nil {
		return Identity{}, err
	}
	if len(r.URL.RawQuery) > maxCallbackBytes {
		return Identity{}, fmt.Errorf("the provider's answer is longer than %d bytes; sign in again", maxCallbackBytes)
	}
	// The state is checked first, so that a link from a stranger cannot put its own text into an error.
	query := r.URL.Query()
	a, err := cookies.take(w, r, query.Get("state"))
	if err != nil {
		return Identity{}, err
	}
	p, err := c.provider(r.Context())
	if err != nil {
		return Identity{}, err
	}
	secrets := c.redactor(query.Get("code"), a.verifier)
	if err := checkCallback(query, p.Issuer, secrets); err != nil {
		return Identity{}, err
	}
	ctx := gooidc.ClientContext(r.Context(), c.http)
	token, err := c.exchange(ctx, p, redirectURL, query.Get("code"), a.verifier)
	if err != nil {
		return Identity{}, exchangeError(err, secrets)
	}
	rawIDToken, _ := token.Extra("id_token").(string)
	secrets.Add(token.AccessToken, token.RefreshToken, rawIDToken)
	found, err := c.verifyIDToken(ctx, p, rawIDToken, a.nonce, secrets)
	if err != nil {
		return Identity{}, err
	}
	if err := c.addUserInfo(ctx, p, token, &found, secrets); err != nil {
		return Identity{}, err
	}
	return found.identity(p.Issuer, c.settings.Groups)
}

// Check reports whether the provider can be used now. It reads the provider's settings and keys, not the cache.
// Only a sign-in can show whether the provider accepts the client's id, secret and redirect URL.
func (c *Client) Check(ctx context.Context) error {
	p, err := c.discover(ctx)
	if err != nil {
		return err
	}
	return c.checkKeys(ctx, p)
}

func checkCallback(query url.Values, issuer string, secrets *redact.Redactor) error {
	refusal := quote(secrets, query.Get("error")+" "+query.Get("error_description"))
	switch {
	case query.Has("iss") && query.Get("iss") != issuer: // RFC 9207
		return fmt.Errorf("the answer is from another provider than %s; sign in again", issuer)
	case query.Get("error") == "access_denied":
		return fmt.Errorf("the sign-in was cancelled or not allowed (%s); sign in again, or ask the provider's administrator for access", refusal)
	case query.Has("error"):
		return fmt.Errorf("the provider refused the sign-in (%s); check the application's settings at the provider", refusal)
	case query.Get("code") == "":
		return errors.New("the provider's answer has no code; sign in again")
	}
	return nil
}

func (c *Client) oauthConfig(p *provider, redirectURL string) *oauth2.Config {
	scopes := []string{gooidc.ScopeOpenID, gooidc.ScopeEmail, gooidc.ScopeProfile}
	// Some providers refuse a request with a scope that they do not know.
	if c.settings.Groups && slices.Contains(p.Scopes, "groups") {
		scopes = append(scopes, "groups")
	}
	return &oauth2.Config{
		ClientID: c.settings.ClientID, ClientSecret: c.settings.ClientSecret,
		Endpoint: p.remote.Endpoint(), RedirectURL: redirectURL, Scopes: scopes,
	}
}
