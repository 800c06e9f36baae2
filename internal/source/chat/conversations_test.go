package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/source/chat"
)

func (w *world) bind(scope, id string, target domain.Target, session string) error {
	return w.desk.Bind(chat.Binding{Channel: "work", Binding: domain.Binding{Scope: scope, ID: id, Target: target, Session: session}})
}

func (w *world) sayInThread(user, thread, text string) view {
	return w.post(post{User: user, Chat: group, Thread: thread, Text: text})
}

func TestGroups(t *testing.T) {
	play(t, team, func(w *world) {
		for _, user := range []string{ann, eve} {
			w.post(post{User: user, Chat: group, Text: "among ourselves", Ambient: true}).is()
			w.post(post{User: user, Chat: group, Text: "/new", Ambient: true}).is()
		}
		w.sayInGroup(ann, "one").is("main#1: one")
		w.sayInGroup(bob, "two").is("main#2: two")
		w.sayInGroup(eve, "three").has("not on this bot's list")
		w.sayInThread(ann, "t", "aside").is("main#1: aside")
		if thread := w.last(group).Thread; thread != "t" {
			t.Errorf("the answer is in thread %q", thread)
		}
		w.say(ann, "alone").is("main#1: alone")
		w.sayInGroup(ann, "/whoami").has("`work/ops`")
	})
}

func TestBindings(t *testing.T) {
	play(t, team, func(w *world) {
		w.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		w.must(w.bind("sender", ann, domain.Target{Agent: "hidden"}, "thread"))
		w.must(w.bind("sender", eve, domain.Target{Agent: "hidden"}, "thread"))
		w.say(ann, "a").is("hidden#1: a")
		w.sayInGroup(ann, "b").is("hidden#1: b")
		w.sayInGroup(bob, "c").is("main#1: c")
		w.sayInGroup(bob, "/agent hidden").has("not on offer")
		w.home.say(ann, "d").is("main#1: d")
		w.say(eve, "e").has("not on this bot's list")

		w.must(w.bind("chat", group, domain.Target{Flow: "parrot"}, "thread"))
		w.crash()
		w.sayInGroup(ann, "f").is("f!")
		w.must(w.desk.Unbind("work", "sender", ann))
		w.say(ann, "g").is("main#1: g")

		w.wantRefusal(w.desk.Unbind("work", "sender", ann), errs.ErrNotFound)
		w.wantRefusal(w.bind("chat", group, domain.Target{Flow: "unpublished"}, "thread"), errs.ErrNotFound)
		w.wantRefusal(w.bind("chat", " ", domain.Target{Agent: "main"}, "thread"), errs.ErrInvalid)
		for _, target := range []domain.Target{{}, {Agent: "nobody"}, {Agent: "main", Flow: "parrot"}} {
			w.wantRefusal(w.bind("chat", group, target, "thread"), errs.ErrInvalid)
		}
		if all, err := w.desk.Bindings(); len(all) != 2 || all[0].Flow != "parrot" {
			t.Errorf("the bindings are %+v, %v", all, err)
		}
	})
}

func TestSessionsOfABinding(t *testing.T) {
	play(t, team, func(w *world) {
		for _, c := range []struct{ user, session, turns string }{{ann, "thread", "111"}, {bob, "chat", "121"}, {ada, "fixed", "123"}} {
			w.must(w.bind("sender", c.user, domain.Target{Agent: "spare"}, c.session))
			for i, place := range []post{{Chat: group, Thread: "s"}, {Chat: group, Thread: "t"}, {}} {
				place.User, place.Text = c.user, c.session
				w.post(place).is(fmt.Sprintf("spare#%c: %s", c.turns[i], c.session))
			}
		}
		w.must(w.bind("chat", group, domain.Target{Agent: "main"}, "fixed"))
		w.sayInThread(ann, "u", "x").is("main#1: x")
		w.sayInThread(ada, "v", "y").is("main#2: y")
	})
}

func TestWrongAddress(t *testing.T) {
	play(t, team, func(w *world) {
		w.sayInThread(ann, "t", "slow job")
		w.sayInThread(bob, "other", "aside")
		w.home.sayInGroup(ann, "same group, other bot")
		w.say(bob, "direct")
		w.crash()
		pass(time.Minute)

		w.chat(group).is("main#1: slow job", "main#1: aside")
		if thread := w.Bubbles(group)[0].Thread; thread != "t" {
			t.Errorf("the result is in thread %q", thread)
		}
		w.chat(ann).is()
		w.chat(bob).is("main#1: direct")
		w.home.chat(group).is("main#1: same group, other bot")
	})
}

func TestIdleReset(t *testing.T) {
	play(t, team+", idle_reset: 1h", func(w *world) {
		w.say(ann, "one")
		pass(59 * time.Minute)
		w.say(ann, "two").is("main#2: two")
		w.say(ann, "hang")
		pass(2 * time.Hour) // a turn at work is no rest
		w.say(ann, "three")
		pass(22 * time.Hour)
		w.chat(ann).has("main#4: three")

		w.crash()
		pass(time.Hour)
		w.say(ann, "four").is("main#1: four")
		w.say(ann, "five").is("main#2: five")
	})
}

func TestBusyQueues(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "slow one")
		w.say(ann, "two").is("⏳ " + en.Queued)
		w.say(ann, "three").is("⏳ " + en.Queued)
		pass(time.Minute)
		w.chat(ann).is("main#1: slow one", "main#2: two", "main#3: three")

		for range runner.MaxQueued {
			w.Say(bob, "hang")
		}
		pass(moment)
		w.say(bob, "too many").is(fmt.Sprintf(en.QueueFull, runner.MaxQueued))
		w.say(bob, "/status").has("… +80")
	})
}

func TestBusyInterrupts(t *testing.T) {
	play(t, team+", busy: interrupt", func(w *world) {
		first := w.Say(ann, "hang")
		w.say(ann, "slow instead")
		w.Repeat(first)
		pass(time.Minute)
		w.chat(ann).is(en.Cancelled, "main#1: slow instead")

		w.sayInGroup(ann, "slow")
		w.sayInGroup(bob, "not his to stop")
		pass(time.Minute)
		w.chat(group).is("main#1: slow", "main#2: not his to stop")
	})
}

func TestBusyMerges(t *testing.T) {
	play(t, team+", busy: merge", func(w *world) {
		w.sayInGroup(ann, "slow")
		w.sayInGroup(ann, "one").has(en.Queued)
		var merged post
		w.after(group, func() { merged = w.Post(post{User: ann, Chat: group, Text: "two"}) }).is(en.Merged)
		w.crash()
		w.after(group, func() { w.Repeat(merged) }).is()
		w.sayInGroup(ann, "three").is(en.Merged)
		w.sayInGroup(bob, "his own").has(en.Queued)
		pass(time.Minute)
		w.chat(group).is("main#1: slow", "main#2: one\n\ntwo\n\nthree", en.Merged, en.Merged, "main#3: his own")
	})
}

func TestQuotesAndWhatCannotBeRead(t *testing.T) {
	play(t, team, func(w *world) {
		w.post(post{User: ann, Text: "why?", Quote: "it\nbroke"}).is("main#1: > it\n> broke\n\nwhy?")
		w.post(post{User: ann, Quote: "/new"}).has("main#2: > /new", "no text of its own")
		w.receive(channel.Message{Unsupported: "location"}).has("cannot read", "`location`")
		w.receive(channel.Message{Text: " \n"}).is()
		half := strings.Repeat("x", runner.MaxPrompt/2)
		for _, m := range []channel.Message{{Text: "/run " + half + half}, {Text: half, Quote: half}} {
			w.receive(m).is(fmt.Sprintf(en.TooLong, 1024))
		}
		w.wantStatuses(run.Succeeded, run.Succeeded)
	})
}

func TestProgressLine(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "tool grep `@all`\n<!channel>").is("⏳ `grep '@all' <!channel>`")
		pass(time.Minute)
		w.chat(ann).is("used it")
		for _, frame := range w.last(ann).Frames {
			if frame.Triggered != nil {
				t.Errorf("%q triggered %q", frame.Text, frame.Triggered)
			}
		}
	})
}

func TestTheHoldersConversation(t *testing.T) {
	play(t, team, func(w *world) {
		hear := func(u chat.Message) (chat.Result, view) {
			t.Helper()
			u.Conversation = "api/desk"
			outcome, err := w.desk.Handle(identity.Owner(), u)
			w.must(err)
			pass(moment)
			r, _ := w.store.Runs.Get(outcome.Run)
			return outcome, view{w.T, outcome.Reply + string(r.Output)}
		}
		want := func(u chat.Message, text string) { t.Helper(); _, v := hear(u); v.has(text) }
		type says = chat.Message

		want(says{Text: "one"}, "hidden#1: one") // the first by name
		want(says{Text: "two", Agent: "main", Key: "two"}, "main#1: two")
		want(says{Text: "two", Key: "two"}, "main#1: two")
		want(says{Text: "/new", Key: "new"}, en.ConversationReset)
		want(says{Text: "three"}, "main#1: three")
		if outcome, _ := hear(says{Text: "/new", Key: "new"}); outcome != (chat.Result{}) {
			t.Errorf("a repeated command gave %+v", outcome)
		}
		want(says{Text: "four"}, "main#2: four")
		want(says{Text: "/whoami"}, en.YouAreOwner)

		asking, _ := hear(says{Text: "exec make"})
		want(says{Text: "/status"}, asking.Run+"` waiting")
		want(says{Text: "/allow"}, en.Allowed)
		w.publish("asker", `steps: [{id: n, ask: "How many?", schema: {type: integer}}]`)
		want(says{Text: "/agent"}, "`asker`")
		hear(says{Text: "go", Agent: "asker"})
		want(says{Text: "3"}, en.Answered)

		w.say(ann, "hang")
		want(says{Text: "/stop"}, en.NothingRunning)
		want(says{Text: "/stop " + w.runs()[0].ID}, "Stopping 1")
		want(says{Text: "/pair " + w.home.say(eve, "hello").code()}, "may now use")
		for _, u := range []says{{Text: " "}, {Text: "x", Agent: "nobody"}} {
			_, err := w.desk.Handle(identity.Owner(), u)
			w.wantRefusal(err, errs.ErrInvalid)
		}
	})
}
