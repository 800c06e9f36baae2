package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/config/yamlfile"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/server/auth"
)

// tokenHandler serves who the caller is, and people's tokens and sessions.
type tokenHandler struct{ *Deps }

func (h tokenHandler) register(api huma.API) {
	route(api, "getMe", http.MethodGet, "/api/me", "Say whom this request acts for", h.me)
	route(api, "listTokens", http.MethodGet, "/api/tokens", "List your tokens and sessions, or everyone's for an owner", h.list)
	route(api, "createToken", http.MethodPost, "/api/tokens", "Make a token, whose secret is shown only now", h.create, statusCreated)
	route(api, "revokeToken", http.MethodDelete, "/api/tokens/{id}", "End a token or a session", h.revoke)
}

func (h tokenHandler) me(ctx context.Context, _ *struct{}) (*response[client.Me], error) {
	by := auth.Principal(ctx)
	person, _ := h.Access.Find(by.Person)
	me := client.Me{Name: by.String(), FullName: person.FullName, Email: person.Email, Role: by.Role.String(), IDs: []string{}}
	for _, id := range by.IDs()[1:] {
		me.IDs = append(me.IDs, id.String())
	}
	return &response[client.Me]{me}, nil
}

func (h tokenHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.Token], error) {
	all, err := h.Auth.List(auth.Principal(ctx))
	return slicePage(all, err, *in, func(c domain.Credential) client.Token { return toToken(ctx, c) })
}

func (h tokenHandler) create(ctx context.Context, in *struct{ Body client.TokenRequest }) (_ *response[client.NewToken], err error) {
	var lifetime time.Duration
	if in.Body.Expires != "" {
		if lifetime, err = yamlfile.ParseDuration(in.Body.Expires); err != nil {
			return nil, errs.Refuse(errs.ErrInvalid, "expires %v", err)
		} else if lifetime < time.Second {
			return nil, errs.Refuse(errs.ErrInvalid, "expires must be at least 1s; leave it out for a token that does not expire")
		}
	}
	token, secret, err := h.Auth.CreateToken(ctx, in.Body.Person, h.Redactor.String(in.Body.Note), lifetime)
	return &response[client.NewToken]{client.NewToken{Token: toToken(ctx, token), Secret: secret}}, err
}

func (h tokenHandler) revoke(ctx context.Context, in *IDParam) (*struct{}, error) {
	return nil, h.Auth.Revoke(auth.Principal(ctx), in.ID)
}

func toToken(ctx context.Context, c domain.Credential) client.Token {
	return client.Token{
		ID: c.ID, Person: c.Person, Kind: string(c.Kind), Note: c.Note, Created: c.Created, Expires: c.Expires, Used: c.Used,
		Current: c.ID == auth.Credential(ctx).ID,
	}
}
