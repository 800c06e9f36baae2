package chat_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/agent"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/setting"
	"errand/internal/source/chat"
)

// A codingAgent is a fakeAgent that has settings and commands, and can speak after its turn.
type codingAgent struct{ fakeAgent }

func (codingAgent) Adjustable() ([]setting.Name, setting.Values) {
	return setting.Names(), setting.Values{Mode: "default"}
}

func (codingAgent) AsksLess(mode string) bool { return mode == "yolo" }

func (a codingAgent) Run(ctx context.Context, turn agent.Turn, host agent.Host) error {
	if turn.Attach != "" {
		return runScript(ctx, strings.TrimPrefix(turn.Attach, "late"), host)
	}
	if strings.HasSuffix(turn.Prompt, "\nsettings") { // the reason for a denial
		turn.Prompt = "settings"
	}
	if turn.SessionHost != nil {
		turn.SessionHost.ControlsChanged(agent.Controls{
			Current: turn.Settings.Or(setting.Values{Model: "big"}), Replaced: setting.Values{Model: "big"},
			Options: map[setting.Name][]agent.Option{
				setting.Model: {{ID: "big", Name: "Big 5"}, {ID: "small", Name: "[Small](https://example.com)"}},
				setting.Mode:  {{ID: "default"}, {ID: "plan"}, {ID: "yolo"}},
			},
			Commands: []agent.OwnCommand{
				{Name: "compact", Help: "Make room"}, {Name: "Code-Review"}, {Name: "code:review"}, {Name: "a-b"}, {Name: "a_b"}, {Name: "压缩"},
				{Name: "logout"}, {Name: "status", Help: "Hidden"},
			},
		})
	}
	host.Observe(agent.ContextUsed{Tokens: 50_000, Size: 200_000})
	switch verb, rest, _ := strings.Cut(withoutSpeaker(turn.Prompt), " "); verb {
	case "/compact":
	case "approved":
		host.Observe(agent.ModeChanged("default"))
	case "settings":
		host.Observe(agent.Text(fmt.Sprintf("%s/%s/%s", turn.Settings.Model, turn.Settings.Mode, turn.Instructions)))
	case "later":
		time.AfterFunc(time.Minute, func() { _ = turn.SessionHost.LateOutput("late" + rest) })
		host.Observe(agent.Text("started"))
	default:
		return a.fakeAgent.Run(ctx, turn, host)
	}
	return nil
}

const codingKeys = teamKeys + ", offers: [writer, spare]"

func TestAConversationChoosesItsModel(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.say(ann, "/model").is("`main` offers no choice of model.")
		f.say(ann, "/agent writer")
		f.say(ann, "/model huge").has("only an admin")
		f.say(ann, "settings").is("//Be brief.")
		f.say(ann, "/model").has("Model: `big` · Big 5", "- `small` · `[Small](https://example.com)`")
		f.say(ann, "/effort high").has("no choice of effort")
		f.say(ann, "/model huge").has("`huge` is not on offer", "`big`")
		f.say(ann, "/model SMALL").has("Model: `small`")
		f.crash()
		f.say(ann, "/new settings").is("small//Be brief.")

		f.say(bob, "/agent writer")
		f.say(bob, "/model").has("Model: `big`", "`small`")
		f.say(bob, "settings").is("//Be brief.")
		f.say(ann, "/model reset").has("Model: `big`")
		f.say(ann, "settings").is("//Be brief.")
	})
}

func TestAModeThatAsksLessIsForAdmins(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.sayInGroup(ann, "/agent writer")
		f.sayInGroup(ann, "/mode yolo").has("Only an admin")
		f.sayInGroup(ada, "/mode yolo").has("Mode: `yolo`", "without asking")
		f.sayInGroup(ada, "settings").has("/yolo/")
		f.sayInGroup(ann, "settings").lacks("yolo")
		f.sayInGroup(ann, "/mode").has("Mode: `default`", "`yolo` "+en.ForAdmins)
		f.sayInGroup(ann, "/mode YOLO").has("Only an admin")
		f.edit("allow: [ann, ada], offers: [writer]")
		f.sayInGroup(ada, "settings").lacks("yolo")

		f.sayInGroup(ann, "/mode plan")
		f.sayInGroup(ann, "settings").has("/plan/")
		f.sayInGroup(ann, "approved")
		f.sayInGroup(ann, "settings").lacks("plan")
	})
}

func TestAStepHasItsOwnSettings(t *testing.T) {
	withFixture(t, teamKeys+", offers: [writer, good, bad]", func(f *fixture) {
		f.publish("good", `steps: [{id: a, agent: writer, prompt: settings, model: small, mode: yolo}]`)
		f.say(ada, "/run good").is("small/yolo/Be brief.")
		f.say(ann, "/run good").is("small//Be brief.")
		f.publish("bad", `steps: [{id: gate, approve: "Go on?"}, {id: a, agent: writer, prompt: settings, mode: yolo}]`)
		f.say(ada, "/run bad").has("Go on?")
		f.edit("allow: [ann, ada], offers: [writer, good, bad]")
		f.say(ada, "/allow").has("//Be brief.").lacks("yolo")

		f.publish("bad", `steps: [{id: a, agent: main, prompt: hi, effort: high}]`)
		f.say(ann, "/run bad").has("has no effort to choose")
	})
}

func TestAnAgentsCommandsAreListedForThoseWhoMayUseThem(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.sayInGroup(ann, "/agent writer")
		f.sayInGroup(ann, "/compact").is(en.Done)
		f.sayInGroup(ann, "/help").has("The commands of `writer`", "`/compact`: Make room").lacks("logout")
		f.sayInGroup(ada, "/help").has("`/compact`", "`/logout`").lacks("Hidden")
		all, err := f.service.CommandsIn(identity.Owner(), chat.Conversation{Key: "api/new"}, "writer")
		if last := all[len(all)-1]; err != nil || last.Name != "logout" || last.Agent != "writer" {
			t.Errorf("the menu ends with %+v, %v", last, err)
		}
	})
}

func TestSteeringAnAgentThatTakesNoMessageDuringATurn(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(ann, "/steer").is(en.SteerHelp)
		f.say(ann, "/steer nothing runs").is("main#1: nothing runs")
		f.say(ann, "slow work")
		f.say(ann, "/steer one")
		f.say(ann, "/steer two")
		advance(time.Minute)
		f.chat(ann).has(en.Steered, en.Steered, "main#2: slow work\n\none\n\ntwo")
		f.wantStatuses(run.Succeeded, run.Succeeded)

		f.say(bob, "slow work")
		f.say(bob, "/steer before the crash")
		f.crash()
		advance(2 * time.Minute)
		f.chat(bob).has("main#1: slow work\n\nbefore the crash")
	})
}

func TestBusySteerReachesOnlyTheSendersOwnTurn(t *testing.T) {
	withFixture(t, teamKeys+", busy: steer", func(f *fixture) {
		f.sayInGroup(ann, "slow work")
		f.sayInGroup(bob, "mine")
		f.sayInGroup(ann, "/compact")
		f.sayInGroup(ann, "and this")
		advance(2 * time.Minute)
		f.wantStatuses(run.Succeeded, run.Succeeded, run.Succeeded)
		if prompt := f.runs()[2].Prompt; !strings.HasSuffix(prompt, "and this") {
			t.Errorf("the first prompt is %q", prompt)
		}
	})
}

func TestSteeringWithdrawsAnOpenQuestion(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		say := func(text string) chat.Result {
			result, err := f.service.Handle(identity.Owner(), chat.Message{Conversation: "api/a", Agent: "main", Text: text, Key: text})
			f.must(err)
			advance(settleTime)
			return result
		}
		id := say("exec ls").Run
		before, err := f.store.Runs.OpenQuestionsOf(id)
		f.must(err)
		if got := say("/steer -l").Reply; got != en.SteeredElsewhere {
			t.Errorf("the reply is %q", got)
		}
		say("/steer -l") // the same message again
		after, err := f.store.Runs.OpenQuestionsOf(id)
		if err != nil || len(after) != 1 || after[0].ID == before[0].ID || f.runs()[0].Prompt != "exec ls\n\n-l" {
			t.Errorf("the open questions are %+v, %v, and the prompt is %q", after, err, f.runs()[0].Prompt)
		}
	})
}

func TestResumeReturnsToAnEarlierSession(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.say(ann, "/sessions").is(en.NoSessions)
		f.say(ann, "about *cats*")
		f.say(ann, "/new")
		f.say(ann, "/agent writer")
		f.say(ann, "bill 0.5")
		f.say(ann, "/status").has("Model: `big`", "Mode: `default`", "Session 2: bill 0.5", "Context: 50k / 200k (25%)", "Cost: $0.50").lacks("Effort")
		f.say(ann, "/sessions").has("**2** bill 0.5", "current", "**1** `about *cats*`", "`main`")
		f.say(bob, "/resume 1").is(en.NoSuchSession)
		f.say(ann, "/resume 3").is(en.NoSuchSession)
		f.say(ann, "/resume 1").has("Back in session 1", "`main` answers")
		f.crash()
		f.say(ann, "more").is("main#2: more")
		f.say(ann, "/new third").is("main#1: third")
		f.say(ann, "/sessions").has("**3** third", "**1**", "**2**")
	})
}

func TestAReasonAfterTheTurnKeepsTheModel(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.say(ada, "/agent writer")
		f.say(ada, "/model small")
		f.say(ada, "/mode yolo")
		f.say(ada, `later permit {"Title": "Ship"}`)
		f.after(ada, func() { advance(time.Minute) }).has("Ship")
		f.say(ada, "/deny settings").has("small//")
	})
}

func TestWordsAfterTheTurnBecomeARun(t *testing.T) {
	withFixture(t, codingKeys, func(f *fixture) {
		f.say(ann, "/agent writer")
		f.say(ann, "later built").is("started")
		f.after(ann, func() { advance(time.Minute) }).is("built")
		f.say(ann, "/retry").is(en.NothingToRetry)
		f.say(ann, "later").is("started")
		f.after(ann, func() { advance(time.Minute) }).is()
		f.wantStatuses(run.Succeeded, run.Succeeded, run.Succeeded, run.Succeeded)

		f.say(ann, "later secret")
		f.edit("allow: [bob]")
		f.after(ann, func() { advance(time.Minute) }).is()
	})
}
