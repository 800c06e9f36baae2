// Package identity says who a request or a run acts for, and decides what they may do. Chat, the
// API, schedules and tools all ask this package, and it denies whatever it does not know.
package identity

import (
	"slices"

	"errand/internal/config"
)

// A Person is the owner, or a sender on a channel. The zero value is nobody.
type Person struct {
	// Owner marks the holder of the API token, who has no Channel and no Sender.
	Owner           bool
	Channel, Sender string
}

func (p Person) String() string {
	if p.Owner {
		return "owner"
	}
	return p.Channel + "/" + p.Sender
}

// A Role is a level of trust. Each role has all rights of the roles before it.
type Role int

// The roles, from the least trusted up.
const (
	// RoleNone has no rights at all.
	RoleNone Role = iota
	// RoleGuest is a sender who is neither allowed nor paired.
	RoleGuest
	RoleMember
	// RoleAdmin is an admin of one channel.
	RoleAdmin
	RoleOwner
)

// A Principal is a person with their current role. The zero value may do nothing.
type Principal struct {
	Person
	Role Role
}

// Owner returns the principal of the API token's holder.
func Owner() Principal { return Principal{Person{Owner: true}, RoleOwner} }

// Sender returns the principal of a sender on a channel with the given rules, without regard to pairing.
func Sender(channel, sender string, rules *config.Channel) Principal {
	p := Principal{Person{Channel: channel, Sender: sender}, RoleGuest}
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
