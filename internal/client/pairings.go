package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"
	"time"
)

// A Pairing is an unknown sender's request to use a bot. It is either waiting or approved.
type Pairing struct {
	Channel    string    `json:"channel"`
	Sender     string    `json:"sender"`
	Person     string    `json:"person,omitempty" doc:"The sender's name, if they have one."`
	Status     string    `json:"status" enum:"waiting,approved"`
	Code       string    `json:"code,omitempty"`
	Expires    time.Time `json:"expires,omitzero"`
	Approved   time.Time `json:"approved,omitzero"`
	ApprovedBy string    `json:"approved_by,omitempty"`
}

// An ApproveRequest approves the pairing that has the given code.
type ApproveRequest struct {
	Code string `json:"code" maxLength:"64"`
	As   string `json:"as,omitempty" doc:"The new or stored person who gets the sender's id. By default a new one, with a generated name."`
}

// A Binding selects the agent or flow that answers a sender, or everyone in a chat.
type Binding struct {
	Channel string `json:"channel"`
	Scope   string `json:"scope" enum:"sender,chat"`
	ID      string `json:"id" maxLength:"256" doc:"The sender's or the chat's."`
	Agent   string `json:"agent,omitempty"`
	Flow    string `json:"flow,omitempty"`
	Session string `json:"session,omitempty" enum:"thread,chat,fixed" default:"thread" doc:"One for each thread, one for each chat, or one for the whole binding."`
}

// Pairings yields all pairings, both approved and waiting.
func (c *Client) Pairings(ctx context.Context) iter.Seq2[Pairing, error] {
	return listAll[Pairing](ctx, c, "/api/pairings")
}

// Approve approves the pairing that has the given code.
func (c *Client) Approve(ctx context.Context, r ApproveRequest) (Pairing, error) {
	return call[Pairing](ctx, c, http.MethodPost, "/api/pairings", r)
}

// Revoke removes a sender's pairing, whether it is approved or waiting.
func (c *Client) Revoke(ctx context.Context, channel, sender string) error {
	return callDelete(ctx, c, "/api/pairings/"+url.PathEscape(channel)+"/"+url.PathEscape(sender))
}

// Bindings yields all bindings.
func (c *Client) Bindings(ctx context.Context) iter.Seq2[Binding, error] {
	return listAll[Binding](ctx, c, "/api/bindings")
}

// Bind stores a binding.
func (c *Client) Bind(ctx context.Context, b Binding) (Binding, error) {
	return call[Binding](ctx, c, http.MethodPost, "/api/bindings", b)
}

// Unbind removes the binding with b's channel, scope and id.
func (c *Client) Unbind(ctx context.Context, b Binding) error {
	return callDelete(ctx, c, "/api/bindings/"+url.PathEscape(b.Channel)+"/"+b.Scope+"/"+url.PathEscape(b.ID))
}
