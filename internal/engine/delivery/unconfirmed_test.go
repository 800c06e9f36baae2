package delivery_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/engine/delivery"
)

var noResponse = fault{NoResponse: true}

func TestUnconfirmedSend(t *testing.T) {
	t.Parallel()
	once, twice := []string{"answer"}, []string{"answer", labelledRepeat("answer")}
	for _, c := range []struct {
		on    platform
		shows []string
		state domain.DeliveryState
	}{
		{onWeCom, once, domain.DeliveryAccepted},
		{onWeCom.withoutPlaceholder(), once, domain.DeliveryAccepted},
		{onWeCom.withHold(), once, domain.DeliveryAccepted},
		{onTelegram, once, domain.DeliveryAccepted},
		{onTelegram.withoutPlaceholder(), once, domain.DeliveryAccepted}, // The first words opened the bubble.
		{onWeComThatDropsStreams, twice, domain.DeliveryUnknown},
		{onWeComThatDropsStreams.withHold(), once, domain.DeliveryHeld},
		{onFeishu, once, domain.DeliveryAccepted},
		{onDingTalk, once, domain.DeliveryAccepted},
		{onSlack, once, domain.DeliveryAccepted},
		{onSlackThread, once, domain.DeliveryAccepted},
		{onDiscord, once, domain.DeliveryAccepted},
		{onWebhook, once, domain.DeliveryAccepted},
		{onTextOnlyWebhook, once, domain.DeliveryAccepted},
	} {
		c.on.run(t, func(f *fixture) {
			f.failOnce(noResponse, "answer")
			f.ask(ann, "q", delayedAnswer("answer")...)
			f.advance(2 * time.Second)
			f.wantState("q", domain.DeliveryDue)
			for range 3 {
				f.crash(time.Second)
			}
			f.advance(time.Hour)
			f.wantFinished(ann, c.shows...)
			f.wantState("q", c.state)
		})
	}
}

// These platforms have no keys for new messages.
func TestUnconfirmedNewMessage(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]int{"timeout": 0, "three restarts": 3} {
		t.Run(name, func(t *testing.T) {
			runOnEach(t, []platform{onWeCom, onTelegram, onWeCom.withHold(), onTelegram.withHold()}, func(f *fixture) {
				f.greet(ann)
				f.failAlways(noResponse)
				f.send(ann, "news")
				for range restarts {
					f.crash(time.Second)
				}
				f.advance(time.Hour)
				if f.on.route.HoldUnconfirmed {
					f.wantFinished(ann, "hello", "news")
					f.wantState("news", domain.DeliveryHeld)
				} else {
					f.wantFinished(ann, "hello", "news", labelledRepeat("news"))
					f.wantState("news", domain.DeliveryUnknown)
				}
			})
		})
	}
}

// WeCom reports that a response URL has been used, but not which request used it.
func TestUnconfirmedResponseURLMessage(t *testing.T) {
	t.Parallel()
	for name, earlier := range map[string][]string{"none left": {"hello"}, "one left": {"hello", "again"}} {
		t.Run(name, func(t *testing.T) {
			onWeComCallbacks.run(t, func(f *fixture) {
				for _, text := range earlier {
					f.ask(ann, text)
					f.advance(time.Minute)
				}
				f.failOnce(noResponse, "news")
				f.send(ann, "news")
				f.crash(time.Second)
				f.advance(time.Hour)
				f.wantFinished(ann, slices.Concat(earlier, []string{"news", labelledRepeat("news")}[:len(earlier)])...)
				f.wantState("news", domain.DeliveryUnknown)
			})
		})
	}
}

func TestUnconfirmedNewMessageWithAKey(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]int{"timeout": 0, "three restarts": 3} {
		t.Run(name, func(t *testing.T) {
			runOnEach(t, keyedPlatforms, func(f *fixture) {
				f.greet(ann)
				f.failAlways(noResponse)
				f.send(ann, "news")
				for range restarts {
					f.crash(time.Second)
				}
				f.Intercept(nil)
				f.advance(time.Hour)
				f.wantFinished(ann, "hello", "news")
				f.wantState("news", domain.DeliveryAccepted)
			})
		})
	}
}

func TestRetryAfterKeyExpired(t *testing.T) {
	t.Parallel()
	runOnEach(t, append([]platform{onDiscord.withHold(), onSlack.withHold()}, keyedPlatforms...), func(f *fixture) {
		life := f.link.Limits().KeyTTL
		f.greet(ann)
		f.failOnce(noResponse, "news")
		f.send(ann, "news")
		f.crash(life)
		f.advance(time.Minute)
		if f.on.route.HoldUnconfirmed {
			f.wantFinished(ann, "hello", "news")
			f.wantState("news", domain.DeliveryHeld)
		} else {
			f.wantFinished(ann, "hello", "news", labelledRepeat("news"))
			f.wantState("news", domain.DeliveryUnknown)
		}
	})
}

func TestKeyTTLStartsAtFirstAttempt(t *testing.T) {
	t.Parallel()
	runOnEach(t, keyedPlatforms, func(f *fixture) {
		life := f.link.Limits().KeyTTL
		f.greet(ann)
		f.outbox.SetRoutes(nil)
		f.send(ann, "news")
		time.Sleep(min(2*life, 2*time.Hour))
		f.failOnce(noResponse, "news")
		f.setRoute()
		f.crash(life - time.Second)
		f.advance(time.Minute)
		f.wantFinished(ann, "hello", "news")
		f.wantState("news", domain.DeliveryAccepted)
	})
}

// A bubble whose id is stored needs no key.
func TestUnconfirmedEditNeedsNoKey(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onFeishu, onSlack, onDiscord}, func(f *fixture) {
		f.failOnce(noResponse, "answer")
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.advance(2 * time.Second)
		f.crash(2 * f.link.Limits().KeyTTL)
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")
		f.wantState("q", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFirstFrameWithAKey(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onFeishu, onDiscord, onWebhook}, func(f *fixture) {
		f.Intercept(channeltest.Once(noResponse, nil))
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.crash(time.Second)
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")
		f.wantState("q", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedPlaceholderDoublesOnlyThat(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onSlack}, func(f *fixture) {
		f.failOnce(noResponse, placeholder)
		f.ask(ann, "answer", delayedAnswer("answer")...)
		f.crash(time.Second)
		f.advance(time.Minute)
		f.wantTexts(ann, placeholder, "answer")
		f.wantState("answer", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFirstWordsLookUnfinished(t *testing.T) {
	t.Parallel()
	onTelegram.withoutPlaceholder().run(t, func(f *fixture) {
		f.Intercept(channeltest.Once(noResponse, nil))
		f.ask(ann, "q", say("answer"), work(time.Second))
		f.advance(time.Minute)
		f.wantTexts(ann, "answer\n\n…", "answer")
	})
}

func TestUnconfirmedAnswerWithNoBubble(t *testing.T) {
	t.Parallel()
	onTelegram.withoutPlaceholder().run(t, func(f *fixture) {
		f.outbox.SetRoutes(nil) // This prevents a draft from opening a bubble.
		f.ask(ann, "answer")
		f.failOnce(noResponse, "answer")
		f.setRoute()
		for range 3 {
			f.crash(time.Second)
		}
		f.wantTexts(ann, "answer", labelledRepeat("answer"))
		f.wantState("answer", domain.DeliveryUnknown)
	})
}

func TestUnconfirmedCloseOfAnExpiredBubble(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onWeComWithSilentExpiry}, func(f *fixture) {
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.advance(time.Second)
		f.Mute(true)
		f.advance(time.Second)
		f.Mute(false)
		f.crash(5*time.Minute + 10*time.Second)
		f.advance(time.Minute)
		f.wantFinished(ann, "answer", labelledRepeat("answer"))
		f.wantState("q", domain.DeliveryUnknown)
	})
}

func TestMessagesPostedOutOfStoredOrder(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.greet(ann)
		f.failOnce(noResponse, "second")
		first, second := f.commit(ann, "first"), f.commit(ann, "second")
		f.outbox.Post(second)
		f.outbox.Post(first)
		f.crash(time.Second)
		f.advance(time.Minute)
		if texts := f.texts(ann); len(texts) != 4 || !strings.HasSuffix(texts[2], "first") || texts[3] != labelledRepeat("second") {
			f.Errorf("the chat shows %q, want the second copy labelled", texts)
		}
	})
}

func TestUnattemptedMessageGetsNoLabel(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom.withHold(), onTelegram.withHold()}, func(f *fixture) {
		f.greet(ann)
		f.outbox.SetRoutes(nil)
		for _, text := range []string{"one", "two"} {
			m := f.commit(ann, text)
			m.To.Account = f.link.Account()
			f.outbox.Post(m)
		}
		f.crash(time.Second)
		f.wantTexts(ann, "hello", "one", "two")
		f.wantState("one", domain.DeliveryAccepted)
		f.wantState("two", domain.DeliveryAccepted)
	})
}

// A command that runs without a server leaves its messages for the next server to send.
func TestMessageLeftByACommandGetsNoLabel(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onDiscord}, func(f *fixture) {
		f.greet(ann)
		unstarted := delivery.New(f.store.Deliveries, discardLog, sameFile)
		unstarted.Post(f.commit(ann, "news"))
		unstarted.Close(f.Context())
		f.crash(time.Hour)
		f.advance(time.Minute)
		f.wantFinished(ann, "hello", "news")
		f.wantState("news", domain.DeliveryAccepted)
	})
}

func TestReceiptIsStoredThoughTheRouteIsGone(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.greet(ann)
		f.failOnce(fault{Delay: time.Second}, "news")
		f.send(ann, "news")
		f.outbox.SetRoutes(nil)
		f.advance(time.Second)
		f.wantState("news", domain.DeliveryAccepted)
	})
}
