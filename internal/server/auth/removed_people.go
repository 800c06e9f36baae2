package auth

import (
	"errors"

	"errand/internal/config"
	"errand/internal/core/identity"
)

// RevokeRemoved revokes the credentials of people who have left the config. They do not work anyway, but
// would work again for the next person with that name. If before is not nil, only its people are considered.
func (c *Credentials) RevokeRemoved(before *config.Config) error {
	all, err := c.Store.List("")
	done := map[string]bool{config.OwnerName: true}
	for _, credential := range all {
		name := credential.Person
		if _, known := c.Access.Find(identity.Person{Name: name}); known || done[name] || before != nil && before.People[name] == nil {
			continue
		}
		done[name] = true
		err = errors.Join(err, c.Store.RemoveAll(name), c.Audit.Add(config.OwnerName, "token.revoke", name, "all, because the person is no longer in errand.yaml"))
	}
	return err
}
