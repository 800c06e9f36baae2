package chat_test

import (
	"fmt"
	"testing"
	"time"

	"errand/internal/core/run"
)

const (
	approval = `steps: [{id: gate, approve: "Ship it?"}, {id: ship, agent: main, prompt: ship}]`
	request  = `steps: [{id: n, ask: "How many?", schema: {type: integer}}, {id: total, set: "{{ steps.n.output * 3 }} coins"}]`
)

func TestPermission(t *testing.T) {
	for name, prefix := range map[string]string{"a chat turn": "", "a flow step": "/run worker "} {
		t.Run(name, func(t *testing.T) {
			withFixture(t, teamKeys+", offers: [worker]", func(f *fixture) {
				f.publish("worker", `steps: [{id: work, agent: main, prompt: "{{ input.text }}"}]`)
				f.say(ada, prefix+"exec make clean then make clean").has("main asks for permission", "`Shell`\n\n```sh\nmake clean\n```")
				if asked := f.last(ada); asked.Open || len(asked.Buttons) != 3 {
					t.Fatalf("the question is %s, with the buttons %v", asked, asked.Buttons)
				}
				f.click(ada, ada, f.last(ada), en.Allow).has(en.Allowed).has("make clean") // Allow covers only one request.
				f.say(ada, "/deny").has(en.Denied).has("allowed [true false]")

				f.say(ada, prefix+"exec ls then ls then pwd")
				f.click(ada, ada, f.last(ada), en.AllowForRun).has("pwd").lacks("ls\n")
				advance(15 * time.Minute)
				f.chat(ada).has("allowed [true true false]")
				f.say(ada, prefix+"exec ls").has("asks for permission")
			})
		})
	}
}

func TestPermissionIsForwardedToAdmins(t *testing.T) {
	withFixture(t, "allow: [ann], admins: [ada, bob]", func(f *fixture) {
		f.say(ada, "hello")
		f.say(bob, "hello")
		f.say(ann, "exec make").has("make", en.AdminsAsked).lacks("/allow")
		id := f.chat(ada).has("For `ann`, who asked `exec make`:", "make").question()
		f.say(ann, "/allow").is(en.NoQuestion)
		f.say(ann, "/allow "+id).is(en.NotYours)
		f.home.say(ann, "/allow "+id).is(en.NotYours) // She is the admin only of home.
		f.sayInGroup(ada, "/allow").is(en.NoQuestion)

		f.after(ann, func() { f.say(ada, "/allow").is(en.Allowed) }).is("✅ `ada` allowed it.", "allowed [true]")
		f.click(bob, bob, f.last(bob), en.Deny).has("`work/ada` has already answered")

		f.sayInGroup(ann, "exec make").has(en.AdminsAsked)
		f.click(bob, group, f.last(group), en.Deny).has("allowed [false]")
	})
}

func TestPermissionWithNoAdmins(t *testing.T) {
	withFixture(t, "allow: [ann, bob]", func(f *fixture) {
		id := f.say(ann, "exec make").has("errand answer").lacks("/allow").question()
		f.say(ann, "/allow "+id).is(en.NotYours)

		f.home.say(ann, "exec make") // She is the only sender allowed on home.
		f.home.say(ann, "/allow").has("allowed [true]")
	})
}

func TestQuestionShowsExactlyWhatWouldRun(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ada, "exec echo ```\r\x1b[2K @all \u202egnp.sh").has("````sh\necho ```" + `\r\x1b[2K @all \u202egnp.sh` + "\n````")
	})
}

func TestButtonAfterRestart(t *testing.T) {
	withFixture(t, teamKeys+", offers: [release]", func(f *fixture) {
		f.publish("release", approval)
		f.say(ann, "/run release").has("Ship it?")
		f.say(ada, "exec make")
		gate, dead := f.last(ann), f.last(ada)
		f.crash()

		f.click(ann, ann, gate, en.Allow).has(en.Allowed).has("main#1: ship")
		f.crash()
		f.click(ann, ann, gate, en.Allow).is(fmt.Sprintf(en.AlreadyAnswered, "`work/ann`"))
		shipped := 0
		for _, turn := range f.turnLog.all() {
			if turn.Prompt == "ship" {
				shipped++
			}
		}
		if shipped != 1 {
			t.Errorf("the step after the approval ran %d times", shipped)
		}

		f.click(ada, ada, dead, en.Allow).is(en.Expired)
		f.wantStatuses(run.Succeeded, run.Waiting) // The agent has asked its question again.
	})
}

func TestInvalidButtonClicksAreRejected(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.sayInGroup(ada, "exec first then second")
		a := f.last(group)
		advance(15 * time.Minute)
		b := f.last(group)

		f.click(ada, group, a, en.Allow).is(en.Expired)
		f.sayInGroup(ada, "/allow").is(en.NeedQuestionID) // This may be meant for the expired question.
		f.click(bob, group, b, en.Allow).is(en.NotYours)
		f.click(eve, group, b, en.Allow).is(en.NotYours)
		f.click(eve, group, b, en.Allow).is() // A stranger gets only one reply.
		f.wantStatuses(run.Waiting)

		f.after(group, func() {
			f.Click(ada, group, b, en.Allow)
			f.Click(ada, group, b, en.Deny)
		}).has("allowed [false true]").has(en.Allowed, "`work/ada` has already answered")
	})
}

func TestTypedAnswerMustIdentifyOneQuestion(t *testing.T) {
	withFixture(t, teamKeys+", offers: [release]", func(f *fixture) {
		f.publish("release", approval)
		release := f.say(ada, "/run release").question()
		permission := f.say(ada, "exec cat "+release)
		f.say(ada, "/allow").is(en.WhichQuestion)
		for _, text := range []string{"/allow it", "/deny " + release[1:], "/allow 0000000000000000-1", "/answer yes"} {
			f.say(ada, text).is(en.NoQuestion)
		}
		f.say(ada, "/answer "+release+" DENY").is(fmt.Sprintf(en.HowToAllow, release))
		f.say(ada, "/allow "+release+" run").has(en.NotAnswered)
		f.wantStatuses(run.Waiting, run.Waiting)

		f.post(post{User: ada, Text: "/allow", Quote: permission.text}).has("allowed [true]")
		f.wantStatuses(run.Waiting, run.Succeeded)
		f.say(ada, "/deny").has(en.Denied).has("denied by work/ada")
	})
}

func TestTextAnswers(t *testing.T) {
	withFixture(t, teamKeys+", offers: [order]", func(f *fixture) {
		f.publish("order", request)
		asked := f.say(ann, "/run order")
		id := asked.question()
		f.say(ann, "4").is("main#1: 4") // The flow runs in the background.
		for _, text := range []string{"/answer", "/allow " + id, "/deny " + id} {
			f.say(ann, text).is(fmt.Sprintf(en.HowToAnswer, id))
		}
		f.say(ann, "/answer many").has(en.NotAnswered, "integer")
		f.say(bob, "/answer "+id+" 5").is(en.NotYours)
		f.post(post{User: ann, Text: "4", Quote: asked.text}).has(en.Answered).has("12 coins")

		f.sayInGroup(ann, "/agent order")
		f.sayInGroup(ann, "tea").has("How many?")
		f.sayInGroup(bob, "7").has(en.Queued)
		var answer post
		f.after(group, func() { answer = f.Post(post{User: ann, Chat: group, Text: "2"}) }).has("6 coins")
		f.sayInGroup(bob, "/stop")
		f.sayInGroup(ann, "coffee")
		f.after(group, func() { f.Repeat(answer) }).is()
	})
}

func TestFlowCanAskSenderWithoutAccess(t *testing.T) {
	withFixture(t, teamKeys+", offers: [release]", func(f *fixture) {
		f.publish("release", `steps: [{id: gate, approve: "Ship it?", to: work/ops, by: eve}, {id: done, set: shipped}]`)
		f.sayInGroup(ann, "/run release")
		allow := post{User: eve, Chat: group, Text: "/allow " + f.chat(group).question(), Ambient: true}
		f.post(allow).has(en.Allowed).has("shipped")
		f.say(eve, "hello").has("not on this bot's list")
	})
}
