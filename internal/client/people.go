package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"errand/internal/config"
)

// A Person is someone who uses Errand under one name.
type Person struct {
	Name     string        `json:"name"`
	FullName string        `json:"full_name,omitempty"`
	Email    string        `json:"email,omitempty"`
	Role     string        `json:"role" enum:"owner,member,viewer"`
	IDs      []string      `json:"ids" nullable:"false" doc:"Each is CHANNEL/SENDER."`
	Budget   config.Budget `json:"budget,omitzero"`
	Stored   bool          `json:"stored" doc:"False for a person in errand.yaml, who can be changed only there."`
	Paired   bool          `json:"paired,omitempty" doc:"True if a pairing made the person. They are offered only what their channels offer."`
}

// A PersonRequest holds all that can be set for a stored person. What it leaves out is cleared.
type PersonRequest struct {
	FullName string        `json:"full_name,omitempty"`
	Email    string        `json:"email,omitempty" maxLength:"254"`
	Role     string        `json:"role,omitempty" enum:"owner,member,viewer" doc:"By default, member."`
	IDs      []string      `json:"ids,omitempty" doc:"Each is CHANNEL/SENDER."`
	Budget   config.Budget `json:"budget,omitzero"`
}

// People yields everyone, by name.
func (c *Client) People(ctx context.Context) iter.Seq2[Person, error] {
	return listAll[Person](ctx, c, "/api/people")
}

// SavePerson adds or replaces a stored person.
func (c *Client) SavePerson(ctx context.Context, name string, r PersonRequest) (Person, error) {
	return call[Person](ctx, c, http.MethodPut, "/api/people/"+url.PathEscape(name), r)
}

// RemovePerson removes a stored person.
func (c *Client) RemovePerson(ctx context.Context, name string) error {
	return callDelete(ctx, c, "/api/people/"+url.PathEscape(name))
}
