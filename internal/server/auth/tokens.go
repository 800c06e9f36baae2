package auth

import (
	"cmp"
	"context"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/engine/access"
)

// CreateToken returns a new token and its secret. The request's principal makes it, for the named person or
// else for themselves. A zero lifetime is the longest that is allowed, which is usually for ever.
func (c *Credentials) CreateToken(ctx context.Context, person, note string, lifetime time.Duration) (_ domain.Credential, secret string, err error) {
	by := Principal(ctx)
	token := domain.Credential{Kind: domain.CredentialToken, Person: cmp.Or(person, by.String()), Note: note}
	if !by.CanManageCredentials(token.Person) {
		return token, "", errs.Refuse(errs.ErrForbidden, "only an owner may make a token for another person")
	}
	if principal, err := c.Access.SignedIn(token.Person); err != nil || !principal.Can(identity.UseAPI) {
		return token, "", cmp.Or(err, access.ErrNoPerson)
	}
	if token.Expires, err = c.tokenExpiry(ctx, token.Person, lifetime); err != nil {
		return token, "", err
	}
	if token, secret, err = c.issue(token); err != nil {
		return token, "", err
	}
	detail := "for " + token.Person
	if !token.Expires.IsZero() {
		detail += ", until " + token.Expires.UTC().Format(time.RFC3339)
	}
	return token, secret, c.Audit.Add(by.String(), "token.create", token.ID, detail)
}

// tokenExpiry returns when a new token expires, or a refusal if the lifetime is longer than allowed.
func (c *Credentials) tokenExpiry(ctx context.Context, person string, lifetime time.Duration) (time.Time, error) {
	now, maker := time.Now(), Credential(ctx)
	var latest time.Time
	var reason string
	if c.isFromProvider(person) || c.isFromProvider(maker.Person) {
		latest, reason = now.Add(groupTokenLifetime), "the role comes from the sign-in provider's groups"
	}
	if maker.Kind == domain.CredentialToken && !maker.Expires.IsZero() && (latest.IsZero() || maker.Expires.Before(latest)) {
		latest, reason = maker.Expires, "your own token expires then"
	}
	switch wanted := now.Add(lifetime); {
	case lifetime == 0:
		return latest, nil
	case !latest.IsZero() && wanted.After(latest):
		return latest, errs.Refuse(errs.ErrForbidden, "the token must expire by %s, because %s; give a shorter time, or none",
			latest.UTC().Format(time.RFC3339), reason)
	default:
		return wanted, nil
	}
}

type credentialKey struct{}

// Credential returns the token or session of a request. It is the zero value for the API token.
func Credential(ctx context.Context) domain.Credential {
	credential, _ := ctx.Value(credentialKey{}).(domain.Credential)
	return credential
}
