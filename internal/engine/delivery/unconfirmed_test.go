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

var withheld = verdict{NoResponse: true}

func TestUnconfirmedSend(t *testing.T) {
	t.Parallel()
	once, twice := []string{"answer"}, []string{"answer", repeated("answer")}
	for _, c := range []struct {
		on    platform
		shows []string
		state domain.DeliveryState
	}{
		{onWeCom, once, domain.DeliveryAccepted},
		{onWeCom.bare(), once, domain.DeliveryAccepted},
		{onWeCom.holding(), once, domain.DeliveryAccepted},
		{onTelegram, once, domain.DeliveryAccepted},
		{onTelegram.bare(), once, domain.DeliveryAccepted}, // its first words opened the bubble
		{onForgetful, twice, domain.DeliveryUnknown},
		{onForgetful.holding(), once, domain.DeliveryHeld},
		{onFeishu, once, domain.DeliveryAccepted},
		{onSlack, once, domain.DeliveryAccepted},
		{onSlackThread, once, domain.DeliveryAccepted},
		{onDiscord, once, domain.DeliveryAccepted},
		{onWebhook, once, domain.DeliveryAccepted},
		{onBareWebhook, once, domain.DeliveryAccepted},
	} {
		c.on.play(t, func(w *world) {
			w.once(withheld, "answer")
			w.ask(ann, "q", late("answer")...)
			w.pass(2 * time.Second)
			w.wantState("q", domain.DeliveryDue)
			for range 3 {
				w.crash(time.Second)
			}
			w.pass(time.Hour)
			w.wantFinished(ann, c.shows...)
			w.wantState("q", c.state)
		})
	}
}

// A new message has no key on these platforms.
func TestUnconfirmedNewMessage(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]int{"timeout": 0, "three restarts": 3} {
		t.Run(name, func(t *testing.T) {
			playEach(t, []platform{onWeCom, onTelegram, onWeCom.holding(), onTelegram.holding()}, func(w *world) {
				w.introduce(ann)
				w.always(withheld)
				w.send(ann, "news")
				for range restarts {
					w.crash(time.Second)
				}
				w.pass(time.Hour)
				if w.on.route.HoldUnconfirmed {
					w.wantFinished(ann, "hello", "news")
					w.wantState("news", domain.DeliveryHeld)
				} else {
					w.wantFinished(ann, "hello", "news", repeated("news"))
					w.wantState("news", domain.DeliveryUnknown)
				}
			})
		})
	}
}

// WeCom says that a response URL is used up, and not by what.
func TestUnconfirmedFurtherMessage(t *testing.T) {
	t.Parallel()
	for name, earlier := range map[string][]string{"none left": {"hello"}, "one left": {"hello", "again"}} {
		t.Run(name, func(t *testing.T) {
			onCallbacks.play(t, func(w *world) {
				for _, text := range earlier {
					w.ask(ann, text)
					w.pass(time.Minute)
				}
				w.once(withheld, "news")
				w.send(ann, "news")
				w.crash(time.Second)
				w.pass(time.Hour)
				w.wantFinished(ann, slices.Concat(earlier, []string{"news", repeated("news")}[:len(earlier)])...)
				w.wantState("news", domain.DeliveryUnknown)
			})
		})
	}
}

func TestUnconfirmedNewMessageWithAKey(t *testing.T) {
	t.Parallel()
	for name, restarts := range map[string]int{"timeout": 0, "three restarts": 3} {
		t.Run(name, func(t *testing.T) {
			playEach(t, onKeyed, func(w *world) {
				w.introduce(ann)
				w.always(withheld)
				w.send(ann, "news")
				for range restarts {
					w.crash(time.Second)
				}
				w.Intercept(nil)
				w.pass(time.Hour)
				w.wantFinished(ann, "hello", "news")
				w.wantState("news", domain.DeliveryAccepted)
			})
		})
	}
}

func TestKeyHasOutlivedItsLife(t *testing.T) {
	t.Parallel()
	playEach(t, append([]platform{onDiscord.holding(), onSlack.holding()}, onKeyed...), func(w *world) {
		life := w.link.Limits().KeyTTL
		w.introduce(ann)
		w.once(withheld, "news")
		w.send(ann, "news")
		w.crash(life)
		w.pass(time.Minute)
		if w.on.route.HoldUnconfirmed {
			w.wantFinished(ann, "hello", "news")
			w.wantState("news", domain.DeliveryHeld)
		} else {
			w.wantFinished(ann, "hello", "news", repeated("news"))
			w.wantState("news", domain.DeliveryUnknown)
		}
	})
}

func TestKeyAgesFromItsFirstAttempt(t *testing.T) {
	t.Parallel()
	playEach(t, onKeyed, func(w *world) {
		life := w.link.Limits().KeyTTL
		w.introduce(ann)
		w.outbox.SetRoutes(nil)
		w.send(ann, "news")
		time.Sleep(min(2*life, 2*time.Hour))
		w.once(withheld, "news")
		w.setRoute()
		w.crash(life - time.Second)
		w.pass(time.Minute)
		w.wantFinished(ann, "hello", "news")
		w.wantState("news", domain.DeliveryAccepted)
	})
}

// A bubble whose id is stored needs no key.
func TestUnconfirmedEditOutlivesTheKey(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onFeishu, onSlack, onDiscord}, func(w *world) {
		w.once(withheld, "answer")
		w.ask(ann, "q", late("answer")...)
		w.pass(2 * time.Second)
		w.crash(2 * w.link.Limits().KeyTTL)
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")
		w.wantState("q", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFirstFrameWithAKey(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onFeishu, onDiscord, onWebhook}, func(w *world) {
		w.Intercept(channeltest.Once(withheld, nil))
		w.ask(ann, "q", late("answer")...)
		w.crash(time.Second)
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")
		w.wantState("q", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedPlaceholderDoublesOnlyThat(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onTelegram, onSlack}, func(w *world) {
		w.once(withheld, placeholder)
		w.ask(ann, "answer", late("answer")...)
		w.crash(time.Second)
		w.pass(time.Minute)
		w.wantTexts(ann, placeholder, "answer")
		w.wantState("answer", domain.DeliveryAccepted)
	})
}

func TestUnconfirmedFirstWordsDoNotPassForTheAnswer(t *testing.T) {
	t.Parallel()
	onTelegram.bare().play(t, func(w *world) {
		w.Intercept(channeltest.Once(withheld, nil))
		w.ask(ann, "q", say("answer"), work(time.Second))
		w.pass(time.Minute)
		w.wantTexts(ann, "answer\n\n…", "answer")
	})
}

func TestUnconfirmedAnswerWithNoBubble(t *testing.T) {
	t.Parallel()
	onTelegram.bare().play(t, func(w *world) {
		w.outbox.SetRoutes(nil) // so that no draft opens a bubble
		w.ask(ann, "answer")
		w.once(withheld, "answer")
		w.setRoute()
		for range 3 {
			w.crash(time.Second)
		}
		w.wantTexts(ann, "answer", repeated("answer"))
		w.wantState("answer", domain.DeliveryUnknown)
	})
}

func TestUnconfirmedCloseOutlivesItsBubble(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onSilent}, func(w *world) {
		w.ask(ann, "q", late("answer")...)
		w.pass(time.Second)
		w.Mute(true)
		w.pass(time.Second)
		w.Mute(false)
		w.crash(5*time.Minute + 10*time.Second)
		w.pass(time.Minute)
		w.wantFinished(ann, "answer", repeated("answer"))
		w.wantState("q", domain.DeliveryUnknown)
	})
}

func TestMessagesPostedOutOfTheLedgersOrder(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.introduce(ann)
		w.once(withheld, "second")
		first, second := w.commit(ann, "first"), w.commit(ann, "second")
		w.outbox.Post(second)
		w.outbox.Post(first)
		w.crash(time.Second)
		w.pass(time.Minute)
		if texts := w.texts(ann); len(texts) != 4 || !strings.HasSuffix(texts[2], "first") || texts[3] != repeated("second") {
			w.Errorf("the chat shows %q, want the second copy labelled", texts)
		}
	})
}

func TestMessageThatOnlyWaitedIsNoRepeat(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom.holding(), onTelegram.holding()}, func(w *world) {
		w.introduce(ann)
		w.outbox.SetRoutes(nil)
		for _, text := range []string{"one", "two"} {
			m := w.commit(ann, text)
			m.To.Account = w.link.Account()
			w.outbox.Post(m)
		}
		w.crash(time.Second)
		w.wantTexts(ann, "hello", "one", "two")
		w.wantState("one", domain.DeliveryAccepted)
		w.wantState("two", domain.DeliveryAccepted)
	})
}

// A command that runs with no server leaves its messages to the next one.
func TestMessageLeftByACommandIsNoRepeat(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onTelegram, onDiscord}, func(w *world) {
		w.introduce(ann)
		unstarted := delivery.New(w.store.Deliveries, quiet)
		unstarted.Post(w.commit(ann, "news"))
		unstarted.Close(w.Context())
		w.crash(time.Hour)
		w.pass(time.Minute)
		w.wantFinished(ann, "hello", "news")
		w.wantState("news", domain.DeliveryAccepted)
	})
}

func TestReceiptIsStoredThoughTheRouteIsGone(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.introduce(ann)
		w.once(verdict{Delay: time.Second}, "news")
		w.send(ann, "news")
		w.outbox.SetRoutes(nil)
		w.pass(time.Second)
		w.wantState("news", domain.DeliveryAccepted)
	})
}
