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

func TestDeadChat(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.Intercept(func(c call) verdict {
			if c.Chat == ann {
				return channeltest.Refuse(channel.Rejected, 0)
			}
			return verdict{}
		})
		w.ask(ann, "lost")
		w.ask(bob, "fine")
		w.wantFinished(bob, "fine")
		w.wantState("lost", domain.DeliveryDead)
		if status, err := w.store.Runs.Status(w.runOf("lost")); status != run.Succeeded {
			w.Errorf("the run is %s, %v", status, err)
		}
		calls := len(w.Calls(ann))
		w.crash(time.Second)
		w.pass(time.Hour)
		if again := len(w.Calls(ann)) - calls; again > 0 {
			w.Errorf("the dead chat had %d more calls after a restart", again)
		}
	})
}

func TestGivenUpAfterADay(t *testing.T) {
	t.Parallel()
	onWeCom.play(t, func(w *world) {
		w.send(ann, "news") // to a chat that has never written
		w.pass(23 * time.Hour)
		w.wantState("news", domain.DeliveryDue)
		w.pass(2 * time.Hour)
		w.wantState("news", domain.DeliveryDead)
	})
}

func TestMuteLink(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "owed", late("answer")...)
		w.Mute(true)
		w.pass(2 * time.Minute)
		if health := w.link.Health(); health.Connected || health.Problem == "" {
			w.Errorf("the mute link's health is %+v", health)
		}
		w.Mute(false)
		w.pass(time.Minute)
		w.ask(ann, "next")
		w.pass(time.Minute)
		if health := w.link.Health(); !health.Connected {
			w.Errorf("the link's health is %+v", health)
		}
		w.wantFinished(ann, "answer", "next")
	})
}

func TestLastEdit429(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.once(channeltest.Refuse(channel.Unavailable, 20*time.Second), "answer")
		w.ask(ann, "q", late("answer")...)
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")
		w.wantState("q", domain.DeliveryAccepted)
		calls := w.Calls(ann)
		wait := calls[len(calls)-1].At.Sub(calls[len(calls)-2].At)
		if w.on.name == onTelegram.name && wait != 20*time.Second { // WeCom names no wait
			w.Errorf("the edit was made again after %s", wait)
		}
	})
}

func TestEveryEditRefused(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.Intercept(func(c call) verdict {
			if c.Bubble != "" {
				return channeltest.Refuse(channel.BubbleGone, 0)
			}
			return verdict{}
		})
		w.ask(ann, "q", late("answer")...)
		w.pass(time.Minute)
		if texts := w.texts(ann); len(texts) > 3 || texts[len(texts)-1] != "answer" {
			w.Errorf("the chat shows %q, want the answer after at most two lost bubbles", texts)
		}
	})
}

func TestTooLong(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		lines := w.link.Limits().MaxSize / 16
		var answer strings.Builder
		for i := range 3 * lines {
			if i == lines/2 || i == 2*lines {
				answer.WriteString("```\n")
			}
			fmt.Fprintf(&answer, "第%05d行😀 text\n", i)
		}
		w.ask(ann, "q", say(answer.String()), work(time.Second))
		w.pass(time.Minute)
		w.wantState("q", domain.DeliveryAccepted)

		texts := w.texts(ann)
		w.wantFinished(ann, texts...)
		for _, text := range texts {
			if len(texts) < 3 || !utf8.ValidString(text) || strings.Count(text, "```")%2 != 0 {
				w.Errorf("one of %d parts is broken: %q", len(texts), text)
			}
		}
		words := func(text string) string {
			return strings.Join(strings.Fields(strings.ReplaceAll(text, "```", "")), " ")
		}
		if words(strings.Join(texts, "\n")) != words(answer.String()) {
			w.Error("the parts do not add up to the answer")
		}
	})
}

func TestManyTables(t *testing.T) {
	t.Parallel()
	onFeishu.play(t, func(w *world) {
		var steps []step
		var cells []string
		for i := range 7 {
			row := []string{fmt.Sprint("head", i), fmt.Sprint("left", i), fmt.Sprint("right", i)}
			steps = append(steps, say(fmt.Sprintf("| %s | more |\n|-|-|\n| %s | %s |\n\n", row[0], row[1], row[2])), work(time.Second))
			cells = append(cells, row...)
		}
		w.ask(ann, "q", steps...)
		w.pass(time.Minute)
		w.wantState("q", domain.DeliveryAccepted)
		texts := w.texts(ann)
		w.wantFinished(ann, texts...)
		if shown := regexp.MustCompile(`[a-z]+\d`).FindAllString(strings.Join(texts, " "), -1); len(texts) != 3 || !slices.Equal(shown, cells) {
			w.Errorf("the chat shows %q, want each cell once, in three cards", texts)
		}
	})
}

func TestTooManyParts(t *testing.T) {
	t.Parallel()
	onTelegram.play(t, func(w *world) {
		w.ask(ann, "q", say(strings.Repeat("word ", 60_000)))
		w.pass(5 * time.Minute)
		if texts := w.texts(ann); len(texts) != 64 || !strings.Contains(texts[63], "errand show "+w.runOf("q")) {
			w.Errorf("the chat has %d messages, and ends with %.100q", len(texts), texts[len(texts)-1])
		}
	})
}

const oddMarkdown = "Map<K,V> and a_b_c\n\n````\n```\ninner\n```\n````\n\n**never closed"

func TestOddMarkdown(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		var steps []step
		for _, r := range oddMarkdown {
			steps = append(steps, say(string(r)), work(2*time.Second))
		}
		w.ask(ann, "q", steps...)
		w.pass(3 * time.Minute)
		w.wantState("q", domain.DeliveryAccepted)
		b := w.Bubbles(ann)
		for _, literal := range []string{"Map<K,V>", "a_b_c", "```\ninner\n```", "**never closed"} {
			if len(b) != 1 || !strings.Contains(b[0].Text, literal) {
				w.Errorf("the chat shows %s, want one bubble with %q", b, literal)
			}
		}
		if frames := b[0].Frames; len(frames) < len(oddMarkdown)/2 {
			w.Errorf("the drafts stopped after %d frames", len(frames))
		}
	})
}

func TestRefusedMarkupGoesPlain(t *testing.T) {
	t.Parallel()
	onTelegram.play(t, func(w *world) {
		w.Intercept(func(c call) verdict {
			if strings.HasPrefix(c.Text, "bold") {
				return channeltest.Refuse(channel.BadMarkup, 0)
			}
			return verdict{}
		})
		w.ask(ann, "q", say("**bold**"), work(5*time.Second), say(" end"))
		w.pass(4 * time.Second)
		w.wantTexts(ann, "**bold**")
		w.pass(time.Second)
		w.wantTexts(ann, "**bold** end")
		w.wantState("q", domain.DeliveryAccepted)
	})
}
