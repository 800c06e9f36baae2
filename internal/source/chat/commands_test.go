package chat_test

import (
	"fmt"
	"testing"
	"time"

	"errand/internal/core/run"
	"errand/internal/text/i18n"
)

const greeter = `description: Greet somebody.
inputs: {type: object, required: [name], properties: {name: {type: string}, times: {type: integer, default: 1}}}
steps: [{id: greet, set: "{{ input.times * 2 }} cheers for {{ input.name }}"}]`

func TestCommandsAnswerWhileTheAgentHangs(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "hang on").is(placeholder)
		w.say(ann, "next")
		ids := w.runs()
		w.say(ann, "/status").has("`main` answers here", ids[1].ID, "running, 4s", "hang on", ids[0].ID, "queued", "next")
		w.say(ann, "!whoami").is("Your id is `ann`, and this chat is `work/ann`.")
		w.say(ada, "／WhoAmI").has(en.YouAreAdmin)
		w.say(ann, "/retry").is(en.StillRunning)
		help := w.say(ann, "/start").has(en.HelpFooter)
		for _, command := range w.desk.Commands() {
			if help.has("`/"+command.Name, command.Help); command.Help == "" {
				t.Errorf("/%s has no help", command.Name)
			}
		}

		w.say(ann, "/stop").is("Stopping 2 of your runs.")
		w.chat(ann).has(en.Cancelled, en.Cancelled)
		w.wantStatuses(run.Cancelled, run.Cancelled)
		w.say(ann, "/stop").is(en.NothingRunning)
		w.say(ann, "/status").has(en.NothingRunning)
		if turns := w.stage.played(); len(turns) != 1 {
			t.Errorf("the agent had %d turns, want none for the one that waited", len(turns))
		}
	})
}

func TestNew(t *testing.T) {
	play(t, team, func(w *world) {
		w.say(ann, "one").is("main#1: one")
		w.say(bob, "one")
		w.say(ann, "/compact now").is("main#2: /compact now") // the agent's own command
		w.say(ann, "hang")
		w.say(ann, "/new").is(en.ConversationReset)
		w.chat(ann).has(en.Cancelled)
		w.crash()
		w.say(ann, "two").is("main#1: two")
		w.say(ann, "/new three").is("main#1: three")
		w.say(ann, "four").is("main#2: four")
		w.say(bob, "two").is("main#2: two")
	})
}

func TestRetry(t *testing.T) {
	play(t, team+", offers: [hidden]", func(w *world) {
		w.say(ann, "/retry").is(en.NothingToRetry)
		w.say(ann, "one")
		first := w.runs()[0].ID
		w.say(ann, "fail").has("did not finish", "no credit")
		w.say(ann, "/retry").has("no credit")
		w.say(ann, "/retry "+first).is("main#2: one")
		w.say(ann, "/retry nonsense").is(en.NoSuchRun)

		w.say(ann, "/agent hidden") // which is not repeatable
		w.say(bob, "/agent hidden")
		w.say(ann, "slow")
		w.say(bob, "slow")
		w.crash()
		w.say(ann, w.chat(ann).find(`/retry \w+`)).has(en.Retrying)
		w.say(bob, w.chat(bob).find(`/stop \w+`)).has(en.Cancelled)
		pass(time.Minute)
		w.chat(ann).has("hidden#1: slow")
	})
}

func TestAgentPicksFromWhatIsOnOffer(t *testing.T) {
	play(t, team+", offers: [spare, parrot, unpublished]", func(w *world) {
		w.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		w.say(ann, "one")
		w.say(ann, "/agent").has("`main` answers", "`spare`, `parrot`").lacks("hidden")
		w.say(ann, "/agent hidden").has("`hidden` is not on offer")
		w.say(ann, "/agent unpublished").has(en.Refused)
		w.say(ann, "/agent SPARE").is("`spare` answers here.")
		w.crash()
		w.say(ann, "two").is("spare#1: two")
		w.say(bob, "two").is("main#1: two")
		w.say(ann, "/agent parrot")
		w.say(ann, "three").is("three!")
		w.say(ann, "/retry").is("three!")

		w.edit(team)
		w.say(ann, "four").is("main#2: four")
	})
}

func TestRun(t *testing.T) {
	play(t, team, func(w *world) {
		w.publish("greeter", greeter)
		w.publish("private", greeter)
		w.say(ann, "/run").is(en.NoFlows)
		w.edit(team + ", offers: [greeter, spare]")
		w.say(ann, "/run").has("`greeter`: Greet somebody.").lacks("private", "spare")
		for _, name := range []string{"private", "spare", "greeter@1"} {
			w.say(ann, "/run "+name+" name=x").has("is not on offer")
		}
		w.say(ann, "/run greeter").has(en.Refused, "name")
		w.say(ann, "/run greeter name=x times=often").has(en.Refused, "times must be integer")
		w.wantStatuses()

		w.say(ann, "hang")
		w.say(ann, "/run greeter name=Li Lei times=3").is("6 cheers for Li Lei")
		if r := w.runs()[0]; r.Origin.Person().String() != "work/ann" {
			t.Errorf("the run is for %s", r.Origin.Person())
		}
	})
}

func TestOnlyOnesOwnRuns(t *testing.T) {
	play(t, team, func(w *world) {
		w.sayInGroup(ann, "hang privately")
		id := w.runs()[0].ID
		for _, other := range []string{bob, ada} {
			w.sayInGroup(other, "/status").lacks(id, "privately")
			w.sayInGroup(other, "/stop").is(en.NothingRunning)
			w.sayInGroup(other, "/stop "+id).is(en.NoSuchRun)
			w.sayInGroup(other, "/retry "+id).is(en.NoSuchRun)
			w.sayInGroup(other, "/usage").has("Turns today: 0").lacks("main")
			w.sayInGroup(other, "/new").is(en.ConversationReset)
		}
		w.home.say(ann, "/stop "+id).is(en.NoSuchRun) // the same id on another channel is somebody else
		w.say(ann, "/stop").is(en.NothingRunning)
		w.wantStatuses(run.Running)
		w.say(ann, "/stop "+id).is("Stopping 1 of your runs.")
		w.wantStatuses(run.Cancelled)
	})
}

func TestRepeatedCommandDoesNothing(t *testing.T) {
	play(t, team+", offers: [spare, greeter]", func(w *world) {
		w.publish("greeter", greeter)
		var commands []post
		for _, text := range []string{"/new", "/new again", "/stop", "/retry", "/agent spare", "/run greeter name=x", "/allow", "/help"} {
			commands = append(commands, w.Say(ada, text))
			pass(moment)
		}
		w.say(ada, "/agent main")
		w.say(ada, "exec make")
		w.crash()
		w.say(ada, "/deny").has(en.Denied)
		w.say(ada, "exec make")
		runs := len(w.runs())

		w.after(ada, func() {
			for _, command := range commands {
				w.Repeat(command)
			}
		}).is()
		if now := w.runs(); len(now) != runs || now[0].Status != run.Waiting {
			t.Errorf("%d runs became %d, and the last is %s", runs, len(now), now[0].Status)
		}
		w.say(ada, "/deny")
		w.say(ada, "still").is("main#5: still")
	})
}

func TestDailyTurnsAndUsage(t *testing.T) {
	play(t, team+", daily_turns: 2, offers: [greeter]", func(w *world) {
		w.publish("greeter", greeter)
		w.say(ann, "one")
		w.sayInGroup(ann, "two")
		w.crash()
		for _, text := range []string{"three", "/retry", "/new three", "/run greeter name=x"} {
			w.say(ann, text).is(fmt.Sprintf(en.DailyLimit, 2))
		}
		w.say(bob, "one").is("main#1: one")
		w.say(ann, "/usage").is("- Turns today: 2 / 2\n- `main` in 30 days: 2 runs, 200 tokens in, 14 out")

		midnight := time.Date(2000, 1, 2, 0, 0, 0, 0, w.config.Location())
		pass(time.Until(midnight) - moment)
		w.say(ann, "late").has("all of today's")
		w.say(ann, "early").is("main#1: early")
		pass(31 * 24 * time.Hour)
		w.say(ann, "/usage").is("- Turns today: 0 / 2")
	})
}

func TestChinese(t *testing.T) {
	play(t, team, func(w *world) {
		zh := i18n.For("zh")
		w.edit(team, "language: zh")
		w.say(eve, "你好").has("`eve`", "60 分钟", "配对码")
		w.say(ada, "slow").is("正在处理…")
		w.say(ada, "exec make").is("⏳ " + zh.Queued)
		w.say(ada, "！status").has("运行中", "排队中")
		w.say(ada, "／help").has(zh.Commands["new"], zh.HelpFooter)
		w.say(ada, "/usage").has("今日对话次数：2")
		pass(time.Minute)
		w.chat(ada).has("main 请求授权").lacks("%!")
		w.click(ada, ada, w.Bubbles(ada)[1], "拒绝").has(zh.Denied)
	})
}
