package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/server/auth"
)

type peopleHandler struct{ *Deps }

func (h peopleHandler) register(api huma.API) {
	route(api, "listPeople", http.MethodGet, "/api/people", "List the people, from the config and stored", h.list)
	route(api, "savePerson", http.MethodPut, "/api/people/{id}", "Add or replace a stored person", h.save)
	route(api, "removePerson", http.MethodDelete, "/api/people/{id}", "Remove a stored person, and stop their work", h.remove)
}

func (h peopleHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Person], error) {
	return slicePage(h.Access.People(), nil, *in, toPerson)
}

func (h peopleHandler) save(ctx context.Context, in *struct {
	IDParam
	Body client.PersonRequest
},
) (*response[client.Person], error) {
	id, r := identity.Person{Name: in.ID}, in.Body
	p, _ := h.Access.Find(id) // How the person was admitted stays.
	p.Name, p.Person = in.ID, config.Person{FullName: r.FullName, Email: r.Email, Role: r.Role, IDs: r.IDs, Budget: r.Budget}
	if err := h.Access.Save(auth.Principal(ctx), p); err != nil {
		return nil, err
	}
	p, _ = h.Access.Find(id)
	return &response[client.Person]{toPerson(p)}, nil
}

func (h peopleHandler) remove(ctx context.Context, in *IDParam) (*struct{}, error) {
	return nil, h.Access.Remove(auth.Principal(ctx), in.ID)
}

func toPerson(p domain.Person) client.Person {
	return client.Person{
		Name: p.Name, FullName: p.FullName, Email: p.Email, Role: p.Role, IDs: append([]string{}, p.IDs...), Budget: p.Budget, Stored: p.Stored, Paired: p.Paired,
	}
}
