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

func (v view) code() string { v.t.Helper(); return v.find(`[A-Z2-7]{8}`) }

func (w *world) wantRefusal(err, kind error) {
	w.Helper()
	if !errors.Is(err, kind) {
		w.Errorf("got %v, want %v", err, kind)
	}
}

func TestPairingInChat(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ada, "/pair").is(en.NoPairings)
		code := w.say(eve, "let me in").has("`eve`", "60 minutes").code()
		for _, text := range []string{"please", "/help", "/pair " + code} {
			w.say(eve, text).is()
		}
		w.say(ann, "/pair").is(en.AdminsOnly)
		w.say(ann, "/pair "+code).is(en.AdminsOnly)
		w.home.say(ann, "/pair "+code).is(en.NoSuchCode) // where she is the admin
		w.say(ada, "/pair AAAAAAAA").is(en.NoSuchCode)
		w.say(ada, "/pair").has(code, "work/eve")
		w.wantStatuses()

		w.crash()
		typed := strings.NewReplacer("o", "0", "i", "1").Replace(strings.ToLower(code[:4] + "-" + code[4:]))
		w.after(eve, func() { w.say(ada, "/pair "+typed).is("`eve` may now use this bot.") }).is(en.Welcome)
		w.say(ada, "/pair "+code).is(en.NoSuchCode)
		w.say(eve, "hello").is("main#1: hello")
		w.say(eve, "/pair").is(en.AdminsOnly)
		w.home.say(eve, "hello").has("not on this bot's list")
	})
}

func TestCodeExpires(t *testing.T) {
	play(t, team, func(w *world) {
		code := w.say(eve, "hello").code()
		pass(20 * time.Minute)
		w.say(eve, "hello?").has("40 minutes", code)
		pass(40 * time.Minute)
		_, err := w.desk.Approve(identity.Owner(), code)
		w.wantRefusal(err, errs.ErrNotFound)
		w.say(ada, "/pair").is(en.NoPairings)

		p, err := w.desk.Approve(identity.Owner(), w.say(eve, "hello!").lacks(code).code())
		if w.must(err); p.Sender != eve || p.ApprovedBy != "owner" {
			t.Errorf("approved %+v", p)
		}
		pass(48 * time.Hour)
		w.say(eve, "at last").is("main#1: at last")
	})
}

func TestACrowdOfStrangers(t *testing.T) {
	play(t, team, func(w *world) {
		told := func(from, to int) (count int) {
			for i := from; i < to; i++ {
				w.Say(fmt.Sprint("stranger", i), "hello")
			}
			pass(moment)
			for i := from; i < to; i++ {
				count += len(w.Bubbles(fmt.Sprint("stranger", i)))
			}
			return count
		}
		first := told(0, 105)
		pass(11 * time.Minute)
		whileFull := told(105, 110)
		pass(time.Hour)
		if later := told(110, 112); first != 100 || whileFull != 0 || later != 2 {
			t.Errorf("%d, %d and %d strangers were given a code, want 100, 0 and 2", first, whileFull, later)
		}
	})
}

func TestStrangersMessagesStayUnheardOnceTheyAreLetIn(t *testing.T) {
	play(t, team, func(w *world) {
		earlier := []post{w.Say(eve, "answered with a code"), w.Say(eve, "ignored")}
		pass(moment)
		w.edit(team + ", pairing: false")
		earlier = append(earlier, w.Say("joe", "ignored, with pairing off"))
		pass(2 * time.Hour)
		w.chat("joe").is()
		repeatAll := func() {
			w.crash()
			for _, p := range earlier {
				w.after(p.Chat, func() { w.Repeat(p) }).is()
			}
		}

		w.edit(team)
		repeatAll()
		w.say(ada, "/pair").is(en.NoPairings)
		w.edit(`allow: ["*"]`)
		repeatAll()
		w.wantStatuses()
	})
}

func TestRevoke(t *testing.T) {
	play(t, team, func(w *world) {
		_, err := w.desk.Approve(identity.Owner(), w.say(eve, "hello").code())
		w.must(err)
		pass(time.Hour)
		w.say(eve, "hang")
		w.say(eve, "behind")
		w.say(ann, "hang")

		w.must(w.desk.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve}))
		w.say(eve, "again").has("not on this bot's list")
		w.wantStatuses(run.Cancelled, run.Cancelled, run.Running)
		w.must(w.desk.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve})) // her new request
		w.wantRefusal(w.desk.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: eve}), errs.ErrNotFound)
		w.wantRefusal(w.desk.Revoke(identity.Owner(), identity.Person{Channel: "work", Sender: ann}), errs.ErrConflict)
		w.wantRefusal(w.desk.Revoke(identity.Owner(), identity.Person{Channel: "play", Sender: eve}), errs.ErrInvalid)
	})
}
