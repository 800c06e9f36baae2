package chat_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

func (v transcript) code() string { v.t.Helper(); return v.find(`[A-Z2-7]{8}`) }

func (f *fixture) wantRefusal(err, kind error) {
	f.Helper()
	if !errors.Is(err, kind) {
		f.Errorf("got %v, want %v", err, kind)
	}
}

func TestPairingInChat(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ada, "/pair").is(en.NoPairings)
		code := f.say(eve, "let me in").has("`eve`", "60 minutes").code()
		for _, text := range []string{"please", "/help", "/pair " + code} {
			f.say(eve, text).is()
		}
		f.say(ann, "/pair").is(en.AdminsOnly)
		f.say(ann, "/pair "+code).is(en.AdminsOnly)
		f.home.say(ann, "/pair "+code).is(en.NoSuchCode) // She is the admin of home, but the code is for work.
		f.say(ada, "/pair AAAAAAAA").is(en.NoSuchCode)
		f.say(ada, "/pair").has(code, "work/eve")
		f.wantStatuses()

		f.crash()
		typed := strings.NewReplacer("o", "0", "i", "1").Replace(strings.ToLower(code[:4] + "-" + code[4:]))
		f.after(eve, func() { f.say(ada, "/pair "+typed).is("`eve` may now use this bot.") }).is(en.Welcome)
		f.say(ada, "/pair "+code).is(en.NoSuchCode)
		f.say(eve, "hello").is("main#1: hello")
		f.say(eve, "/pair").is(en.AdminsOnly)
		f.home.say(eve, "hello").has("not on this bot's list")
	})
}

func TestCodeExpires(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		code := f.say(eve, "hello").code()
		advance(20 * time.Minute)
		f.say(eve, "hello?").has("40 minutes", code)
		advance(40 * time.Minute)
		_, err := f.service.Approve(identity.Owner(), code, "")
		f.wantRefusal(err, errs.ErrNotFound)
		f.say(ada, "/pair").is(en.NoPairings)

		p, err := f.service.Approve(identity.Owner(), f.say(eve, "hello!").lacks(code).code(), "")
		f.must(err)
		if p.Sender != eve || p.ApprovedBy != "owner" {
			t.Errorf("approved %+v", p)
		}
		advance(48 * time.Hour)
		f.say(eve, "at last").is("main#1: at last")
	})
}

func TestRepliesToStrangersAreLimited(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		countReplies := func(from, to int) (count int) {
			for i := from; i < to; i++ {
				f.Say(fmt.Sprint("stranger", i), "hello")
			}
			advance(settleTime)
			for i := from; i < to; i++ {
				count += len(f.Bubbles(fmt.Sprint("stranger", i)))
			}
			return count
		}
		first := countReplies(0, 105)
		advance(11 * time.Minute)
		whileFull := countReplies(105, 110)
		advance(time.Hour)
		if later := countReplies(110, 112); first != 100 || whileFull != 0 || later != 2 {
			t.Errorf("%d, %d and %d strangers were given a code, want 100, 0 and 2", first, whileFull, later)
		}
	})
}

func TestMessagesSentBeforeApprovalStayIgnored(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		earlier := []post{f.Say(eve, "answered with a code"), f.Say(eve, "ignored")}
		advance(settleTime)
		f.edit(teamKeys + ", pairing: false")
		earlier = append(earlier, f.Say("joe", "ignored, with pairing off"))
		advance(2 * time.Hour)
		f.chat("joe").is()
		repeatAll := func() {
			f.crash()
			for _, p := range earlier {
				f.after(p.Chat, func() { f.Repeat(p) }).is()
			}
		}

		f.edit(teamKeys)
		repeatAll()
		f.say(ada, "/pair").is(en.NoPairings)
		f.edit(`allow: ["*"]`)
		repeatAll()
		f.wantStatuses()
	})
}

func TestRevoke(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		_, err := f.service.Approve(identity.Owner(), f.say(eve, "hello").code(), "")
		f.must(err)
		advance(time.Hour)
		f.say(eve, "hang")
		f.say(eve, "behind")
		f.say(ann, "hang")

		f.must(f.service.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve}))
		f.say(eve, "again").has("not on this bot's list")
		f.wantStatuses(run.Cancelled, run.Cancelled, run.Running)
		f.must(f.service.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve})) // This removes her new pairing request.
		f.wantRefusal(f.service.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve}), errs.ErrNotFound)
		f.wantRefusal(f.service.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: ann}), errs.ErrConflict)
		f.wantRefusal(f.service.Revoke(identity.Owner(), identity.Person{Channel: "play", Sender: eve}), errs.ErrInvalid)
	})
}
