package delivery_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/core/run"
)

func TestRejectedChatIsNotRetried(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.Intercept(func(c call) fault {
			if c.Chat == ann {
				return channeltest.Refuse(channel.Rejected, 0)
			}
			return fault{}
		})
		f.ask(ann, "lost")
		f.ask(bob, "fine")
		f.wantFinished(bob, "fine")
		f.wantState("lost", domain.DeliveryDead)
		if status, err := f.store.Runs.Status(f.runOf("lost")); status != run.Succeeded {
			f.Errorf("the run is %s, %v", status, err)
		}
		calls := len(f.Calls(ann))
		f.crash(time.Second)
		f.advance(time.Hour)
		if again := len(f.Calls(ann)) - calls; again > 0 {
			f.Errorf("the dead chat had %d more calls after a restart", again)
		}
	})
}

func TestGivenUpAfterADay(t *testing.T) {
	t.Parallel()
	onWeCom.run(t, func(f *fixture) {
		f.send(ann, "news") // WeCom refuses messages to a chat that has never written to the bot.
		f.advance(23 * time.Hour)
		f.wantState("news", domain.DeliveryDue)
		f.advance(2 * time.Hour)
		f.wantState("news", domain.DeliveryDead)
	})
}

func TestUnresponsiveConnection(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "owed", delayedAnswer("answer")...)
		f.Mute(true)
		f.advance(2 * time.Minute)
		if health := f.link.Health(); health.Connected || health.Problem == "" {
			f.Errorf("the mute link's health is %+v", health)
		}
		f.Mute(false)
		f.advance(time.Minute)
		f.ask(ann, "next")
		f.advance(time.Minute)
		if health := f.link.Health(); !health.Connected {
			f.Errorf("the link's health is %+v", health)
		}
		f.wantFinished(ann, "answer", "next")
	})
}

func TestRateLimitOnTheClosingFrame(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.failOnce(channeltest.Refuse(channel.Unavailable, 20*time.Second), "answer")
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")
		f.wantState("q", domain.DeliveryAccepted)
		calls := f.Calls(ann)
		wait := calls[len(calls)-1].At.Sub(calls[len(calls)-2].At)
		if f.on.name == onTelegram.name && wait != 20*time.Second { // WeCom does not say how long to wait.
			f.Errorf("the edit was made again after %s", wait)
		}
	})
}

func TestEveryEditRefused(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.Intercept(func(c call) fault {
			if c.Bubble != "" {
				return channeltest.Refuse(channel.BubbleGone, 0)
			}
			return fault{}
		})
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.advance(time.Minute)
		if texts := f.texts(ann); len(texts) > 3 || texts[len(texts)-1] != "answer" {
			f.Errorf("the chat shows %q, want the answer after at most two lost bubbles", texts)
		}
	})
}

func TestLongAnswerIsSplit(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		lines := f.link.Limits().MaxSize / 16
		var answer strings.Builder
		for i := range 3 * lines {
			if i == lines/2 || i == 2*lines {
				answer.WriteString("```\n")
			}
			fmt.Fprintf(&answer, "第%05d行😀 text\n", i)
		}
		f.ask(ann, "q", say(answer.String()), work(time.Second))
		f.advance(time.Minute)
		f.wantState("q", domain.DeliveryAccepted)

		texts := f.texts(ann)
		f.wantFinished(ann, texts...)
		for _, text := range texts {
			if len(texts) < 3 || !utf8.ValidString(text) || strings.Count(text, "```")%2 != 0 {
				f.Errorf("one of %d parts is broken: %q", len(texts), text)
			}
		}
		words := func(text string) string {
			return strings.Join(strings.Fields(strings.ReplaceAll(text, "```", "")), " ")
		}
		if words(strings.Join(texts, "\n")) != words(answer.String()) {
			f.Error("the parts do not add up to the answer")
		}
	})
}

func TestManyTables(t *testing.T) {
	t.Parallel()
	onFeishu.run(t, func(f *fixture) {
		var steps []step
		var cells []string
		for i := range 7 {
			row := []string{fmt.Sprint("head", i), fmt.Sprint("left", i), fmt.Sprint("right", i)}
			steps = append(steps, say(fmt.Sprintf("| %s | more |\n|-|-|\n| %s | %s |\n\n", row[0], row[1], row[2])), work(time.Second))
			cells = append(cells, row...)
		}
		f.ask(ann, "q", steps...)
		f.advance(time.Minute)
		f.wantState("q", domain.DeliveryAccepted)
		texts := f.texts(ann)
		f.wantFinished(ann, texts...)
		if shown := regexp.MustCompile(`[a-z]+\d`).FindAllString(strings.Join(texts, " "), -1); len(texts) != 3 || !slices.Equal(shown, cells) {
			f.Errorf("the chat shows %q, want each cell once, in three cards", texts)
		}
	})
}

func TestTooManyParts(t *testing.T) {
	t.Parallel()
	onTelegram.run(t, func(f *fixture) {
		f.ask(ann, "q", say(strings.Repeat("word ", 60_000)))
		f.advance(5 * time.Minute)
		if texts := f.texts(ann); len(texts) != 64 || !strings.Contains(texts[63], "errand show "+f.runOf("q")) {
			f.Errorf("the chat has %d messages, and ends with %.100q", len(texts), texts[len(texts)-1])
		}
	})
}

const oddMarkdown = "Map<K,V> and a_b_c\n\n````\n```\ninner\n```\n````\n\n**never closed"

func TestOddMarkdown(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		var steps []step
		for _, r := range oddMarkdown {
			steps = append(steps, say(string(r)), work(2*time.Second))
		}
		f.ask(ann, "q", steps...)
		f.advance(3 * time.Minute)
		f.wantState("q", domain.DeliveryAccepted)
		b := f.Bubbles(ann)
		for _, literal := range []string{"Map<K,V>", "a_b_c", "```\ninner\n```", "**never closed"} {
			if len(b) != 1 || !strings.Contains(b[0].Text, literal) {
				f.Errorf("the chat shows %s, want one bubble with %q", b, literal)
			}
		}
		if calls := f.Calls(ann); len(calls) < len(oddMarkdown)/2 {
			f.Errorf("the drafts stopped after %d frames", len(calls))
		}
	})
}

func TestRefusedMarkupGoesPlain(t *testing.T) {
	t.Parallel()
	onTelegram.run(t, func(f *fixture) {
		f.Intercept(func(c call) fault {
			if strings.HasPrefix(c.Text, "bold") {
				return channeltest.Refuse(channel.BadMarkup, 0)
			}
			return fault{}
		})
		f.ask(ann, "q", say("**bold**"), work(5*time.Second), say(" end"))
		f.advance(4 * time.Second)
		f.wantTexts(ann, "**bold**")
		f.advance(time.Second)
		f.wantTexts(ann, "**bold** end")
		f.wantState("q", domain.DeliveryAccepted)
	})
}
