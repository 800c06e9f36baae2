// Package identity says who a request or a run acts for, and decides what they may do. Chat, the
// API, schedules and tools all ask this package, and it denies whatever it does not know.
package identity

import (
	"slices"
	"strings"

	"errand/internal/config"
)

// A Person is one of three: the holder of the API token, someone with a name, or a sender on a channel. Work is
// stored under the one that started it. The zero value is nobody.
type Person struct {
	Owner           bool
	Name            string
	Channel, Sender string
}

func (p Person) String() string {
	switch {
	case p.Owner:
		return config.OwnerName
	case p.Name != "":
		return p.Name
	}
	return p.Channel + "/" + p.Sender
}

// KeyPrefix starts the keys of conversations and requests that a person names in the API, so that two people
// can use the same name. It is empty for the holder of the token.
func (p Person) KeyPrefix() string {
	if p.Owner {
		return ""
	}
	return "person/" + p.Name + "/"
}

// ParsePerson is the reverse of Person.String.
func ParsePerson(text string) Person {
	if channel, sender, isSender := strings.Cut(text, "/"); isSender {
		return Person{Channel: channel, Sender: sender}
	}
	if text == config.OwnerName {
		return Person{Owner: true}
	}
	return Person{Name: text}
}

// A Role is a level of trust. See rolesFor for what each may do.
type Role int

// The roles.
const (
	// RoleNone has no rights at all.
	RoleNone Role = iota
	// RoleGuest is a sender who is neither allowed nor paired.
	RoleGuest
	RoleViewer
	RoleMember
	// RoleAdmin is an admin of the channel that they are writing on.
	RoleAdmin
	RoleOwner
)

var roleNames = []string{"none", "guest", "viewer", "member", "admin", "owner"}

func (r Role) String() string { return roleNames[r] }

// ParseRole returns one of config.Roles, or else RoleNone.
func ParseRole(name string) Role {
	if !slices.Contains(config.Roles, name) {
		return RoleNone
	}
	return Role(slices.Index(roleNames, name))
}

// A Principal is a person with their current role. The zero value may do nothing.
type Principal struct {
	Person
	Role Role
	// Profile is nil unless the person has a name.
	Profile *Profile
}

// A Profile makes a name and its senders one person.
type Profile struct {
	Name, FullName string
	// IDs holds the name, and then the senders.
	IDs []Person
	// AdminOf lists the channels on which one of the senders is an admin.
	AdminOf []string
	// Groups lists the group chats that the person is known to be in. See Work.
	Groups []string
}

// String returns the person's name if they have one.
func (p Principal) String() string {
	if p.Profile != nil {
		return p.Profile.Name
	}
	return p.Person.String()
}

// IDs returns every Person under which p's work is stored.
func (p Principal) IDs() []Person {
	if p.Profile != nil {
		return p.Profile.IDs
	}
	return []Person{p.Person}
}

// Is reports whether p is the given person, under any of their ids.
func (p Principal) Is(person Person) bool {
	return person != Person{} && slices.Contains(p.IDs(), person)
}

// Owner returns the principal of the API token's holder.
func Owner() Principal { return Principal{Person: Person{Owner: true}, Role: RoleOwner} }

// Sender returns the principal of a sender on a channel with the given rules, without regard to pairing or people.
func Sender(channel, sender string, rules *config.Channel) Principal {
	p := Principal{Person: Person{Channel: channel, Sender: sender}, Role: RoleGuest}
	switch {
	case sender == "":
		p.Role = RoleNone
	case slices.Contains(Admins(rules), sender):
		p.Role = RoleAdmin
	case slices.Contains(rules.Allow, "*") || slices.Contains(rules.Allow, sender):
		p.Role = RoleMember
	}
	return p
}

// Admins returns a channel's admins. If it lists none and allows exactly one person, that person is the admin.
func Admins(rules *config.Channel) []string {
	if len(rules.Admins) == 0 && len(rules.Allow) == 1 && rules.Allow[0] != "*" {
		return rules.Allow
	}
	return rules.Admins
}
