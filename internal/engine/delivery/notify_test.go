package delivery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/channel/dingtalk/dingtalktest"
	"errand/internal/channel/feishu/feishutest"
	"errand/internal/core/domain"
	"errand/internal/core/run"
)

var silentEditPlatforms = []platform{onTelegram, onFeishu, onSlack, onSlackThread, onDiscord, onDingTalk}

// wantNotified checks that the chat's last message has the text, and began with the same words.
func (f *fixture) wantNotified(chat, text, firstWords string) {
	f.Helper()
	bubbles := f.Bubbles(chat)
	if last := bubbles[len(bubbles)-1]; last.Text != text || !strings.HasPrefix(last.Frames[0].Text, firstWords) {
		f.Errorf("the message %q notified with %q", last.Text, last.Frames[0].Text)
	}
}

// postFromRun posts a message as a scheduled run does: without a live message before it.
func (f *fixture) postFromRun(chat, text string) {
	m := f.commit(chat, text)
	m.Run = f.runOf("hello")
	f.outbox.Post(m)
	f.advance(time.Minute)
}

func TestScheduledResultNotifiesWithItsFirstWords(t *testing.T) {
	runOnEach(t, silentEditPlatforms, func(f *fixture) {
		f.greet(ann)
		result := "The backup failed." + strings.Repeat(" More follows.", 50)
		f.postFromRun(ann, result)
		f.wantFinished(ann, "hello", result)
		f.wantNotified(ann, result, "The backup failed.")
	})
}

func TestFirstWordsSkipWhatIsFolded(t *testing.T) {
	onTelegram.run(t, func(f *fixture) {
		f.greet(ann)
		const remark = "Let me look.\n\n"
		m := f.commitWith(ann, remark+"All is well", run.Extras{Folded: len(remark)})
		m.Run = f.runOf("hello")
		f.outbox.Post(m)
		f.advance(time.Minute)
		f.wantNotified(ann, m.Text, "All is well")
	})
}

func TestUnconfirmedFirstWordsDoNotDoubleTheResult(t *testing.T) {
	onTelegram.run(t, func(f *fixture) {
		f.greet(ann)
		f.Intercept(channeltest.Once(fault{NoResponse: true}, nil))
		f.postFromRun(ann, "**All** is well")
		f.wantTexts(ann, "hello", "All is well …", "All is well")
	})
}

func TestEndOfALongTurnNotifies(t *testing.T) {
	runOnEach(t, silentEditPlatforms, func(f *fixture) {
		f.ask(ann, "quick", say("At"), work(5*time.Second), say(" once"))
		f.advance(time.Minute)
		if bubbles := f.Bubbles(ann); len(bubbles) != 1 || len(bubbles[0].Frames) < 2 {
			f.Errorf("a quick answer left its bubble: %s", bubbles)
		}
		f.ask(ann, "slow", say("It is"), work(time.Minute), say(" done"))
		f.advance(2 * time.Minute)
		f.wantAnswers(ann, "At once", "It is done")
		f.wantNotified(ann, "It is done", "It is done")
		f.wantState("slow", domain.DeliveryAccepted)
	})
}

func TestAnswersStayInOrderWhenOneMoves(t *testing.T) {
	runOnEach(t, silentEditPlatforms, func(f *fixture) {
		f.ask(ann, "slow", work(time.Minute), say("first"))
		f.advance(55 * time.Second)
		f.ask(ann, "quick", work(3*time.Second), say("second"))
		f.advance(time.Minute)
		f.wantAnswers(ann, "first", "second")
	})
}

func TestQuestionNotifies(t *testing.T) {
	runOnEach(t, silentEditPlatforms, func(f *fixture) {
		for i, extras := range []run.Extras{{Asks: true}, {Asks: true, Caption: "May I?", Buttons: []channel.Button{{Label: "Yes", Value: "/allow"}}}} {
			prompt := fmt.Sprint("prompt ", i)
			f.ask(ann, prompt, work(time.Hour))
			f.advance(3 * time.Second)
			deliveries, err := f.store.Deliveries.ListOfRun(f.runOf(prompt), "", 1)
			f.must(err)
			question := deliveries[0].Message
			question.Live, question.Text, question.Extras = false, "May I?", extras
			f.outbox.Post(question)
			f.advance(3 * time.Second)
			f.wantNotified(ann, "May I?", "May I?")
			f.advance(2 * time.Hour)
		}
	})
}

func TestBubbleThatCannotBeDeletedPointsToTheAnswer(t *testing.T) {
	runOnEach(t, []platform{onTelegram, onSlack, onDiscord}, func(f *fixture) {
		f.Intercept(channeltest.Once(channeltest.Refuse(channel.Rejected, 0), func(c call) bool { return c.Bubble != "" && c.Text == "" }))
		f.ask(ann, "slow", say("Done"), work(time.Minute))
		f.advance(2 * time.Minute)
		f.wantFinished(ann, phrases.SeeBelow, "Done")
	})
}

func TestFormulasArrive(t *testing.T) {
	formulas := []string{`\(a_1 * b_2\)`, `$$x_1 * y_2 \{z\}$$`}
	runOnEach(t, append([]platform{onWeCom, onTelegram}, keyedPlatforms...), func(f *fixture) {
		f.ask(ann, "math", say("So "+formulas[0]+" and "+formulas[1]))
		f.advance(time.Minute)
		shown := f.texts(ann)[0]
		for _, formula := range formulas {
			if f.on.name != onTelegram.name && f.on.name != onDiscord.name { // The others show Markdown themselves.
				formula = "`" + formula + "`"
			}
			if !strings.Contains(shown, formula) {
				f.Errorf("%s came as %s", formula, shown)
			}
		}
	})
}

// talkForAMinute returns the calls that an answer takes which grows every second for a minute.
func (f *fixture) talkForAMinute() []call {
	var steps []step
	for range 60 {
		steps = append(steps, say("word "), work(time.Second))
	}
	f.ask(ann, "talk", steps...)
	f.advance(2 * time.Minute)
	f.wantState("talk", domain.DeliveryAccepted)
	return f.Calls(ann)
}

func TestStreamOff(t *testing.T) {
	for _, p := range append([]platform{onWeCom, onWeComCallbacks, onTelegram}, keyedPlatforms...) {
		p.route.NoDrafts = true
		p.run(t, func(f *fixture) {
			want := 1
			if p.name == onTelegram.name { // Only an edit can be retried safely.
				want = 2
			}
			if calls := f.talkForAMinute(); len(calls) != want || len(f.Bubbles(ann)) != 1 {
				f.Errorf("the answer took %d calls, and the chat shows %s", len(calls), f.Bubbles(ann))
			}
		})
	}
}

func TestStreamEvery(t *testing.T) {
	for _, p := range []platform{onWeCom, onTelegram, onFeishu, onDiscord} {
		p.route.DraftInterval = 10 * time.Second
		p.run(t, func(f *fixture) {
			if calls := f.talkForAMinute(); len(calls) < 7 || len(calls) > 12 {
				f.Errorf("the answer took %d calls", len(calls))
			}
		})
	}
}

func TestMeteredPlatformSlowsDown(t *testing.T) {
	runOnEach(t, []platform{onFeishu, onDingTalk}, func(f *fixture) {
		if calls := f.talkForAMinute(); len(calls) < 5 || len(calls) > 10 {
			f.Errorf("the answer took %d calls", len(calls))
		}
	})
}

// The guide states these figures.
func TestBilledCallsOfAnAnswer(t *testing.T) {
	unstreamed := onDingTalk
	unstreamed.name, unstreamed.route.NoDrafts = "unstreamed", true
	runOnEach(t, []platform{onDingTalk, unstreamed}, func(f *fixture) {
		f.talkForAMinute()
		want := map[string]int{onDingTalk.name: 10, unstreamed.name: 1}[f.on.name]
		if got := f.Platform.(*dingtalktest.Server).BilledCalls(); got != want {
			f.Errorf("the answer took %d calls, want %d", got, want)
		}
	})
}

func TestAnswerComesWithoutCards(t *testing.T) {
	onDingTalk.run(t, func(f *fixture) {
		f.Platform.(*dingtalktest.Server).DenyCards()
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.advance(time.Minute)
		f.sendWith("May I?", oneButton)
		f.wantFinished(ann, "answer", "May I?")
	})
}

func TestSpentQuota(t *testing.T) {
	onFeishu.run(t, func(f *fixture) {
		f.greet(ann)
		server := f.Platform.(*feishutest.Server)
		server.SpendQuota(true)
		f.crash(time.Second)
		f.Post(channeltest.Post{User: ann, Chat: f.Group(), Text: "still heard"})
		f.advance(time.Hour)
		f.wantState("still heard", domain.DeliveryDue)
		if health := f.link.Health(); !health.Connected || !strings.Contains(health.Problem, "this month's API calls") {
			f.Errorf("the health is %+v", health)
		}
		server.SpendQuota(false)
		f.advance(10 * time.Minute)
		f.wantFinished(f.Group(), "still heard")
	})
}
