package delivery_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
	"errand/internal/core/run"
)

var everyPlatform = []platform{
	onWeCom, onTelegram, onTelegram.bare(), onFeishu, onSlack, onSlackThread, onDiscord, onDiscord.bare(), onWebhook, onBareWebhook,
}

// outages are the ways in which a platform fails. Each function starts one, and endOutage ends it.
var outages = map[string]func(*world){
	"502":                 func(w *world) { w.failWith(channeltest.Outage{Status: http.StatusBadGateway}) },
	"504 after effect":    func(w *world) { w.failWith(channeltest.Outage{Status: http.StatusGatewayTimeout, Applied: true}) },
	"timeout":             func(w *world) { w.failWith(channeltest.Outage{}) },
	"timeout with effect": func(w *world) { w.failWith(channeltest.Outage{Applied: true}) },
	"refused connection":  func(w *world) { w.unreachable.Store(true); w.Drop() },
	"500 for valid sends only": func(w *world) {
		w.always(channeltest.Refuse(channel.Unavailable, 0))
		w.gateway.Fail(channeltest.Outage{Status: http.StatusInternalServerError, CallsOnly: true})
	},
}

// failWith starts an outage. WeCom sends over its open connection, which stops responding.
func (w *world) failWith(outage channeltest.Outage) {
	w.gateway.Fail(outage)
	w.Mute(w.link.Limits().SendsOverConnection)
}

func (w *world) endOutage() {
	w.gateway.Restore()
	w.unreachable.Store(false)
	w.Intercept(nil)
	w.Mute(false)
	w.pass(5 * time.Minute)
}

// outageOfAnHour lets an hour pass, with two restarts if restart is set, and ends the outage.
func (w *world) outageOfAnHour(restart bool) {
	w.Helper()
	for range 2 {
		w.pass(25 * time.Minute)
		if restart {
			w.crash(time.Second)
		}
	}
	w.pass(10 * time.Minute)
	if health := w.link.Health(); health.Problem == "" {
		w.Errorf("during the outage the link's health is %+v", health)
	}
	w.endOutage()
	if health := w.link.Health(); health.Problem != "" {
		w.Errorf("after the outage the link's health is %+v", health)
	}
}

// wantDelivered checks that the chat shows the text once, or twice with a label on the second copy.
// Apart from "hello", the chat may also show one leftover placeholder or draft.
func (w *world) wantDelivered(text string) {
	w.Helper()
	var plain, labelled, others int
	for _, b := range w.Bubbles(ann) {
		switch {
		case b.Text == text && !b.Open:
			plain++
		case b.Text == repeated(text) && !b.Open:
			labelled++
		case b.Text != "hello":
			others++
		}
	}
	if plain+labelled == 0 || plain > 1 || labelled > 1 || others > 1 {
		w.Errorf("the chat shows %q", w.texts(ann))
	}
}

func forEachOutage(t *testing.T, test func(w *world, begin func(*world), restart bool)) {
	for name, begin := range outages {
		for suffix, restart := range map[string]bool{"": false, " with restarts": true} {
			t.Run(name+suffix, func(t *testing.T) {
				t.Parallel()
				playEach(t, everyPlatform, func(w *world) { test(w, begin, restart) })
			})
		}
	}
}

func TestOutageBeforeTheFirstFrame(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(w *world, begin func(*world), restart bool) {
		w.introduce(ann)
		w.outbox.SetRoutes(nil)
		w.ask(ann, "q", late("answer")...)
		begin(w)
		w.setRoute()
		w.outageOfAnHour(restart)
		w.wantDelivered("answer")
	})
}

func TestOutageDuringATurn(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(w *world, begin func(*world), restart bool) {
		w.ask(ann, "q", late("answer")...)
		begin(w)
		w.outageOfAnHour(restart)
		w.wantDelivered("answer")
	})
}

func TestOutageBeforeANewMessage(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(w *world, begin func(*world), restart bool) {
		w.introduce(ann)
		begin(w)
		w.send(ann, "news")
		w.outageOfAnHour(restart)
		w.wantDelivered("news")
	})
}

func TestShortBurstOf502(t *testing.T) {
	t.Parallel()
	onTelegram.play(t, func(w *world) {
		w.gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway})
		w.ask(ann, "answer") // The poll that is already open delivers it.
		w.pass(2 * time.Second)
		w.gateway.Restore()
		w.pass(2 * time.Second)
		w.wantFinished(ann, "answer")
		w.wantState("answer", domain.DeliveryAccepted)
	})
}

// Only the message that discovers an outage needs a label, because the others wait for a ping.
func TestOutageLabelsOnlyTheFirstMessage(t *testing.T) {
	t.Parallel()
	onTelegram.play(t, func(w *world) {
		w.introduce(ann)
		w.introduce(bob)
		outages["502"](w)
		w.send(ann, "first")
		w.send(ann, "second")
		w.send(bob, "third")
		w.outageOfAnHour(false)
		w.wantFinished(ann, "hello", repeated("first"), "second")
		w.wantFinished(bob, "hello", "third")
		w.wantState("third", domain.DeliveryAccepted)
	})
}

// Here pings work, and each send takes effect and then fails. Only placeholders can multiply.
func TestOutageThatPingsMissNeverTriplesTheText(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onTelegram, onTelegram.bare(), onSlack, onDiscord}, func(w *world) {
		w.introduce(ann)
		w.gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway, CallsOnly: true})
		w.send(ann, "news")
		w.pass(5 * time.Minute)
		w.crash(time.Second)
		w.pass(5 * time.Minute)
		w.endOutage()
		shown := strings.Join(w.texts(ann), "|")
		if copies := strings.Count(shown, "news"); copies < 1 || copies > 2 || strings.Count(shown, "|news") > 1 {
			w.Errorf("the chat shows %q", shown)
		}
	})
}

func TestOutageBeforeAFile(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onTelegram, onFeishu, onSlack, onDiscord, onWebhook}, func(w *world) {
		file := &channel.File{Name: "report.txt", Path: filepath.Join(w.TempDir(), "report.txt"), MediaType: "text/plain", Size: 7}
		w.must(os.WriteFile(file.Path, []byte("figures"), 0o600))
		w.introduce(ann)
		outages["502"](w)
		w.outbox.Post(w.commitWith(ann, "report", run.Extras{File: file}))
		w.outageOfAnHour(true)
		if bubbles := w.Bubbles(ann); len(bubbles) != 2 || bubbles[1].File == nil {
			w.Errorf("the chat shows %s, want one file", bubbles)
		}
	})
}

// In callback mode WeCom accepts an answer for an hour. After that the answer waits for the user to write.
func TestOutageInCallbackMode(t *testing.T) {
	t.Parallel()
	for name, length := range map[string]time.Duration{"short": 30 * time.Minute, "long": time.Hour} {
		t.Run(name, func(t *testing.T) {
			onCallbacks.play(t, func(w *world) {
				w.ask(ann, "q", late("answer")...)
				outages["502"](w)
				w.Mute(true)
				w.pass(length)
				w.crash(time.Second)
				w.endOutage()
				if length == time.Hour {
					w.ask(ann, "hello")
					w.pass(5 * time.Minute)
				}
				w.wantDelivered("answer")
			})
		})
	}
}

// panicky is an adapter whose Listen, Send and Stream each panic on the first call.
type panicky struct {
	channel.Channel
	listened, sent, streamed atomic.Bool
}

func panicOnce(called *atomic.Bool) {
	if !called.Swap(true) {
		panic("a bug in the adapter")
	}
}

func (p *panicky) Listen(ctx context.Context, inbox channel.Inbox) error {
	panicOnce(&p.listened)
	return p.Channel.Listen(ctx, inbox)
}

func (p *panicky) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	panicOnce(&p.sent)
	return p.Channel.Send(ctx, post)
}

func (p *panicky) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	panicOnce(&p.streamed)
	return p.Channel.(channel.Streamer).Stream(ctx, frame)
}

func (p *panicky) Limits() channel.Limits {
	limits := p.Channel.Limits()
	limits.Size = func(string) int { panic("a bug in the adapter's renderer") }
	return limits
}

func TestAdapterPanicFailsOnlyTheAttempt(t *testing.T) {
	t.Parallel()
	on := onTelegram
	on.adapter = func(client *http.Client) channel.Channel { return &panicky{Channel: onTelegram.adapter(client)} }
	on.play(t, func(w *world) {
		w.introduce(ann)
		w.send(ann, "news")
		w.pass(time.Minute)
		w.wantFinished(ann, "hello", repeated("news"))
	})
}
