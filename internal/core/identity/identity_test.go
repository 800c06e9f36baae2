package identity

import (
	"errors"
	"testing"

	"errand/internal/config"
	"errand/internal/core/errs"
)

func TestRolesComeFromTheChannelsRules(t *testing.T) {
	team := &config.Channel{Allow: []string{"ann"}, Admins: []string{"ada"}}
	for _, c := range []struct {
		rules  *config.Channel
		sender string
		want   Role
	}{
		{team, "ada", RoleAdmin}, {team, "ann", RoleMember}, {team, "eve", RoleGuest}, {team, "owner", RoleGuest},
		{&config.Channel{Allow: []string{"ann"}}, "ann", RoleAdmin},
		{&config.Channel{Allow: []string{"*"}}, "*", RoleMember},
		{&config.Channel{Allow: []string{"*"}}, "", RoleNone},
	} {
		if got := Sender("work", c.sender, c.rules).Role; got != c.want {
			t.Errorf("%q under %+v: got role %d, want %d", c.sender, c.rules, got, c.want)
		}
	}
}

func TestTheZeroPrincipalMayDoNothing(t *testing.T) {
	var nobody Principal
	for action := range rolesFor {
		if nobody.Can(action) || !errors.Is(nobody.Check(action), errs.ErrForbidden) || !Owner().Can(action) {
			t.Errorf("%s is decided wrongly", action)
		}
	}
	for _, person := range []Person{{}, Owner().Person} {
		if nobody.CanManage(Work{Of: person, Channel: ""}) || nobody.CheckStart(person) == nil {
			t.Errorf("nobody may act for %+v", person)
		}
	}
	if nobody.CanAnswer(Audience{Senders: []string{""}}) {
		t.Error("nobody may answer")
	}
	if Owner().Can("do something new") {
		t.Error("an action without a rule is allowed")
	}
}

func TestWhoManagesARun(t *testing.T) {
	ann, ada := Principal{Person: Person{Channel: "work", Sender: "ann"}, Role: RoleMember}, Principal{Person: Person{Channel: "work", Sender: "ada"}, Role: RoleAdmin}
	for name, c := range map[string]struct{ got, want bool }{
		"a member, their own":             {ann.CanManage(Work{Of: ann.Person, Channel: "work"}), true},
		"a former member, their own":      {Principal{Person: ann.Person, Role: RoleGuest}.CanManage(Work{Of: ann.Person, Channel: "work"}), false},
		"a member, the owner's":           {ann.CanManage(Work{Of: Owner().Person, Channel: "work"}), false},
		"an admin, a member's":            {ada.CanManage(Work{Of: ann.Person, Channel: "work"}), false},
		"an admin, the owner's here":      {ada.CanManage(Work{Of: Owner().Person, Channel: "work"}), true},
		"an admin, the owner's elsewhere": {ada.CanManage(Work{Of: Owner().Person, Channel: "home"}), false},
		"the owner, a member's":           {Owner().CanManage(Work{Of: ann.Person, Channel: "work"}), true},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v", name, c.got)
		}
	}
}
