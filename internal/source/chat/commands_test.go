package chat_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/text/i18n"
)

const greeterFlow = `description: Greet somebody.
inputs: {type: object, required: [name], properties: {name: {type: string}, times: {type: integer, default: 1}}}
steps: [{id: greet, set: "{{ input.times * 2 }} cheers for {{ input.name }}"}]`

func TestCommandsAnswerWhileTheAgentHangs(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "hang on").is(placeholder)
		f.say(ann, "next")
		ids := f.runs()
		f.say(ann, "/status").has("`main` answers here", ids[1].ID, "running, 4s", "hang on", ids[0].ID, "queued", "next")
		f.say(ann, "!whoami").is("Your id is `ann`, and this chat is `work/ann`.")
		f.say(ada, "／WhoAmI").has(en.YouAreAdmin)
		f.say(ann, "/retry").is(en.StillRunning)
		if help := f.say(ann, "/help"); strings.Contains(help.text, "/pair") {
			t.Errorf("a member's help offers /pair: %s", help.text)
		}
		help := f.say(ada, "/start").has(en.HelpFooter)
		for _, command := range f.service.Commands(identity.Owner()) {
			help.has("`/"+command.Name, command.Help)
			if command.Help == "" {
				t.Errorf("/%s has no help", command.Name)
			}
		}

		f.say(ann, "/stop").is("Stopping 2 of your runs.")
		f.chat(ann).has(en.Cancelled, en.Cancelled)
		f.wantStatuses(run.Cancelled, run.Cancelled)
		f.say(ann, "/stop").is(en.NothingRunning)
		f.say(ann, "/status").has(en.NothingRunning)
		if turns := f.turnLog.all(); len(turns) != 1 {
			t.Errorf("the agent had %d turns, want none for the one that waited", len(turns))
		}
	})
}

func TestNewCommand(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "one").is("main#1: one")
		f.say(bob, "one")
		f.say(ann, "/compact now").is("main#2: /compact now") // This is the agent's own command.
		f.say(ann, "hang")
		f.say(ann, "/new").is(en.ConversationReset)
		f.chat(ann).has(en.Cancelled)
		f.crash()
		f.say(ann, "two").is("main#1: two")
		f.say(ann, "/new three").is("main#1: three")
		f.say(ann, "four").is("main#2: four")
		f.say(bob, "two").is("main#2: two")
	})
}

func TestRetryCommand(t *testing.T) {
	withFixture(t, teamKeys+", offers: [hidden]", func(f *fixture) {
		f.say(ann, "/retry").is(en.NothingToRetry)
		f.say(ann, "one")
		first := f.runs()[0].ID
		f.say(ann, "fail").has("did not finish", "no credit")
		f.say(ann, "/retry").has("no credit")
		f.say(ann, "/retry "+first).is("main#2: one")
		f.say(ann, "/retry nonsense").is(en.NoSuchRun)

		f.say(ann, "/agent hidden") // This agent is not repeatable.
		f.say(bob, "/agent hidden")
		f.say(ann, "slow")
		f.say(bob, "slow")
		f.crash()
		f.say(ann, f.chat(ann).find(`/retry \w+`)).has(en.Retrying)
		f.say(bob, f.chat(bob).find(`/stop \w+`)).has(en.Cancelled)
		advance(time.Minute)
		f.chat(ann).has("hidden#1: slow")
	})
}

func TestAgentCommandSelectsOfferedTargets(t *testing.T) {
	withFixture(t, teamKeys+", offers: [spare, parrot, unpublished]", func(f *fixture) {
		f.publish("parrot", `steps: [{id: say, set: "{{ input.text }}!"}]`)
		f.say(ann, "one")
		f.say(ann, "/agent").has("`main` answers", "`spare`, `parrot`").lacks("hidden")
		f.say(ann, "/agent hidden").has("`hidden` is not on offer")
		f.say(ann, "/agent unpublished").has(en.Refused)
		f.say(ann, "/agent SPARE").is("`spare` answers here.")
		f.crash()
		f.say(ann, "two").is("spare#1: two")
		f.say(bob, "two").is("main#1: two")
		f.say(ann, "/agent parrot")
		f.say(ann, "three").is("three!")
		f.say(ann, "/retry").is("three!")

		f.edit(teamKeys)
		f.say(ann, "four").is("main#2: four")
	})
}

func TestRunCommand(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.publish("greeter", greeterFlow)
		f.publish("private", greeterFlow)
		f.say(ann, "/run").is(en.NoFlows)
		f.edit(teamKeys + ", offers: [greeter, spare]")
		f.say(ann, "/run").has("`greeter`: Greet somebody.").lacks("private", "spare")
		for _, name := range []string{"private", "spare", "greeter@1"} {
			f.say(ann, "/run "+name+" name=x").has("is not on offer")
		}
		f.say(ann, "/run greeter").has(en.Refused, "name")
		f.say(ann, "/run greeter name=x times=often").has(en.Refused, "times must be integer")
		f.wantStatuses()

		f.say(ann, "hang")
		f.say(ann, "/run greeter name=Li Lei times=3").is("6 cheers for Li Lei")
		if r := f.runs()[0]; r.Origin.Person().String() != "work/ann" {
			t.Errorf("the run is for %s", r.Origin.Person())
		}
	})
}

func TestSendersManageOnlyTheirOwnRuns(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.sayInGroup(ann, "hang privately")
		id := f.runs()[0].ID
		for _, other := range []string{bob, ada} {
			f.sayInGroup(other, "/status").lacks(id, "privately")
			f.sayInGroup(other, "/stop").is(en.NothingRunning)
			f.sayInGroup(other, "/stop "+id).is(en.NoSuchRun)
			f.sayInGroup(other, "/retry "+id).is(en.NoSuchRun)
			f.sayInGroup(other, "/usage").has("Turns today: 0").lacks("main")
			f.sayInGroup(other, "/new all").is(en.ConversationReset)
		}
		f.home.say(ann, "/stop "+id).is(en.NoSuchRun) // The same id on another channel is a different person.
		f.say(ann, "/stop").is(en.NothingRunning)
		f.wantStatuses(run.Running)
		f.say(ann, "/stop "+id).is("Stopping 1 of your runs.")
		f.wantStatuses(run.Cancelled)
	})
}

func TestRepeatedCommandDoesNothing(t *testing.T) {
	withFixture(t, teamKeys+", offers: [spare, greeter]", func(f *fixture) {
		f.publish("greeter", greeterFlow)
		var commands []post
		for _, text := range []string{"/new", "/new again", "/stop", "/retry", "/agent spare", "/run greeter name=x", "/allow", "/help"} {
			commands = append(commands, f.Say(ada, text))
			advance(settleTime)
		}
		f.say(ada, "/agent main")
		f.say(ada, "exec make")
		f.crash()
		f.say(ada, "/deny").has(en.Denied)
		f.say(ada, "exec make")
		runs := len(f.runs())

		f.after(ada, func() {
			for _, command := range commands {
				f.Repeat(command)
			}
		}).is()
		if now := f.runs(); len(now) != runs || now[0].Status != run.Waiting {
			t.Errorf("%d runs became %d, and the last is %s", runs, len(now), now[0].Status)
		}
		f.say(ada, "/deny")
		f.say(ada, "still").is("main#5: still")
	})
}

func TestDailyTurnsAndUsage(t *testing.T) {
	withFixture(t, teamKeys+", daily_turns: 2, offers: [greeter]", func(f *fixture) {
		f.publish("greeter", greeterFlow)
		f.say(ann, "one")
		f.sayInGroup(ann, "two")
		f.crash()
		for _, text := range []string{"three", "/retry", "/new three", "/run greeter name=x"} {
			f.say(ann, text).is(fmt.Sprintf(en.DailyLimit, 2))
		}
		f.say(bob, "one").is("main#1: one")
		f.say(ann, "/usage").is("- Turns today: 2 / 2\n- `main` in 30 days: 2 runs, 200 tokens in, 14 out, cost unknown")

		midnight := time.Date(2000, 1, 2, 0, 0, 0, 0, f.config.Location())
		advance(time.Until(midnight) - settleTime)
		f.say(ann, "late").has("all of today's")
		f.say(ann, "early").is("main#1: early")
		advance(31 * 24 * time.Hour)
		f.say(ann, "/usage").is("- Turns today: 0 / 2")
	})
}

func TestRepliesInChinese(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		zh := i18n.For("zh")
		f.edit(teamKeys, "language: zh")
		f.say(eve, "你好").has("`eve`", "60 分钟", "配对码")
		f.say(ada, "slow").is("正在处理…")
		f.say(ada, "exec make").is("⏳ " + zh.Queued)
		f.say(ada, "！status").has("运行中", "排队中")
		f.say(ada, "／help").has(zh.Commands["new"], zh.HelpFooter)
		f.say(ada, "/usage").has("今日对话次数：2")
		advance(time.Minute)
		f.chat(ada).has("main 请求授权").lacks("%!")
		f.click(ada, ada, f.Bubbles(ada)[1], "拒绝").has(zh.Denied)
	})
}
