package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// Me is the person whom a request acts for.
type Me struct {
	Name     string   `json:"name"`
	FullName string   `json:"full_name,omitempty"`
	Email    string   `json:"email,omitempty"`
	Role     string   `json:"role" enum:"owner,member,viewer"`
	IDs      []string `json:"ids" nullable:"false" doc:"Each is CHANNEL/SENDER."`
}

// A Token is a person's token, or a browser's session.
type Token struct {
	ID      string    `json:"id"`
	Person  string    `json:"person"`
	Kind    string    `json:"kind" enum:"token,session"`
	Note    string    `json:"note,omitempty"`
	Created time.Time `json:"created"`
	Expires time.Time `json:"expires,omitzero"`
	Used    time.Time `json:"used,omitzero" doc:"The last use, to within an hour."`
	Current bool      `json:"current,omitempty" doc:"This request was made with it."`
}

// A TokenRequest asks for a new token.
type TokenRequest struct {
	Person  string `json:"person,omitempty" maxLength:"256" doc:"By default yourself. Only an owner may name another person."`
	Expires string `json:"expires,omitempty" maxLength:"64" doc:"A length of time such as 90d. By default the longest that is allowed, which is usually for ever."`
	Note    string `json:"note,omitempty" maxLength:"200"`
}

// A NewToken is a token with its secret, which is shown only once.
type NewToken struct {
	Token
	Secret string `json:"token"`
}

// Me returns the person whose token the client has.
func (c *Client) Me(ctx context.Context) (Me, error) {
	return call[Me](ctx, c, http.MethodGet, "/api/me", nil)
}

// Tokens lists the caller's tokens and sessions, or everyone's for an owner.
func (c *Client) Tokens(ctx context.Context) iter.Seq2[Token, error] {
	return listAll[Token](ctx, c, "/api/tokens")
}

// CreateToken makes a token.
func (c *Client) CreateToken(ctx context.Context, request TokenRequest) (NewToken, error) {
	return call[NewToken](ctx, c, http.MethodPost, "/api/tokens", request)
}

// RevokeToken ends a token or a session.
func (c *Client) RevokeToken(ctx context.Context, id string) error {
	return callDelete(ctx, c, "/api/tokens/"+url.PathEscape(id))
}
