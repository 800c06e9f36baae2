package auth

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/server/auth/oidc"
)

// Errand hears from the provider only at a sign-in. These limit how long someone keeps their access after the
// provider has closed their account or taken them out of a group.
const (
	providerSessionLifetime = 12 * time.Hour
	groupTokenLifetime      = 7 * 24 * time.Hour
)

// isFromProvider reports whether a person has their role from the provider's groups.
func (c *Credentials) isFromProvider(name string) bool {
	p, _ := c.Access.Find(identity.Person{Name: name})
	return p.Subject != ""
}

// admit returns the name under which the provider's user signs in, or a refusal. A listed person is found by
// verified email. Anyone else needs a group that gives a role, and is stored for as long as they have one.
func (c *Credentials) admit(id oidc.Identity, roleOfGroup map[string]string) (name string, err error) {
	subject, role := id.Issuer+" "+id.Subject, highestRole(id.Groups, roleOfGroup)
	var stored, withEmail domain.Person
	for _, p := range c.Access.People() {
		if p.Subject == subject {
			stored = p
		} else if id.EmailVerified && sameEmail(p.Email, id.Email) && (withEmail.Name == "" || p.Subject == "") {
			withEmail = p
		}
	}
	if stored.Name != "" && role == "" {
		if err := c.Access.Remove(identity.Owner(), stored.Name); err != nil {
			return "", err
		}
		if err := c.Audit.Add(stored.Name, "person.remove", stored.Name, "the provider's groups give no role"); err != nil {
			return "", err
		}
	}
	switch {
	case withEmail.Name != "" && withEmail.Subject == "":
		return withEmail.Name, nil
	case role == "" && !id.EmailVerified:
		return "", errs.Refuse(errs.ErrForbidden, "the provider has not verified your email, and none of your groups has a role here; verify it, or ask an owner for access")
	case role == "":
		return "", errs.Refuse(errs.ErrForbidden, "nobody here has the email %s, and none of your groups has a role here; ask an owner to add you", id.Email)
	case stored.Role == role:
		return stored.Name, nil
	case stored.Name == "":
		stored = newProviderPerson(id, subject)
		if _, taken := c.Access.Find(identity.Person{Name: stored.Name}); taken {
			return "", errs.Refuse(errs.ErrConflict, "the name %s belongs to another person; ask an owner to remove it, or to give it your email", stored.Name)
		}
		if withEmail.Name != "" {
			stored.Email = ""
		}
	}
	stored.Role = role
	if err := c.Access.Save(identity.Owner(), stored); err != nil {
		return "", err
	}
	return stored.Name, c.Audit.Add(stored.Name, "person.save", stored.Name, role+", from the provider's groups")
}

// sameEmail ignores the case of ASCII letters only. Unicode would also take the Kelvin sign for a k, so that
// another address could match.
func sameEmail(a, b string) bool { return len(a) == len(b) && strings.EqualFold(a, b) }

// highestRole returns the role with the most rights that the groups give, or "".
func highestRole(groups []string, roleOfGroup map[string]string) string {
	for _, role := range config.Roles {
		if slices.ContainsFunc(groups, func(group string) bool { return roleOfGroup[group] == role }) {
			return role
		}
	}
	return ""
}

// newProviderPerson returns a person with a name such as ann-1f2e3d4c. Users choose their own user names at the
// provider, and work is stored by name. The suffix keeps them from getting the name of a past, present or
// future person.
func newProviderPerson(id oidc.Identity, subject string) domain.Person {
	const maxBaseLength = 24
	username, _, _ := strings.Cut(cmp.Or(id.Username, id.Email), "@")
	base := slices.DeleteFunc([]rune(strings.ToLower(username)), func(r rune) bool { return !config.ValidName(string(r)) })
	sum := sha256.Sum256([]byte(subject))
	p := domain.Person{Name: fmt.Sprintf("%s-%x", cmp.Or(strings.TrimLeft(string(base[:min(len(base), maxBaseLength)]), "-"), "user"), sum[:4]), Subject: subject}
	p.FullName = strings.Join(strings.Fields(id.Name), " ")
	p.FullName = strings.ToValidUTF8(p.FullName[:min(len(p.FullName), config.MaxFullName)], "")
	if id.EmailVerified {
		p.Email = id.Email
	}
	p.Check(func(key, _ string) {
		if key == "email" {
			p.Email = ""
		}
	})
	return p
}
