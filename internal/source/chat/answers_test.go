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
			play(t, team+", offers: [worker]", func(w *world) {
				w.publish("worker", `steps: [{id: work, agent: main, prompt: "{{ input.text }}"}]`)
				w.say(ada, prefix+"exec make clean then make clean").has("main asks for permission", "```\nShell\nmake clean\n```")
				if asked := w.last(ada); asked.Open || len(asked.Buttons) != 3 {
					t.Fatalf("the question is %s, with the buttons %v", asked, asked.Buttons)
				}
				w.click(ada, ada, w.last(ada), en.Allow).has(en.Allowed).has("make clean") // once is only once
				w.say(ada, "/deny").has(en.Denied).has("leave [true false]")

				w.say(ada, prefix+"exec ls then ls then pwd")
				w.click(ada, ada, w.last(ada), en.AllowForRun).has("pwd").lacks("ls\n")
				pass(15 * time.Minute)
				w.chat(ada).has("leave [true true false]")
				w.say(ada, prefix+"exec ls").has("asks for permission")
			})
		})
	}
}

func TestPermissionIsForwardedToTheAdmins(t *testing.T) {
	play(t, "allow: [ann], admins: [ada, bob]", func(w *world) {
		w.say(ada, "hello")
		w.say(bob, "hello")
		w.say(ann, "exec make").has("make", en.AdminsAsked).lacks("/allow")
		id := w.chat(ada).has("For `ann`:", "make").question()
		w.say(ann, "/allow").is(en.NoQuestion)
		w.say(ann, "/allow "+id).is(en.NotYours)
		w.home.say(ann, "/allow "+id).is(en.NotYours) // though she is the admin there
		w.sayInGroup(ada, "/allow").is(en.NoQuestion)

		w.after(ann, func() { w.say(ada, "/allow").is(en.Allowed) }).is("leave [true]")
		w.click(bob, bob, w.last(bob), en.Deny).has("`work/ada` has already answered")

		w.sayInGroup(ann, "exec make").has(en.AdminsAsked)
		w.click(bob, group, w.last(group), en.Deny).has("leave [false]")
	})
}

func TestPermissionWithNoAdmins(t *testing.T) {
	play(t, "allow: [ann, bob]", func(w *world) {
		id := w.say(ann, "exec make").has("errand answer").lacks("/allow").question()
		w.say(ann, "/allow "+id).is(en.NotYours)

		w.home.say(ann, "exec make") // the one person who is allowed there
		w.home.say(ann, "/allow").has("leave [true]")
	})
}

func TestQuestionShowsExactlyWhatWouldRun(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ada, "exec echo ```\r\x1b[2K @all \u202egnp.sh").has("````\nShell\necho ```" + `\r\x1b[2K @all \u202egnp.sh` + "\n````")
	})
}

func TestButtonAfterRestart(t *testing.T) {
	play(t, team+", offers: [release]", func(w *world) {
		w.publish("release", approval)
		w.say(ann, "/run release").has("Ship it?")
		w.say(ada, "exec make")
		gate, dead := w.last(ann), w.last(ada)
		w.crash()

		w.click(ann, ann, gate, en.Allow).has(en.Allowed).has("main#1: ship")
		w.crash()
		w.click(ann, ann, gate, en.Allow).is(fmt.Sprintf(en.AlreadyAnswered, "`work/ann`"))
		shipped := 0
		for _, turn := range w.stage.played() {
			if turn.Prompt == "ship" {
				shipped++
			}
		}
		if shipped != 1 {
			t.Errorf("the step after the approval ran %d times", shipped)
		}

		w.click(ada, ada, dead, en.Allow).is(en.Expired)
		w.wantStatuses(run.Succeeded, run.Waiting) // on the question that the agent has asked again
	})
}

func TestWrongClick(t *testing.T) {
	play(t, team, func(w *world) {
		w.sayInGroup(ada, "exec first then second")
		a := w.last(group)
		pass(15 * time.Minute)
		b := w.last(group)

		w.click(ada, group, a, en.Allow).is(en.Expired)
		w.sayInGroup(ada, "/allow").is(en.NeedQuestionID) // which may be a late word for the first
		w.click(bob, group, b, en.Allow).is(en.NotYours)
		w.click(eve, group, b, en.Allow).is(en.NotYours)
		w.click(eve, group, b, en.Allow).is() // a stranger is told once
		w.wantStatuses(run.Waiting)

		w.after(group, func() {
			w.Click(ada, group, b, en.Allow)
			w.Click(ada, group, b, en.Deny)
		}).has("leave [false true]").has(en.Allowed, "`work/ada` has already answered")
	})
}

func TestTypedAnswersMeanOneQuestion(t *testing.T) {
	play(t, team+", offers: [release]", func(w *world) {
		w.publish("release", approval)
		release := w.say(ada, "/run release").question()
		permission := w.say(ada, "exec cat "+release)
		w.say(ada, "/allow").is(en.WhichQuestion)
		for _, text := range []string{"/allow it", "/deny " + release[1:], "/allow 0000000000000000-1", "/answer yes"} {
			w.say(ada, text).is(en.NoQuestion)
		}
		w.say(ada, "/answer "+release+" DENY").is(fmt.Sprintf(en.HowToAllow, release))
		w.say(ada, "/allow "+release+" run").has(en.NotAnswered)
		w.wantStatuses(run.Waiting, run.Waiting)

		w.post(post{User: ada, Text: "/allow", Quote: permission.text}).has("leave [true]")
		w.wantStatuses(run.Waiting, run.Succeeded)
		w.say(ada, "/deny").has(en.Denied).has("denied by work/ada")
	})
}

func TestAnswersInWords(t *testing.T) {
	play(t, team+", offers: [order]", func(w *world) {
		w.publish("order", request)
		asked := w.say(ann, "/run order")
		id := asked.question()
		w.say(ann, "4").is("main#1: 4") // the flow goes its own way
		for _, text := range []string{"/answer", "/allow " + id, "/deny " + id} {
			w.say(ann, text).is(fmt.Sprintf(en.HowToAnswer, id))
		}
		w.say(ann, "/answer many").has(en.NotAnswered, "integer")
		w.say(bob, "/answer "+id+" 5").is(en.NotYours)
		w.post(post{User: ann, Text: "4", Quote: asked.text}).has(en.Answered).has("12 coins")

		w.sayInGroup(ann, "/agent order")
		w.sayInGroup(ann, "tea").has("How many?")
		w.sayInGroup(bob, "7").has(en.Queued)
		var answer post
		w.after(group, func() { answer = w.Post(post{User: ann, Chat: group, Text: "2"}) }).has("6 coins")
		w.sayInGroup(bob, "/stop")
		w.sayInGroup(ann, "coffee")
		w.after(group, func() { w.Repeat(answer) }).is()
	})
}

func TestAFlowMayAskSomebodyWhoIsNotAllowed(t *testing.T) {
	play(t, team+", offers: [release]", func(w *world) {
		w.publish("release", `steps: [{id: gate, approve: "Ship it?", to: work/ops, by: eve}, {id: done, set: shipped}]`)
		w.sayInGroup(ann, "/run release")
		allow := post{User: eve, Chat: group, Text: "/allow " + w.chat(group).question(), Ambient: true}
		w.post(allow).has(en.Allowed).has("shipped")
		w.say(eve, "hello").has("not on this bot's list")
	})
}
