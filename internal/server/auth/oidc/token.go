package oidc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	gooidc "github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"errand/internal/text/redact"
)

// exchange trades the code for tokens. A provider may accept the secret in only one place, set for each
// application, so the other place is tried after "invalid_client". The oauth2 package would try again after any
// error, which sends a used code twice and hides the first cause.
func (c *Client) exchange(ctx context.Context, p *provider, redirectURL, code, verifier string) (token *oauth2.Token, err error) {
	config := c.oauthConfig(p, redirectURL)
	for _, style := range c.authStyles(p) {
		config.Endpoint.AuthStyle = style
		token, err = config.Exchange(ctx, code, oauth2.VerifierOption(verifier))
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); !ok || refusal.ErrorCode != "invalid_client" {
			break
		}
	}
	return token, err
}

func (c *Client) authStyles(p *provider) []oauth2.AuthStyle {
	if c.settings.ClientSecret == "" || len(p.AuthMethods) > 0 && !slices.Contains(p.AuthMethods, "client_secret_basic") {
		return []oauth2.AuthStyle{oauth2.AuthStyleInParams}
	}
	return []oauth2.AuthStyle{oauth2.AuthStyleInHeader, oauth2.AuthStyleInParams}
}

func exchangeError(err error, secrets *redact.Redactor) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return fmt.Errorf("cannot get a token from the provider (%s); check that this server can reach it, and sign in again", quote(secrets, err.Error()))
	}
	reason := quote(secrets, refusal.ErrorCode+" "+refusal.ErrorDescription)
	switch refusal.ErrorCode {
	case "": // The body is left out, because it may contain a token.
		return fmt.Errorf("the provider answered the request for a token with status %d; sign in again, or look at the provider's log", refusal.Response.StatusCode)
	case "invalid_grant":
		return fmt.Errorf("the provider refused the code, which works once and only for a short time (%s); sign in again", reason)
	case "invalid_client":
		return fmt.Errorf("the provider refused the application (%s); check client_id and client_secret", reason)
	default: // Gitea has one error code for a used code and for a wrong secret.
		return fmt.Errorf("the provider gave no token (%s); sign in again, and if that fails, check client_id and client_secret", reason)
	}
}

// verifyIDToken checks the signature, issuer, audience, lifetime and nonce of an ID token, and returns its claims.
func (c *Client) verifyIDToken(ctx context.Context, p *provider, raw, nonce string, secrets *redact.Redactor) (claims, error) {
	if raw == "" {
		return claims{}, errors.New("the provider sent no ID token; allow the openid scope for the application")
	}
	var found claims
	token, err := p.remote.Verifier(&gooidc.Config{ClientID: c.settings.ClientID}).Verify(ctx, raw)
	if err == nil {
		err = token.Claims(&found)
	}
	if expired, ok := errors.AsType[*gooidc.TokenExpiredError](err); ok {
		return claims{}, fmt.Errorf("the ID token expired at %s; check the clocks of this server and of the provider", expired.Expiry.UTC().Format(time.RFC3339))
	}
	switch {
	case err != nil:
		return claims{}, fmt.Errorf("the ID token is not valid (%s); check the issuer, client_id and the provider's signing key", quote(secrets, err.Error()))
	case !equal(token.Nonce, nonce):
		return claims{}, errors.New("the ID token has the nonce of another sign-in; sign in again")
	case found.AuthorizedParty != "" && found.AuthorizedParty != c.settings.ClientID:
		return claims{}, errors.New("the ID token was issued to another application; check client_id")
	case found.Subject == "":
		return claims{}, errors.New("the ID token names no subject; check the application's claims at the provider")
	}
	return found, nil
}
