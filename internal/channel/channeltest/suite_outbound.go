package channeltest

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"errand/internal/channel"
	"errand/internal/test/testkit/proxy"
)

func testSend(f *fixture) {
	to := f.greet()
	f.must(f.send(to, "an answer"))
	f.must(f.send(channel.Address{Chat: user}, "unasked"))
	f.wantTexts(user, "an answer", "unasked")
}

func testStreamAndClose(f *fixture) {
	streamer, ok := f.channel.(channel.Streamer)
	if !ok {
		f.Skip("the channel does not stream")
	}
	frame := channel.Frame{Post: f.post(f.greet(), "")}
	// The closing frame has the same text as the frame before it, and is sent twice.
	for i, text := range []string{"one", "one two", "one two", "one two", "one two"} {
		frame.Markdown, frame.Body, frame.Done = text, text, i >= 3
		receipt, err := streamer.Stream(f.Context(), frame)
		f.must(err)
		if i == 0 {
			frame.Ref = receipt.Ref
		}
		if bubbles := f.platform.Bubbles(user); len(bubbles) != 1 || bubbles[0].Text != text || frame.Done && bubbles[0].Open {
			f.Fatalf("after frame %d the chat shows %s", i, bubbles)
		}
	}
}

// testCloseAfterRestart also checks that the answer replaces the drafts, instead of being appended to them.
func testCloseAfterRestart(f *fixture) {
	streamer, ok := f.channel.(channel.Streamer)
	if !ok {
		f.Skip("the channel does not stream")
	}
	frame := channel.Frame{Post: f.post(f.greet(), "Working on it…")}
	receipt, err := streamer.Stream(f.Context(), frame)
	f.must(err)
	frame.Ref, frame.Body, frame.Markdown = receipt.Ref, "Let me look.", "Let me look.\n\n⏳ `ls`"
	_, err = streamer.Stream(f.Context(), frame)
	f.must(err)

	f.restart(func() { time.Sleep(time.Second) })
	frame.Body, frame.Markdown, frame.Done, frame.Retry = "The answer.", "The answer.", true, true
	_, err = f.channel.(channel.Streamer).Stream(f.Context(), frame)
	f.must(err)
	f.wantTexts(user, "The answer.")
}

func testKeyedSend(f *fixture) {
	life := f.channel.Limits().KeyTTL
	if life == 0 {
		f.Skip("the platform has no keys")
	}
	to := f.greet()
	shown, neverSent := f.post(to, "the same"), f.post(to, "the same")
	f.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	began := time.Now()
	_, err := f.channel.Send(f.Context(), shown)
	WantUnknown(f, err)

	f.restart(func() { time.Sleep(life - time.Since(began) - time.Second) })
	for _, post := range []channel.Post{shown, neverSent} {
		post.Retry = true
		_, err = f.channel.Send(f.Context(), post)
		f.must(err)
	}
	f.wantTexts(user, "the same", "the same")
}

func testKeyedBubble(f *fixture) {
	if !f.channel.Limits().KeyedStreams {
		f.Skip("the platform has no keys for bubbles")
	}
	frame := channel.Frame{Post: f.post(f.greet(), "Working on it…")}
	f.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	_, err := f.channel.(channel.Streamer).Stream(f.Context(), frame)
	WantUnknown(f, err)

	f.restart(func() {})
	frame.Body, frame.Markdown, frame.Done, frame.Retry = "The answer.", "The answer.", true, true
	_, err = f.channel.(channel.Streamer).Stream(f.Context(), frame)
	f.must(err)
	f.wantTexts(user, "The answer.")
}

// maxRepeats returns how many copies of unit fit in one message. It searches by interpolation, because each
// measurement parses a full message.
func maxRepeats(limits channel.Limits, unit string) int {
	var fits, fitting, tooMany, excess int // These are the largest count that fits and the smallest that does not, with their sizes.
	for count := 64; tooMany != fits+1; {
		if size := limits.Size(strings.Repeat(unit, count)); size <= limits.MaxSize {
			fits, fitting = count, size
		} else {
			tooMany, excess = count, size
		}
		count *= 2
		if tooMany > 0 {
			count = max(fits+1, fits+(tooMany-fits)*(limits.MaxSize-fitting)/(excess-fitting))
		}
	}
	return fits
}

func testMaxSize(f *fixture) {
	limits := f.channel.Limits()
	for _, unit := range []string{"🙂汉字", "x", "<b> ", "``` 汉\n", "| a | 字 |\n|-|-|\n", "\xff."} {
		count := maxRepeats(limits, unit)
		text := strings.Repeat(unit, count)
		if len(text) < limits.MaxSize/8 {
			f.Errorf("only %d of %q fit", count, unit)
		}
		for _, plain := range []bool{false, true} {
			for _, bubble := range f.show(channel.Content{Markdown: text, Plain: plain}) {
				if unit == "🙂汉字" && bubble.Text != text {
					f.Errorf("%d bytes became %d", len(text), len(bubble.Text))
				}
			}
		}
	}
}

func testHostileMarkup(f *fixture) {
	for text, literal := range map[string]string{
		"use Map<K,V> and a_b_c":                "a_b_c",
		"**never closed":                        "never closed",
		"````\n```\ninner\n```\n````":           "```\ninner\n```",
		"```go\nstill := open":                  "still := open",
		"```":                                   "",
		"<think>aloud</think>":                  "aloud",
		`<font color="warning">red</font>`:      "red",
		"<@all> and <@1001>, <!channel>":        "@all",
		"@everyone 🙂 **@somebody** (@admin_1)":  "@somebody",
		"[you](tg://user?id=1001) [x](nowhere)": "you",
	} {
		for _, plain := range []bool{false, true} {
			if plain {
				literal = text
			}
			for _, bubble := range f.show(channel.Content{Markdown: text, Plain: plain}) {
				if !strings.Contains(bubble.Text, literal) {
					f.Errorf("%q (plain: %t) shows as %q", text, plain, bubble.Text)
				}
				for _, frame := range bubble.Frames {
					if len(frame.Triggered) > 0 {
						f.Errorf("%q (plain: %t) triggered %q", text, plain, frame.Triggered)
					}
				}
			}
		}
	}
}

func testRefusals(f *fixture) {
	to := f.greet()
	for _, reason := range []channel.Reason{channel.Unavailable, channel.Rejected} {
		f.platform.Intercept(Once(Refuse(reason, time.Second), nil))
		_ = WantRefusal(f, f.send(to, "refused"), reason)
	}
	_ = WantRefusal(f, f.send(to, strings.Repeat("x", f.channel.Limits().MaxSize+1)), channel.Rejected)
	f.wantTexts(user)
	if calls := f.platform.Calls(user); len(calls) != 2 {
		f.Errorf("two sends made %d calls", len(calls))
	}

	f.platform.Limit(channel.Rate{Count: 1, Per: time.Minute})
	f.must(f.send(to, "first"))
	_ = WantRefusal(f, f.send(to, "too soon"), channel.Unavailable)
	time.Sleep(time.Minute)
	f.must(f.send(to, "second"))
	f.wantTexts(user, "first", "second")
}

func testUnsentRequest(f *fixture) {
	to := f.greet()
	cancelled, cancel := context.WithCancel(f.Context())
	cancel()
	_, err := f.channel.Send(cancelled, f.post(to, "never written"))
	_ = WantRefusal(f, err, channel.Unavailable)
	f.wantTexts(user)
}

func testNoResponse(f *fixture) {
	to := f.greet()
	f.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	WantUnknown(f, f.send(to, "unconfirmed"))
	f.must(f.send(to, "next"))
	f.wantTexts(user, "unconfirmed", "next")
}

// sendUnconfirmed starts a send that gets no response, and returns when the message is shown.
func (f *fixture) sendUnconfirmed(ctx context.Context, to channel.Address) <-chan error {
	f.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	result := make(chan error, 1)
	go func() {
		_, err := f.channel.Send(ctx, f.post(to, "unconfirmed"))
		result <- f.checkNoSecret(err)
	}()
	f.platform.Wait(f, user, func(bubbles []Bubble) bool { return len(bubbles) > 0 })
	return result
}

func testLostConnection(f *fixture) {
	result, began := f.sendUnconfirmed(f.Context(), f.greet()), time.Now()
	f.platform.Drop()
	WantUnknown(f, <-result)
	if waited := time.Since(began); waited > 0 {
		f.Errorf("the loss was noticed only after %s", waited)
	}
	f.wantTexts(user, "unconfirmed")
}

func testCancelledSend(f *fixture) {
	to := f.greet()
	ctx, cancel := context.WithCancel(f.Context())
	result := f.sendUnconfirmed(ctx, to)
	cancel()
	err := <-result
	WantUnknown(f, err)
	if !errors.Is(err, context.Canceled) {
		f.Errorf("got %v, want the cancellation", err)
	}
	f.must(f.send(to, "next"))
	f.wantNoEvents()
}

func testThroughProxy(t *testing.T, subject Subject) {
	p, platform := proxy.Start(t), subject.NewPlatform()
	p.Serve("platform.test", platform)
	f := newFixture(t, subject, platform, "https://platform.test", p.Client())
	to := f.greet()
	f.must(f.send(to, "by tunnel"))
	if tunnels := p.Tunnels(); !slices.Contains(tunnels, "platform.test:443") {
		t.Errorf("tunnels = %q", tunnels)
	}

	noRootCAs := p.Client()
	noRootCAs.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	for _, blocked := range []channel.Channel{
		subject.NewChannel("https://forbidden.test", subject.Secret, p.Client()),
		subject.NewChannel("https://platform.test", subject.Secret, noRootCAs),
	} {
		if !f.usesCallbacks() {
			inbox := Listen(t, blocked)
			_ = f.checkNoSecret(inbox.WaitDisconnect())
			inbox.Stop()
		}
		_, err := blocked.Send(t.Context(), f.post(to, "blocked"))
		_ = WantRefusal(t, f.checkNoSecret(err), channel.Unavailable)
	}
	f.wantTexts(user, "by tunnel")
}
