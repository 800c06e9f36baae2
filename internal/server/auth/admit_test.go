package auth

import (
	"errors"
	"testing"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/engine/access"
	"errand/internal/server/auth/oidc"
	"errand/internal/storage/store"
)

func TestAdmit(t *testing.T) {
	db, err := store.Open(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	c := &Credentials{Store: db.Credentials, Audit: db.Audit, Access: access.New(db.Senders, db.People, db.Runs)}
	taken := oidc.Identity{Subject: "taken", Username: "kim", Groups: []string{"staff"}}
	nameOf := func(username, subject string) string {
		return newProviderPerson(oidc.Identity{Username: username}, " "+subject).Name
	}
	c.Access.Configure(&config.Config{People: map[string]*config.Person{
		"kim": {Email: "kim@example.com", Role: "owner"}, nameOf("kim", "taken"): {Role: "owner"},
	}}, nil)

	staff := []string{"staff"}
	for _, test := range []struct {
		what string
		id   oidc.Identity
		// name is empty for a refusal.
		name string
	}{
		{"a verified email", oidc.Identity{Subject: "1", Email: "KIM@example.com", EmailVerified: true}, "kim"},
		{"an email that is not verified", oidc.Identity{Subject: "2", Email: "kim@example.com"}, ""},
		{"an email with the Kelvin sign", oidc.Identity{Subject: "3", Email: "\u212aim@example.com", EmailVerified: true}, ""},
		{"a listed name and email, by group", oidc.Identity{Subject: "4", Username: "kim", Email: "kim@example.com", Groups: staff}, nameOf("kim", "4")},
		{"a changed user name", oidc.Identity{Subject: "4", Username: "owner", Groups: staff}, nameOf("kim", "4")},
		{"no usable user name", oidc.Identity{Subject: "5", Username: "../", Email: "a@example.com", EmailVerified: true, Groups: staff}, nameOf("user", "5")},
		{"the email of someone admitted by group", oidc.Identity{Subject: "6", Email: "a@example.com", EmailVerified: true}, ""},
		{"the same, with a group", oidc.Identity{Subject: "6", Email: "a@example.com", EmailVerified: true, Groups: staff}, nameOf("a", "6")},
		{"a name that is taken", taken, ""},
	} {
		name, err := c.admit(test.id, map[string]string{"staff": "member"})
		if name != test.name || (err == nil) != (name != "") || err != nil && !errs.IsRefusal(err) {
			t.Errorf("%s: got %q, %v; want %q", test.what, name, err, test.name)
		}
	}
	if _, _, err := c.PersonLink(nameOf("kim", "4")); !errors.Is(err, errs.ErrForbidden) {
		t.Errorf("a link for someone admitted by group: %v", err)
	}
}
