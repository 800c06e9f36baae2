package chat_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/source/chat"
)

// wantAudit checks the whole audit log, oldest first. An entry is its person, action, subject and detail.
func (f *fixture) wantAudit(want ...string) {
	f.Helper()
	entries, err := f.store.Audit.List("", 100)
	f.must(err)
	var got []string
	for _, e := range slices.Backward(entries) {
		got = append(got, strings.TrimSpace(strings.Join([]string{e.Person, e.Action, e.Subject, e.Detail}, " ")))
	}
	if !slices.Equal(got, want) {
		f.Errorf("the audit log is %q, want %q", got, want)
	}
}

func (f *fixture) wantPeople(want ...string) {
	f.Helper()
	var got []string
	for _, p := range f.access.People() {
		got = append(got, fmt.Sprint(p.Name, p.IDs))
	}
	if !slices.Equal(got, want) {
		f.Errorf("the people are %q, want %q", got, want)
	}
}

func (f *fixture) savePerson(name, role string, ids ...string) {
	f.Helper()
	f.must(f.access.Save(identity.Owner(), domain.Person{Name: name, Person: config.Person{Role: role, IDs: ids}}))
}

func TestViewerCanOnlyRead(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.edit(teamKeys, "people: {vera: {role: viewer, ids: [work/eve, work/bob]}}")
		id := f.say(ada, "exec make").question()
		for _, text := range []string{"hello", "hello?", "/run x", "/schedule in 1h hello", "/allow " + id} {
			f.say(eve, text).is(en.ReadOnly)
		}
		f.say(bob, "hello").is(en.ReadOnly) // His role counts, although he is under allow.
		f.say(eve, "/whoami").is("You are `vera`, a viewer. Your id is `eve`, and this chat is `work/eve`.")
		f.say(ada, "/pair").is(en.NoPairings)
		f.wantStatuses(run.Waiting)
	})
}

func TestOwnersApprovalStoresAPerson(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.edit(teamKeys, "people: {olga: {role: owner, ids: [work/olga]}}")
		owner, sender := identity.Owner(), identity.ParsePerson
		f.say(ada, "/pair "+f.say("joe", "hello").code()).is("`joe` may now use this bot.")
		f.say("olga", "/pair "+f.say(eve, "hello").code()).is("`eve` may now use this bot, as `work-eve`.")
		f.say(eve, "/whoami").has("You are `work-eve`, a member.")

		code := f.home.say(eve, "hello").code()
		for name, kind := range map[string]error{"olga": errs.ErrConflict, "owner": errs.ErrInvalid, "a b": errs.ErrInvalid} {
			_, err := f.service.Approve(owner, code, name)
			f.wantRefusal(err, kind)
		}
		_, err := f.service.Approve(owner, code, "work-eve") // A refusal has not used up the code.
		f.must(err)
		f.crash()
		f.wantPeople("olga[work/olga]", "work-eve[work/eve home/eve]")

		f.must(f.service.Revoke(owner, sender("work/eve")))
		f.wantPeople("olga[work/olga]", "work-eve[home/eve]")
		f.home.say(eve, "hello").is("main#1: hello")
		f.must(f.service.Revoke(owner, sender("home/eve")))
		f.wantPeople("olga[work/olga]")
		f.wantRefusal(f.service.Revoke(owner, sender("work/olga")), errs.ErrConflict)
		f.wantAudit("work/ada pairing.approve work/joe", "olga pairing.approve work/eve work-eve", "owner pairing.approve home/eve work-eve",
			"owner pairing.revoke work/eve work-eve", "owner pairing.revoke home/eve work-eve")
	})
}

func TestPairingOfAPersonWhoWasAdded(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		approve := func(sender, name string) domain.Pairing {
			p, err := f.service.Approve(identity.Owner(), f.say(sender, "hello").code(), name)
			f.must(err)
			return p
		}
		f.savePerson("evelyn", "member")
		approve(eve, "evelyn")
		approve("joe", "evelyn")
		f.must(f.service.Revoke(identity.Owner(), identity.ParsePerson("work/eve")))
		f.savePerson("evelyn", "member") // The pairing of an id that is taken away ends too.
		f.wantPeople("evelyn[]")
		advance(time.Hour)
		f.say("joe", "again").has("not on this bot's list")

		if p := approve("j.doe", ""); !strings.HasPrefix(p.Person, "person-") {
			t.Errorf("a sender whose id is not a valid name is called %q", p.Person)
		}
	})
}

func TestLosingARoleCancelsWorkAtOnce(t *testing.T) {
	for name, change := range map[string]func(*fixture){
		"removed":     func(f *fixture) { f.must(f.access.Remove(identity.Owner(), "evelyn")) },
		"made viewer": func(f *fixture) { f.savePerson("evelyn", "viewer", "work/eve") },
	} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, teamKeys, func(f *fixture) {
				f.savePerson("evelyn", "member", "work/eve")
				f.say(eve, "hang")
				f.say(eve, "queued")
				signedIn, err := f.access.SignedIn("evelyn")
				f.must(err)
				for _, text := range []string{"hang", "queued"} {
					_, err = f.service.Handle(signedIn, chat.Message{Conversation: "api/evelyn", Agent: "main", Text: text})
					f.must(err)
				}
				f.say(ann, "hang")
				change(f)
				advance(0)
				f.wantStatuses(run.Cancelled, run.Cancelled, run.Cancelled, run.Cancelled, run.Running)
				if turns := len(f.turnLog.all()); turns != 3 {
					t.Errorf("%d turns have reached the agent, want 3", turns)
				}
			})
		})
	}
}

func TestAskerAnswersTheirOwnAgent(t *testing.T) {
	withFixture(t, teamKeys+", approvers: asker", func(f *fixture) {
		f.say(ada, "/whoami")
		f.say(ann, "exec make").has("main asks for permission", "Reply `/allow").lacks(en.AdminsAsked)
		f.chat(ada).lacks("make")
		f.click(ann, ann, f.last(ann), en.Allow).has("allowed [true]").lacks("allowed it")

		f.sayInGroup(ann, "exec make then test").has("This is for `ann` or an admin to answer.")
		asked := f.last(group)
		f.click(bob, group, asked, en.Allow).is(en.NotYours)
		f.sayInGroup(bob, "/allow").is(en.NoQuestion)
		second := f.click(ada, group, asked, en.Deny).has("test").question()
		f.sayInGroup(ann, "/allow "+second+" run").has("allowed [false true]")

		runs := f.runs()
		f.wantAudit("work/ann question.answer "+runs[1].ID+"-1 permission: allowed, in a run of work/ann",
			"work/ada question.answer "+runs[0].ID+"-1 permission: denied, in a run of work/ann",
			"work/ann question.answer "+second+" permission: allowed for the run, in a run of work/ann")
	})
}

func TestAdminIsAskedInThePersonsName(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.edit(teamKeys, "people: {ann: {name: Ann Lee, ids: [work/ann]}, ada: {name: Ada King, ids: [work/ada]}}")
		f.say(ada, "/whoami").has("You are `ada`, a member.", en.YouAreAdmin)
		f.say(ann, "exec make")
		f.chat(ada).has("For `Ann Lee`, who asked `exec make`:")
		f.after(ann, func() { f.say(ada, "/deny") }).is("🚫 `Ada King` denied it.", "allowed [false]")
		f.say(ann, "exec make")
		f.after(ann, func() { advance(15 * time.Minute) }).is(en.NobodyAnswered, "allowed [false]")
	})
}

func TestAuditHasNoPrivateText(t *testing.T) {
	withFixture(t, teamKeys+", offers: [order]", func(f *fixture) {
		f.publish("order", `steps: [{id: what, ask: "A private question?"}]`)
		id := f.say(ann, "/run order").question()
		f.say(ann, "/answer a private answer")
		name := strings.Trim(f.say(ann, "/schedule every 1h a private prompt").find("`[0-9a-f]{8}`"), "`")
		f.say(bob, "/schedule pause "+name).is(en.NoSuchSchedule)
		want := []string{"work/ann question.answer " + id + " ask: answered, in a run of work/ann", "work/ann schedule.add " + name}
		for _, verb := range []string{"pause", "resume", "remove"} {
			f.say(ann, "/schedule "+verb+" "+name)
			want = append(want, "work/ann schedule."+verb+" "+name)
		}
		f.wantAudit(want...)
	})
}
