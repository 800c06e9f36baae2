package chat_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/budget"
	"errand/internal/engine/runner"
	"errand/internal/source/chat"
)

// A million input tokens of the agents paid and shared cost $1. The clock starts at 08:00 on 2000-01-01, in the config's zone.
const (
	paidKeys = teamKeys + ", offers: [paid, shared]"
	tomorrow = "2000-01-02 00:00 CST"
)

// withBudget runs a test in which Ann has a budget and talks to the agent paid, and Ada is an owner.
func withBudget(t *testing.T, budget string, test func(*fixture)) {
	withFixture(t, paidKeys, func(f *fixture) {
		f.edit(paidKeys, "people: {ann: {ids: [work/ann, home/ann], budget: {"+budget+"}}, ada: {role: owner, ids: [work/ada]}}")
		f.say(ann, "/agent paid")
		test(f)
	})
}

func (f *fixture) spent(agent string) float64 {
	totals, err := f.store.Spending.OfAgent(agent, time.Now().In(f.config.Location()).Format(time.DateOnly))
	f.must(err)
	return totals.Day.USD
}

func TestCostIsReportedOrPricedButNeverBoth(t *testing.T) {
	withBudget(t, "daily_usd: 100", func(f *fixture) {
		total := 0.0
		for prompt, cost := range map[string]float64{"spend 2": 2, "bill 0.25": 0.25, "bill 3": 3, "hello": 0.000114} {
			f.say(ann, prompt)
			total += cost
			usage := f.runs()[0].Metadata.Usage["paid"]
			if math.Abs(usage.CostUSD-cost) > 1e-9 || usage.PricedTokens != usage.Tokens() || math.Abs(f.spent("paid")-total) > 1e-9 {
				t.Errorf("after %q the run has %+v and the total is %v, want %v and %v", prompt, usage, f.spent("paid"), cost, total)
			}
		}
	})
}

func TestUsageMarksWhatIsUnknown(t *testing.T) {
	withBudget(t, "daily_usd: 100", func(f *fixture) {
		f.say(ann, "silent")
		f.say(ann, "/usage").has("`paid` in 30 days: 1 runs, 0 tokens in, 0 out, cost unknown")
		f.say(ann, "spend 2")
		f.say(ann, "/usage").has("cost at least $2.00 (unknown for 1 of 2 runs)")
		advance(24 * time.Hour)
		f.home.say(ann, "the agent main has no price")
		f.say(bob, "bill 0.5")
		f.say(ann, "/usage").has("`main`", "cost unknown", "`paid`").lacks("$0.00", "$0.50")
		f.say(ann, "/usage days").has("`2000-01-01`: 2 runs", "$2.00", "`2000-01-02`: 1 runs", "unknown")
		f.say(ann, "/usage people").is(en.OwnersOnly)
		f.say(ann, "/usage everything").is(en.UsageHelp)
		f.say(ada, "/usage people").has("`ann` in 30 days: 3 runs", "`work/bob`", "cost $0.50")
		f.sayInGroup(ada, "/usage people").lacks("ann")
	})
}

func TestNoticeRefusalAndRaise(t *testing.T) {
	withBudget(t, "daily_usd: 10", func(f *fixture) {
		f.say(ann, "spend 7.9").is("spent")
		f.say(ann, "spend 0.1").is("spent\n\n`ann` has used $8.00 of a daily budget of $10.00. It resets at " + tomorrow + ".")
		f.crash()
		f.say(ann, "spend 1").is("spent")
		f.say(ann, "spend 2").is("spent") // It reports only at its end, so it keeps its answer.
		for _, p := range f.platforms() {
			p.say(ann, "more").has(en.Refused, "$11.00", "$10.00", tomorrow)
		}
		f.wantStatuses(run.Succeeded, run.Succeeded, run.Succeeded, run.Succeeded)
		f.say(bob, "hello").is("main#1: hello")

		f.say(ann, "/budget").has("$11.00 of a daily budget of $10.00")
		f.sayInGroup(ann, "/budget").is(en.AskInPrivate)
		f.say(bob, "/budget").is("`work/bob` has no budget.")
		f.say(bob, "/budget ann").is(en.OwnersOnly)
		f.say(ann, "/budget ann +5").is(en.OwnersOnly)
		for _, args := range []string{"+5", "ann +", "ann +0", "ann +-5", "ann +five", "ann +NaN", "ann +1,5", "ann +1.5 tokens", "ann +1e30"} {
			f.say(ada, "/budget "+args).is(en.BudgetHelp)
		}
		f.say(ada, "/budget anne +5").has(en.Refused, "anne")
		f.say(ada, "/budget ann +100 tokens").has(en.Refused, "no budget in that unit")

		var raise post
		f.after(ada, func() { raise = f.Say(ada, "/budget ann +$5") }).has("raised by $5.00", "$11.00 of a daily budget of $15.00")
		f.after(ada, func() { f.Repeat(raise) }).is()
		f.say(ann, "spend 1").has("spent", "$12.00 of a daily budget of $15.00")
		f.wantAudit("ada budget.raise ann +$5.00")
	})
}

func TestChannelAndAgentBudgets(t *testing.T) {
	withFixture(t, paidKeys+", budget: {daily_tokens: 3000000}", func(f *fixture) {
		raise := func(text string) transcript {
			result, err := f.service.Handle(identity.Owner(), chat.Message{Conversation: "api/page", Text: text})
			f.must(err)
			return transcript{f.T, result.Reply}
		}
		f.say(ann, "/agent shared")
		f.say(bob, "/agent shared")
		f.say(ann, "spend 3")
		f.say(ann, "spend 1").has(en.Refused, "`work/ann` has used 3000000 tokens")
		f.say(bob, "spend 2").is("spent")
		raise("/budget work/ann +9000000 tokens").has("12000000 tokens")
		f.say(ann, "spend 5").has("spent", "`shared` has used $10.00")
		f.say(bob, "spend 1").has(en.Refused, "`shared` has used $10.00")
		raise("/budget shared +5").has("$15.00")
		f.say(bob, "spend 0.1").is("spent")

		limits, err := f.budgets.Visible(identity.Owner())
		f.must(err)
		transcript{f.T, fmt.Sprint(limits)}.has("work/ann has used 8000000", "work/bob has used 2100000", "agent shared has used $10.10")
	})
}

func TestTurnThatReportsAsItGoesIsStopped(t *testing.T) {
	withBudget(t, "daily_usd: 3", func(f *fixture) {
		f.say(ann, "drip")
		f.say(ann, "queued behind it")
		advance(time.Hour)
		f.chat(ann).has("did not finish", "$3.00 of a daily budget of $3.00", tomorrow, "did not finish", tomorrow)
		f.wantStatuses(run.Failed, run.Failed)
		if spent, turns := f.spent("paid"), len(f.turnLog.all()); spent != 3 || turns != 1 {
			t.Errorf("%d turns have spent $%v", turns, spent)
		}

		f.say(ada, "/budget ann +2")
		f.say(ann, "drip")
		f.say(ada, "/budget ann +3") // This reaches the turn that is running.
		advance(time.Hour)
		if spent := f.spent("paid"); spent != 8 {
			t.Errorf("after two raises, $%v is spent", spent)
		}
	})
}

func TestDayAndMonthRollOverInTheZone(t *testing.T) {
	withBudget(t, "daily_usd: 5, monthly_usd: 12", func(f *fixture) {
		advanceTo := func(month time.Month, day int) {
			advance(time.Until(time.Date(2000, month, day, 0, 0, 0, 0, f.config.Location())) - settleTime)
		}
		f.say(ada, "/budget ann +1")
		f.say(ann, "spend 6")
		advanceTo(time.January, 2)
		f.say(ann, "spend 1").has(en.Refused, tomorrow)
		f.say(ann, "/budget").has("$6.00 of a monthly budget of $13.00", "$0.00 of a daily budget of $5.00")
		f.say(ann, "spend 7").has("spent")
		advanceTo(time.February, 1)
		f.say(ann, "spend 1").has(en.Refused, "monthly", "2000-02-01 00:00 CST")
		f.say(ann, "spend 1").is("spent")
		f.say(ann, "/budget").has("$1.00 of a monthly budget of $12.00")
	})
}

func TestScheduleOverBudget(t *testing.T) {
	withBudget(t, "daily_usd: 2", func(f *fixture) {
		f.say(ann, "/schedule every 1h spend 1")
		ctx, cancel := context.WithCancel(f.Context())
		var firing sync.WaitGroup
		firing.Go(func() { f.schedules.Run(ctx) })
		defer firing.Wait()
		defer cancel()
		advance(15 * time.Hour)
		told := f.chat(ann).has("$2.00 of a daily budget", en.Refused, tomorrow)
		if n := strings.Count(told.text, en.Refused); n != 1 || len(f.runs()) != 2 {
			t.Errorf("%d runs and %d notices of skipped ticks, want 2 and 1", len(f.runs()), n)
		}
		advance(time.Hour + time.Minute)
		f.wantStatuses(run.Succeeded, run.Succeeded, run.Succeeded)
	})
}

// submitAtOnce submits 50 of Ann's turns at the same time, each in its own conversation, and returns the errors.
func (f *fixture) submitAtOnce(agent string, prompt func(i int) string) []error {
	origin := run.Origin{Source: "chat", Sender: ann, ReplyTo: &run.Destination{Channel: "work", Account: f.link.Account(), Address: channel.Address{Chat: ann}}}
	by, err := f.access.Principal(origin)
	f.must(err)
	failures := make([]error, 50)
	var submitting sync.WaitGroup
	for i := range failures {
		request := runner.Request{By: by, Origin: origin, Agent: agent, Prompt: prompt(i)}
		request.Origin.Conversation = fmt.Sprint("chat/", i)
		submitting.Go(func() { _, _, failures[i] = f.runner.Submit(request) })
	}
	submitting.Wait()
	advance(2 * time.Hour)
	return failures
}

func TestManyTurnsAtOncePassABudgetByAtMostOne(t *testing.T) {
	for name, test := range map[string]struct {
		budget, agent string
		cost          float64
	}{
		"a person's":        {"daily_usd: 10", "paid", 0.7},
		"an agent's":        {"", "shared", 0.7},
		"in tokens":         {"daily_tokens: 10000000", "paid", 3},
		"below one turn's":  {"daily_usd: 10", "paid", 25},
		"an exact multiple": {"daily_usd: 10", "paid", 1},
	} {
		t.Run(name, func(t *testing.T) {
			withBudget(t, test.budget, func(f *fixture) {
				f.must(errors.Join(f.submitAtOnce(test.agent, func(int) string { return fmt.Sprint("slowspend ", test.cost) })...))
				spent := f.spent(test.agent)
				f.Logf("50 turns of $%v spent $%v of $10", test.cost, spent)
				if spent < 10 || spent >= 10+test.cost {
					t.Errorf("turns of $%v spent $%v of $10", test.cost, spent)
				}
				for _, r := range f.runs() {
					if r.Status != run.Succeeded && !strings.Contains(r.Error, tomorrow) {
						t.Errorf("a run is %s: %s", r.Status, r.Error)
					}
				}
			})
		})
	}
}

func TestCheapTurnsLetAtMostMaxTurnsPassABudget(t *testing.T) {
	withBudget(t, "daily_tokens: 10000000", func(f *fixture) {
		f.home.say(ann, "hello") // From this turn, the next ones are expected to use 107 tokens.
		f.must(errors.Join(f.submitAtOnce("main", func(int) string { return "slowspend 3" })...))
		turns := len(f.turnLog.all()) - 1
		f.Logf("%d of 50 turns of 3,000,000 tokens ran on a budget of 10,000,000", turns)
		if limit := 3 + f.config.Agents["main"].MaxTurns; turns > limit {
			f.Errorf("%d turns ran, want at most %d", turns, limit)
		}
	})
}

func TestTurnsRunTogetherFarFromALimit(t *testing.T) {
	withBudget(t, "daily_usd: 1000", func(f *fixture) {
		start := time.Now()
		f.must(errors.Join(f.submitAtOnce("paid", func(int) string { return "slowspend 1" })...))
		for _, r := range f.runs() { // The first turn runs alone, and shows what one costs.
			if r.Status != run.Succeeded || r.Ended.Sub(start) > 2*time.Minute {
				t.Errorf("a run is %s after %s", r.Status, r.Ended.Sub(start))
			}
		}
	})
}

func TestManyTurnsAtOnceNeverPassDailyTurns(t *testing.T) {
	withFixture(t, teamKeys+", daily_turns: 7", func(f *fixture) {
		f.say(ann, "/whoami")
		refused := 0
		for _, err := range f.submitAtOnce("main", func(int) string { return "slow" }) {
			if errors.Is(err, access.ErrDailyLimit) && errors.Is(err, errs.ErrBusy) {
				refused++
			}
		}
		if runs, turns := len(f.runs()), len(f.turnLog.all()); refused != 43 || runs != 7 || turns != 7 {
			t.Errorf("%d were refused, %d stored and %d sent to the agent", refused, runs, turns)
		}
	})
}

func TestStoredPersonsBudgetAppliesAtOnce(t *testing.T) {
	withFixture(t, teamKeys, func(f *fixture) {
		f.say(bob, "hello")
		p := domain.Person{Name: bob}
		p.IDs, p.Budget.DailyTokens = []string{"work/bob"}, 100
		f.must(f.access.Save(identity.Owner(), p))
		f.say(bob, "again").has(en.Refused, "`bob` has used 107 tokens") // What he spent before he had a name counts.
		f.edit(teamKeys, "language: zh")
		f.say(bob, "/budget").has("`bob` 已用 107 个 token", tomorrow)
		f.say(bob, "/usage").has("费用：未知")
	})
}

func TestCostOfATurnIsKnownAfterARestart(t *testing.T) {
	withBudget(t, "daily_usd: 10", func(f *fixture) {
		f.say(ann, "hello")
		f.must(errors.Join(f.submitAtOnce("paid", func(int) string { return "slowspend 0.1" })...))

		restarted := budget.New(f.store.Spending, f.store.Inbox, f.access)
		for i, r := range f.runs()[:2] {
			if turn, err := restarted.Begin(&r, "paid", func() {}); turn == nil {
				t.Errorf("turn %d may not start: %v", i+1, err)
			}
		}
	})
}
