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

func (f *fixture) bind(scope, id string, target domain.Target, session string) error {
	return f.service.Bind(chat.Binding{Channel: "work", Binding: domain.Binding{Scope: scope, ID: id, Target: target, Session: session}})
}

func (f *fixture) sayInThread(user, thread, text string) transcript {
	return f.post(post{User: user, Chat: group, Thread: thread, Text: text})
}

func TestGroups(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		for _, user := range []string{ann, eve} {
			f.post(post{User: user, Chat: group, Text: "among ourselves", Ambient: true}).is()
			f.post(post{User: user, Chat: group, Text: "/new", Ambient: true}).is()
		}
		f.sayInGroup(ann, "one").is("main#1: one")
		f.sayInGroup(bob, "two").is("main#2: two")
		f.sayInGroup(eve, "three").has("not on this bot's list")
		f.sayInThread(ann, "t", "aside").is("main#1: aside")
		if thread := f.last(group).Thread; thread != "t" {
			t.Errorf("the answer is in thread %q", thread)
		}
		f.say(ann, "alone").is("main#1: alone")
		f.sayInGroup(ann, "/whoami").has("`work/ops`")
	})
}

func TestBindings(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		f.must(f.bind("sender", ann, domain.Target{Agent: "hidden"}, "thread"))
		f.must(f.bind("sender", eve, domain.Target{Agent: "hidden"}, "thread"))
		f.say(ann, "a").is("hidden#1: a")
		f.sayInGroup(ann, "b").is("hidden#1: b")
		f.sayInGroup(bob, "c").is("main#1: c")
		f.sayInGroup(bob, "/agent hidden").has("not on offer")
		f.home.say(ann, "d").is("main#1: d")
		f.say(eve, "e").has("not on this bot's list")

		f.must(f.bind("chat", group, domain.Target{Flow: "parrot"}, "thread"))
		f.crash()
		f.sayInGroup(ann, "f").is("f!")
		f.must(f.service.Unbind("work", "sender", ann))
		f.say(ann, "g").is("main#1: g")

		f.wantRefusal(f.service.Unbind("work", "sender", ann), errs.ErrNotFound)
		f.wantRefusal(f.bind("chat", group, domain.Target{Flow: "unpublished"}, "thread"), errs.ErrNotFound)
		f.wantRefusal(f.bind("chat", " ", domain.Target{Agent: "main"}, "thread"), errs.ErrInvalid)
		for _, target := range []domain.Target{{}, {Agent: "nobody"}, {Agent: "main", Flow: "parrot"}} {
			f.wantRefusal(f.bind("chat", group, target, "thread"), errs.ErrInvalid)
		}
		if all, err := f.service.Bindings(); len(all) != 2 || all[0].Flow != "parrot" {
			t.Errorf("the bindings are %+v, %v", all, err)
		}
	})
}

func TestBindingSessionModes(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		for _, c := range []struct{ user, session, turns string }{{ann, "thread", "111"}, {bob, "chat", "121"}, {ada, "fixed", "123"}} {
			f.must(f.bind("sender", c.user, domain.Target{Agent: "spare"}, c.session))
			for i, place := range []post{{Chat: group, Thread: "s"}, {Chat: group, Thread: "t"}, {}} {
				place.User, place.Text = c.user, c.session
				f.post(place).is(fmt.Sprintf("spare#%c: %s", c.turns[i], c.session))
			}
		}
		f.must(f.bind("chat", group, domain.Target{Agent: "main"}, "fixed"))
		f.sayInThread(ann, "u", "x").is("main#1: x")
		f.sayInThread(ada, "v", "y").is("main#2: y")
	})
}

func TestWrongAddress(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.sayInThread(ann, "t", "slow job")
		f.sayInThread(bob, "other", "aside")
		f.home.sayInGroup(ann, "same group, other bot")
		f.say(bob, "direct")
		f.crash()
		advance(time.Minute)

		f.chat(group).is("main#1: slow job", "main#1: aside")
		if thread := f.Bubbles(group)[0].Thread; thread != "t" {
			t.Errorf("the result is in thread %q", thread)
		}
		f.chat(ann).is()
		f.chat(bob).is("main#1: direct")
		f.home.chat(group).is("main#1: same group, other bot")
	})
}

func TestIdleReset(t *testing.T) {
	withFixture(t, teamKeys+", idle_reset: 1h", func(f *fixture) {
		f.say(ann, "one")
		advance(59 * time.Minute)
		f.say(ann, "two").is("main#2: two")
		f.say(ann, "hang")
		advance(2 * time.Hour) // Time in a running turn is not idle time.
		f.say(ann, "three")
		advance(22 * time.Hour)
		f.chat(ann).has("main#4: three")

		f.crash()
		advance(time.Hour)
		f.say(ann, "four").is("main#1: four")
		f.say(ann, "five").is("main#2: five")
	})
}

func TestBusyQueues(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "slow one")
		f.say(ann, "two").is("⏳ " + en.Queued)
		f.say(ann, "three").is("⏳ " + en.Queued)
		advance(time.Minute)
		f.chat(ann).is("main#1: slow one", "main#2: two", "main#3: three")

		for range runner.MaxQueued {
			f.Say(bob, "hang")
		}
		advance(settleTime)
		f.say(bob, "too many").is(fmt.Sprintf(en.QueueFull, runner.MaxQueued))
		f.say(bob, "/status").has("… +80")
	})
}

func TestBusyInterrupts(t *testing.T) {
	withFixture(t, teamKeys+", busy: interrupt", func(f *fixture) {
		first := f.Say(ann, "hang")
		f.say(ann, "slow instead")
		f.Repeat(first)
		advance(time.Minute)
		f.chat(ann).is(en.Cancelled, "main#1: slow instead")

		f.sayInGroup(ann, "slow")
		f.sayInGroup(bob, "not his to stop")
		advance(time.Minute)
		f.chat(group).is("main#1: slow", "main#2: not his to stop")
	})
}

func TestBusyMerges(t *testing.T) {
	withFixture(t, teamKeys+", busy: merge", func(f *fixture) {
		f.sayInGroup(ann, "slow")
		f.sayInGroup(ann, "one").has(en.Queued)
		var merged post
		f.after(group, func() { merged = f.Post(post{User: ann, Chat: group, Text: "two"}) }).is(en.Merged)
		f.crash()
		f.after(group, func() { f.Repeat(merged) }).is()
		f.sayInGroup(ann, "three").is(en.Merged)
		f.sayInGroup(bob, "his own").has(en.Queued)
		advance(time.Minute)
		f.chat(group).is("main#1: slow", "main#2: one\n\ntwo\n\nthree", en.Merged, en.Merged, "main#3: his own")
	})
}

func TestQuotesAndUnsupportedMessages(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.post(post{User: ann, Text: "why?", Quote: "it\nbroke"}).is("main#1: > it\n> broke\n\nwhy?")
		f.post(post{User: ann, Quote: "/new"}).has("main#2: > /new", "no text of its own")
		f.receive(channel.Message{Unsupported: "location"}).has("cannot read", "`location`")
		f.receive(channel.Message{Text: " \n"}).is()
		half := strings.Repeat("x", runner.MaxPrompt/2)
		for _, m := range []channel.Message{{Text: "/run " + half + half}, {Text: half, Quote: half}} {
			f.receive(m).is(fmt.Sprintf(en.TooLong, 1024))
		}
		f.wantStatuses(run.Succeeded, run.Succeeded)
	})
}

func TestProgressLine(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "tool grep `@all`\n<!channel>").is("⏳ `grep '@all' <!channel>`")
		advance(time.Minute)
		f.chat(ann).is("used it")
		for _, frame := range f.last(ann).Frames {
			if frame.Triggered != nil {
				t.Errorf("%q triggered %q", frame.Text, frame.Triggered)
			}
		}
	})
}

func TestAPIConversation(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		send := func(m chat.Message) (chat.Result, transcript) {
			t.Helper()
			m.Conversation = "api/desk"
			result, err := f.service.Handle(identity.Owner(), m)
			f.must(err)
			advance(settleTime)
			r, _ := f.store.Runs.Get(result.Run)
			return result, transcript{f.T, result.Reply + string(r.Output)}
		}
		want := func(m chat.Message, text string) { t.Helper(); _, v := send(m); v.has(text) }
		type message = chat.Message

		want(message{Text: "one"}, "hidden#1: one") // The default agent is the first by name.
		want(message{Text: "two", Agent: "main", Key: "two"}, "main#1: two")
		want(message{Text: "two", Key: "two"}, "main#1: two")
		want(message{Text: "/new", Key: "new"}, en.ConversationReset)
		want(message{Text: "three"}, "main#1: three")
		if result, _ := send(message{Text: "/new", Key: "new"}); result != (chat.Result{}) {
			t.Errorf("a repeated command gave %+v", result)
		}
		want(message{Text: "four"}, "main#2: four")
		want(message{Text: "/whoami"}, en.YouAreOwner)

		asking, _ := send(message{Text: "exec make"})
		want(message{Text: "/status"}, asking.Run+"` waiting")
		want(message{Text: "/allow"}, en.Allowed)
		f.publish("asker", `steps: [{id: n, ask: "How many?", schema: {type: integer}}]`)
		want(message{Text: "/agent"}, "`asker`")
		send(message{Text: "go", Agent: "asker"})
		want(message{Text: "3"}, en.Answered)

		f.say(ann, "hang")
		want(message{Text: "/stop"}, en.NothingRunning)
		want(message{Text: "/stop " + f.runs()[0].ID}, "Stopping 1")
		want(message{Text: "/pair " + f.home.say(eve, "hello").code()}, "may now use")
		for _, m := range []message{{Text: " "}, {Text: "x", Agent: "nobody"}} {
			_, err := f.service.Handle(identity.Owner(), m)
			f.wantRefusal(err, errs.ErrInvalid)
		}
	})
}
