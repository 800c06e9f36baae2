package oidc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/oauth2"

	"errand/internal/text/redact"
)

// maxClaimBytes limits the subject, the email, each name and each group.
const maxClaimBytes = 1024

// claims are what an ID token or the userinfo endpoint says about a person. A nil pointer is a missing claim.
type claims struct {
	Subject         string       `json:"sub"`
	AuthorizedParty string       `json:"azp"`
	Email           string       `json:"email"`
	EmailVerified   *lenientBool `json:"email_verified"`
	// DomainVerified is the optional claim that Microsoft Entra ID has in place of email_verified.
	DomainVerified *lenientBool     `json:"xms_edov"`
	Name           string           `json:"name"`
	Username       string           `json:"preferred_username"`
	Groups         *json.RawMessage `json:"groups"`
}

// A lenientBool is true for true and for the string "true", which Cognito and JumpCloud send. All else is false.
type lenientBool bool

func (b *lenientBool) UnmarshalJSON(data []byte) error {
	*b = lenientBool(strings.EqualFold(strings.Trim(string(data), `"`), "true"))
	return nil
}

func (c *claims) verified() *lenientBool { return cmp.Or(c.EmailVerified, c.DomainVerified) }

// addUserInfo fills the claims that the ID token lacks from the userinfo endpoint.
func (c *Client) addUserInfo(ctx context.Context, p *provider, token *oauth2.Token, found *claims, secrets *redact.Redactor) error {
	// The email and the groups decide who is admitted. A sign-in can do without the names.
	required := found.Email == "" || found.verified() == nil || c.settings.Groups && found.Groups == nil
	if p.remote.UserInfoEndpoint() == "" || !required && found.Name != "" && found.Username != "" {
		return nil
	}
	var more claims
	info, err := p.remote.UserInfo(ctx, oauth2.StaticTokenSource(token))
	if err == nil {
		err = info.Claims(&more)
	}
	switch {
	case err != nil && required:
		return fmt.Errorf("cannot read the person's details from the provider (%s); sign in again, or make the provider put them into the ID token",
			quote(secrets, err.Error()))
	case err != nil:
		return nil
	case more.Subject != found.Subject:
		return errors.New("the provider's userinfo is about another subject than its ID token; check the application's claims at the provider")
	}
	found.fillFrom(more)
	return nil
}

func (c *claims) fillFrom(more claims) {
	// "Verified" is true only of the address that it came with.
	if c.Email == "" || c.verified() == nil && c.Email == more.Email {
		c.Email, c.EmailVerified, c.DomainVerified = more.Email, more.EmailVerified, more.DomainVerified
	}
	c.Name, c.Username, c.Groups = cmp.Or(c.Name, more.Name), cmp.Or(c.Username, more.Username), cmp.Or(c.Groups, more.Groups)
}

func (c *claims) identity(issuer string, withGroups bool) (Identity, error) {
	id := Identity{Issuer: issuer, Subject: c.Subject, Email: c.Email, Name: c.Name, Username: c.Username}
	id.EmailVerified = c.Email != "" && c.verified() != nil && bool(*c.verified())
	if withGroups && c.Groups != nil {
		var err error
		if id.Groups, err = parseGroups(*c.Groups); err != nil {
			return Identity{}, err
		}
	}
	for _, value := range append([]string{id.Subject, id.Email, id.Name, id.Username}, id.Groups...) {
		if len(value) > maxClaimBytes {
			return Identity{}, fmt.Errorf("the person's id, email, name or group is longer than %d bytes; shorten it at the provider", maxClaimBytes)
		}
	}
	return id, nil
}

// parseGroups reads a list of names, or the single name that AD FS and JumpCloud send for one group.
// A name is never split, because it may contain commas and spaces.
func parseGroups(data json.RawMessage) ([]string, error) {
	groups := make([]string, 1)
	if json.Unmarshal(data, &groups[0]) != nil && json.Unmarshal(data, &groups) != nil {
		return nil, errors.New("the groups claim is neither a name nor a list of names; change it at the provider")
	}
	return slices.DeleteFunc(groups, func(name string) bool { return name == "" }), nil
}
