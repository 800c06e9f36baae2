package delivery_test

import (
	"context"
	"errors"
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
	"errand/internal/test/testkit/outside"
)

var everyPlatform = []platform{
	onWeCom, onTelegram, onTelegram.withoutPlaceholder(), onFeishu, onSlack, onSlackThread, onDiscord, onDiscord.withoutPlaceholder(), onWebhook, onTextOnlyWebhook,
	onDingTalk,
}

// outages are the ways in which a platform fails. Each function starts one, and endOutage ends it.
var outages = map[string]func(*fixture){
	"502":                 func(f *fixture) { f.failWith(channeltest.Outage{Status: http.StatusBadGateway}) },
	"504 after effect":    func(f *fixture) { f.failWith(channeltest.Outage{Status: http.StatusGatewayTimeout, Applied: true}) },
	"timeout":             func(f *fixture) { f.failWith(channeltest.Outage{}) },
	"timeout with effect": func(f *fixture) { f.failWith(channeltest.Outage{Applied: true}) },
	"refused connection":  func(f *fixture) { f.unreachable.Store(true); f.Drop() },
	"500 for valid sends only": func(f *fixture) {
		f.failAlways(channeltest.Refuse(channel.Unavailable, 0))
		f.gateway.Fail(channeltest.Outage{Status: http.StatusInternalServerError, CallsOnly: true})
	},
}

// failWith starts an outage. WeCom sends over its open connection, which stops responding.
func (f *fixture) failWith(outage channeltest.Outage) {
	f.gateway.Fail(outage)
	f.Mute(f.link.Limits().SendsOverConnection)
}

func (f *fixture) endOutage() {
	f.gateway.Restore()
	f.unreachable.Store(false)
	f.Intercept(nil)
	f.Mute(false)
	f.advance(5 * time.Minute)
}

// outageOfAnHour lets an hour pass, with two restarts if restart is set, and ends the outage.
func (f *fixture) outageOfAnHour(restart bool) {
	f.Helper()
	for range 2 {
		f.advance(25 * time.Minute)
		if restart {
			f.crash(time.Second)
		}
	}
	f.advance(10 * time.Minute)
	if health := f.link.Health(); health.Problem == "" {
		f.Errorf("during the outage the link's health is %+v", health)
	}
	f.endOutage()
	if health := f.link.Health(); health.Problem != "" {
		f.Errorf("after the outage the link's health is %+v", health)
	}
}

// wantDelivered checks that the chat shows the text once, or twice with a label on the second copy.
// Apart from "hello", the chat may also show one leftover placeholder or draft.
func (f *fixture) wantDelivered(text string) {
	f.Helper()
	var plain, labelled, others int
	for _, b := range f.Bubbles(ann) {
		switch {
		case b.Text == text && !b.Open:
			plain++
		case b.Text == labelledRepeat(text) && !b.Open:
			labelled++
		case b.Text != "hello":
			others++
		}
	}
	if plain+labelled == 0 || plain > 1 || labelled > 1 || others > 1 {
		f.Errorf("the chat shows %q", f.texts(ann))
	}
}

func forEachOutage(t *testing.T, test func(f *fixture, begin func(*fixture), restart bool)) {
	for name, begin := range outages {
		for suffix, restart := range map[string]bool{"": false, ", with restarts": true} {
			t.Run(name+suffix, func(t *testing.T) {
				t.Parallel()
				if name != "504 after effect" {
					outside.Slow(t)
				}
				runOnEach(t, everyPlatform, func(f *fixture) { test(f, begin, restart) })
			})
		}
	}
}

func TestOutageBeforeTheFirstFrame(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(f *fixture, begin func(*fixture), restart bool) {
		f.greet(ann)
		f.outbox.SetRoutes(nil)
		f.ask(ann, "q", delayedAnswer("answer")...)
		begin(f)
		f.setRoute()
		f.outageOfAnHour(restart)
		f.wantDelivered("answer")
	})
}

func TestOutageDuringATurn(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(f *fixture, begin func(*fixture), restart bool) {
		f.ask(ann, "q", delayedAnswer("answer")...)
		begin(f)
		f.outageOfAnHour(restart)
		f.wantDelivered("answer")
	})
}

func TestOutageBeforeANewMessage(t *testing.T) {
	t.Parallel()
	forEachOutage(t, func(f *fixture, begin func(*fixture), restart bool) {
		f.greet(ann)
		begin(f)
		f.send(ann, "news")
		f.outageOfAnHour(restart)
		f.wantDelivered("news")
	})
}

func TestShortBurstOf502(t *testing.T) {
	t.Parallel()
	onTelegram.run(t, func(f *fixture) {
		f.gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway})
		f.ask(ann, "answer") // The poll that is already open delivers it.
		f.advance(2 * time.Second)
		f.gateway.Restore()
		f.advance(2 * time.Second)
		f.wantFinished(ann, "answer")
		f.wantState("answer", domain.DeliveryAccepted)
	})
}

// Only the message that discovers an outage needs a label, because the others wait for a ping.
func TestOutageLabelsOnlyTheFirstMessage(t *testing.T) {
	t.Parallel()
	onTelegram.run(t, func(f *fixture) {
		f.greet(ann)
		f.greet(bob)
		outages["502"](f)
		f.send(ann, "first")
		f.send(ann, "second")
		f.send(bob, "third")
		f.outageOfAnHour(false)
		f.wantFinished(ann, "hello", labelledRepeat("first"), "second")
		f.wantFinished(bob, "hello", "third")
		f.wantState("third", domain.DeliveryAccepted)
	})
}

// Here pings work, and each send takes effect and then fails. Only placeholders can multiply.
func TestOutageThatPingsMissNeverTriplesTheText(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onTelegram, onTelegram.withoutPlaceholder(), onSlack, onDiscord}, func(f *fixture) {
		f.greet(ann)
		f.gateway.Fail(channeltest.Outage{Status: http.StatusBadGateway, CallsOnly: true})
		f.send(ann, "news")
		f.advance(5 * time.Minute)
		f.crash(time.Second)
		f.advance(5 * time.Minute)
		f.endOutage()
		shown := strings.Join(f.texts(ann), "|")
		if copies := strings.Count(shown, "news"); copies < 1 || copies > 2 || strings.Count(shown, "|news") > 1 {
			f.Errorf("the chat shows %q", shown)
		}
	})
}

func TestOutageBeforeAFile(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onFeishu, onSlack, onDiscord, onWebhook, onDingTalk}, func(f *fixture) {
		file := &channel.File{Name: "report.txt", Path: filepath.Join(f.TempDir(), "report.txt"), MediaType: "text/plain", Size: 7}
		f.must(os.WriteFile(file.Path, []byte("figures"), 0o600))
		f.greet(ann)
		outages["502"](f)
		f.outbox.Post(f.commitWith(ann, "report", run.Extras{File: file}))
		f.outageOfAnHour(true)
		if bubbles := f.Bubbles(ann); len(bubbles) != 2 || bubbles[1].File == nil {
			f.Errorf("the chat shows %s, want one file", bubbles)
		}
	})
}

// In callback mode WeCom accepts an answer for an hour. After that the answer waits for the user to write.
func TestOutageInCallbackMode(t *testing.T) {
	t.Parallel()
	for name, length := range map[string]time.Duration{"short": 30 * time.Minute, "long": time.Hour} {
		t.Run(name, func(t *testing.T) {
			onWeComCallbacks.run(t, func(f *fixture) {
				f.ask(ann, "q", delayedAnswer("answer")...)
				outages["502"](f)
				f.Mute(true)
				f.advance(length)
				f.crash(time.Second)
				f.endOutage()
				if length == time.Hour {
					f.ask(ann, "hello")
					f.advance(5 * time.Minute)
				}
				f.wantDelivered("answer")
			})
		})
	}
}

// panickingAdapter is an adapter whose Listen, Send and Stream each panic on the first call.
type panickingAdapter struct {
	channel.Channel
	listened, sent, streamed atomic.Bool
}

func panicOnce(called *atomic.Bool) {
	if !called.Swap(true) {
		panic("a bug in the adapter")
	}
}

func (p *panickingAdapter) Listen(ctx context.Context, inbox channel.Inbox) error {
	panicOnce(&p.listened)
	return p.Channel.Listen(ctx, inbox)
}

func (p *panickingAdapter) Send(ctx context.Context, post channel.Post) (channel.Receipt, error) {
	panicOnce(&p.sent)
	return p.Channel.Send(ctx, post)
}

func (p *panickingAdapter) Stream(ctx context.Context, frame channel.Frame) (channel.Receipt, error) {
	panicOnce(&p.streamed)
	return p.Channel.(channel.Streamer).Stream(ctx, frame)
}

func (p *panickingAdapter) Limits() channel.Limits {
	limits := p.Channel.Limits()
	limits.Size = func(string) int { panic("a bug in the adapter's renderer") }
	return limits
}

func TestAdapterPanicFailsOnlyTheAttempt(t *testing.T) {
	t.Parallel()
	on := onTelegram
	on.adapter = func(client *http.Client) channel.Channel {
		return &panickingAdapter{Channel: onTelegram.adapter(client)}
	}
	on.run(t, func(f *fixture) {
		f.greet(ann)
		f.send(ann, "news")
		f.advance(time.Minute)
		f.wantFinished(ann, "hello", labelledRepeat("news"))
	})
}

// pingRejectingAdapter behaves as if a proxy answered every ping with a 404 page.
type pingRejectingAdapter struct{ channel.Channel }

func (pingRejectingAdapter) Ping(context.Context, channel.Post) error {
	return channel.Refuse(channel.Unavailable, errors.New("HTTP 404"))
}

func TestRefusedPingDoesNotBlockMessages(t *testing.T) {
	t.Parallel()
	on := onTelegram
	on.adapter = func(client *http.Client) channel.Channel { return pingRejectingAdapter{onTelegram.adapter(client)} }
	on.run(t, func(f *fixture) {
		f.greet(ann)
		f.failOnce(noResponse, "news")
		f.send(ann, "news")
		f.send(ann, "later")
		f.advance(time.Minute)
		f.wantFinished(ann, "hello", "news", labelledRepeat("news"), "later")
	})
}
