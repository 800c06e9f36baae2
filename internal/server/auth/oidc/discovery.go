package oidc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
)

// discoveryLifetime is how long the provider's settings and keys are cached. After it, a key that the provider
// has withdrawn is no longer accepted. A new key is fetched as soon as a token uses it.
const discoveryLifetime = time.Hour

// A provider is the result of discovery.
type provider struct {
	Issuer      string   `json:"issuer"`
	KeysURL     string   `json:"jwks_uri"`
	Scopes      []string `json:"scopes_supported"`
	AuthMethods []string `json:"token_endpoint_auth_methods_supported"`
	PKCEMethods []string `json:"code_challenge_methods_supported"`

	remote  *gooidc.Provider
	expires time.Time
}

// provider returns the cached provider, or discovers it. Concurrent callers share one discovery, and a failure
// is not cached.
func (c *Client) provider(ctx context.Context) (*provider, error) {
	if p := c.cached.Load(); p != nil && time.Now().Before(p.expires) {
		return p, nil
	}
	done := c.discoveries.DoChan("", func() (any, error) {
		p, err := c.discover(context.WithoutCancel(ctx))
		c.cached.Store(p)
		return p, err
	})
	select {
	case result := <-done:
		return result.Val.(*provider), result.Err
	case <-ctx.Done():
		return nil, fmt.Errorf("wait for the provider: %w; sign in again", ctx.Err())
	}
}

func (c *Client) discover(ctx context.Context) (*provider, error) {
	if err := c.settings.validate(); err != nil {
		return nil, err
	}
	ctx, issuer := gooidc.ClientContext(ctx, c.http), c.settings.Issuer
	remote, err := gooidc.NewProvider(ctx, issuer)
	if mismatch, ok := errors.AsType[*gooidc.IssuerMismatchError](err); ok {
		if strings.TrimSuffix(mismatch.Discovered, "/") != strings.TrimSuffix(issuer, "/") {
			return nil, fmt.Errorf("the provider at %s calls itself %q; correct the issuer, or the provider's own address",
				issuer, quote(c.redactor(), mismatch.Discovered))
		}
		// Tokens have the provider's spelling, with or without the slash.
		remote, err = gooidc.NewProvider(ctx, mismatch.Discovered)
	}
	p := &provider{remote: remote, expires: time.Now().Add(discoveryLifetime)}
	if err == nil {
		err = remote.Claims(p)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings of the provider %s (%s); check the issuer, and that this server can reach it",
			issuer, quote(c.redactor(), err.Error()))
	}
	if err := p.validate(); err != nil {
		return nil, err
	}
	return p, nil
}

func (s Settings) validate() error {
	u, err := url.Parse(s.Issuer)
	switch {
	case err != nil || u.Host == "" || u.User != nil || strings.ContainsAny(s.Issuer, "?#"):
		// The value is not shown, because it may contain a password.
		return errors.New("the issuer is not a plain URL; set it to the provider's address, such as https://id.example.com")
	case !isProtected(s.Issuer, s.Issuer):
		return fmt.Errorf("the issuer %s does not use https; use https, or http only on loopback", s.Issuer)
	case strings.Contains(u.Path, "/.well-known/openid-configuration"):
		return errors.New("the issuer is the address of the provider's settings; remove /.well-known/openid-configuration from it")
	case s.ClientID == "":
		return errors.New("the client_id is empty; register an application at the provider, and set its id")
	}
	return nil
}

func (p *provider) validate() error {
	endpoints := map[string]string{
		"authorization_endpoint": p.remote.Endpoint().AuthURL, "token_endpoint": p.remote.Endpoint().TokenURL, "jwks_uri": p.KeysURL,
	}
	if userInfo := p.remote.UserInfoEndpoint(); userInfo != "" {
		endpoints["userinfo_endpoint"] = userInfo
	}
	for name, address := range endpoints {
		if !isProtected(address, p.Issuer) {
			return fmt.Errorf("the %s of the provider %s is missing or does not use https; correct the provider's own address", name, p.Issuer)
		}
	}
	// Some providers support PKCE and list no methods.
	if len(p.PKCEMethods) > 0 && !slices.Contains(p.PKCEMethods, "S256") {
		return fmt.Errorf("the provider %s does not offer PKCE with S256; turn it on at the provider", p.Issuer)
	}
	return nil
}

func (c *Client) checkKeys(ctx context.Context, p *provider) error {
	count, err := c.countKeys(ctx, p.KeysURL)
	switch {
	case err != nil:
		return fmt.Errorf("cannot read the keys of the provider %s (%s); check that this server can reach them", p.Issuer, quote(c.redactor(), err.Error()))
	case count == 0:
		return fmt.Errorf("the provider %s publishes no keys; make it sign ID tokens with a key pair, such as RS256", p.Issuer)
	}
	return nil
}

func (c *Client) countKeys(ctx context.Context, keysURL string) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, keysURL, nil)
	if err != nil {
		return 0, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	var set struct {
		Keys []struct{} `json:"keys"`
	}
	err = json.NewDecoder(response.Body).Decode(&set)
	return len(set.Keys), err
}
