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

func send(b *bench) {
	to := b.greet()
	b.must(b.send(to, "an answer"))
	b.must(b.send(channel.Address{Chat: user}, "unasked"))
	b.wantTexts(user, "an answer", "unasked")
}

func streamAndClose(b *bench) {
	streamer, ok := b.channel.(channel.Streamer)
	if !ok {
		b.Skip("the channel does not stream")
	}
	frame := channel.Frame{Post: b.post(b.greet(), "")}
	// The closing frame has the text of the one before it, and is then repeated.
	for i, text := range []string{"one", "one two", "one two", "one two", "one two"} {
		frame.Markdown, frame.Body, frame.Done = text, text, i >= 3
		receipt, err := streamer.Stream(b.Context(), frame)
		b.must(err)
		if i == 0 {
			frame.Ref = receipt.Ref
		}
		if bubbles := b.platform.Bubbles(user); len(bubbles) != 1 || bubbles[0].Text != text || frame.Done && bubbles[0].Open {
			b.Fatalf("after frame %d the chat shows %s", i, bubbles)
		}
	}
}

// closedByNextProcess also has the answer replace the drafts, and not extend them.
func closedByNextProcess(b *bench) {
	streamer, ok := b.channel.(channel.Streamer)
	if !ok {
		b.Skip("the channel does not stream")
	}
	frame := channel.Frame{Post: b.post(b.greet(), "Working on it…")}
	receipt, err := streamer.Stream(b.Context(), frame)
	b.must(err)
	frame.Ref, frame.Body, frame.Markdown = receipt.Ref, "Let me look.", "Let me look.\n\n⏳ `ls`"
	_, err = streamer.Stream(b.Context(), frame)
	b.must(err)

	b.restart(func() { time.Sleep(time.Second) })
	frame.Body, frame.Markdown, frame.Done, frame.Retry = "The answer.", "The answer.", true, true
	_, err = b.channel.(channel.Streamer).Stream(b.Context(), frame)
	b.must(err)
	b.wantTexts(user, "The answer.")
}

func keyedSend(b *bench) {
	life := b.channel.Limits().KeyTTL
	if life == 0 {
		b.Skip("the platform has no keys")
	}
	to := b.greet()
	shown, neverSent := b.post(to, "the same"), b.post(to, "the same")
	b.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	began := time.Now()
	_, err := b.channel.Send(b.Context(), shown)
	WantUnknown(b, err)

	b.restart(func() { time.Sleep(life - time.Since(began) - time.Second) })
	for _, post := range []channel.Post{shown, neverSent} {
		post.Retry = true
		_, err = b.channel.Send(b.Context(), post)
		b.must(err)
	}
	b.wantTexts(user, "the same", "the same")
}

func keyedBubble(b *bench) {
	if !b.channel.Limits().KeyedStreams {
		b.Skip("the platform has no keys for bubbles")
	}
	frame := channel.Frame{Post: b.post(b.greet(), "Working on it…")}
	b.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	_, err := b.channel.(channel.Streamer).Stream(b.Context(), frame)
	WantUnknown(b, err)

	b.restart(func() {})
	frame.Body, frame.Markdown, frame.Done, frame.Retry = "The answer.", "The answer.", true, true
	_, err = b.channel.(channel.Streamer).Stream(b.Context(), frame)
	b.must(err)
	b.wantTexts(user, "The answer.")
}

// mostThatFit interpolates, since each measure of a full message costs a parse.
func mostThatFit(limits channel.Limits, unit string) int {
	var fits, fitting, tooMany, excess int // two counts, each with its size
	for count := 64; tooMany != fits+1; {
		if size := limits.Size(strings.Repeat(unit, count)); size <= limits.MaxSize {
			fits, fitting = count, size
		} else {
			tooMany, excess = count, size
		}
		if count *= 2; tooMany > 0 {
			count = max(fits+1, fits+(tooMany-fits)*(limits.MaxSize-fitting)/(excess-fitting))
		}
	}
	return fits
}

func fullSize(b *bench) {
	limits := b.channel.Limits()
	for _, unit := range []string{"🙂汉字", "x", "<b> ", "``` 汉\n", "| a | 字 |\n|-|-|\n", "\xff."} {
		count := mostThatFit(limits, unit)
		text := strings.Repeat(unit, count)
		if len(text) < limits.MaxSize/8 {
			b.Errorf("only %d of %q fit", count, unit)
		}
		for _, plain := range []bool{false, true} {
			for _, bubble := range b.show(channel.Content{Markdown: text, Plain: plain}) {
				if unit == "🙂汉字" && bubble.Text != text {
					b.Errorf("%d bytes became %d", len(text), len(bubble.Text))
				}
			}
		}
	}
}

func hostileMarkup(b *bench) {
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
			for _, bubble := range b.show(channel.Content{Markdown: text, Plain: plain}) {
				if !strings.Contains(bubble.Text, literal) {
					b.Errorf("%q (plain: %t) shows as %q", text, plain, bubble.Text)
				}
				for _, frame := range bubble.Frames {
					if len(frame.Triggered) > 0 {
						b.Errorf("%q (plain: %t) triggered %q", text, plain, frame.Triggered)
					}
				}
			}
		}
	}
}

func refusals(b *bench) {
	to := b.greet()
	for _, reason := range []channel.Reason{channel.Unavailable, channel.Rejected} {
		b.platform.Intercept(Once(Refuse(reason, time.Second), nil))
		_ = WantRefusal(b, b.send(to, "refused"), reason)
	}
	_ = WantRefusal(b, b.send(to, strings.Repeat("x", b.channel.Limits().MaxSize+1)), channel.Rejected)
	b.wantTexts(user)
	if calls := b.platform.Calls(user); len(calls) != 2 {
		b.Errorf("two sends made %d calls", len(calls))
	}

	b.platform.Limit(channel.Rate{Count: 1, Per: time.Minute})
	b.must(b.send(to, "first"))
	_ = WantRefusal(b, b.send(to, "too soon"), channel.Unavailable)
	time.Sleep(time.Minute)
	b.must(b.send(to, "second"))
	b.wantTexts(user, "first", "second")
}

func unwritten(b *bench) {
	to := b.greet()
	cancelled, cancel := context.WithCancel(b.Context())
	cancel()
	_, err := b.channel.Send(cancelled, b.post(to, "never written"))
	_ = WantRefusal(b, err, channel.Unavailable)
	b.wantTexts(user)
}

func withheldReceipt(b *bench) {
	to := b.greet()
	b.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	WantUnknown(b, b.send(to, "unconfirmed"))
	b.must(b.send(to, "next"))
	b.wantTexts(user, "unconfirmed", "next")
}

// sendUnconfirmed starts a send, and returns once it is shown and waits for its receipt.
func (b *bench) sendUnconfirmed(ctx context.Context, to channel.Address) <-chan error {
	b.platform.Intercept(Once(Fault{NoResponse: true}, nil))
	result := make(chan error, 1)
	go func() {
		_, err := b.channel.Send(ctx, b.post(to, "unconfirmed"))
		result <- b.discreet(err)
	}()
	b.platform.Wait(b, user, func(bubbles []Bubble) bool { return len(bubbles) > 0 })
	return result
}

func lostConnection(b *bench) {
	result, began := b.sendUnconfirmed(b.Context(), b.greet()), time.Now()
	b.platform.Drop()
	WantUnknown(b, <-result)
	if waited := time.Since(began); waited > 0 {
		b.Errorf("the loss was noticed only after %s", waited)
	}
	b.wantTexts(user, "unconfirmed")
}

func cancelledSend(b *bench) {
	to := b.greet()
	ctx, cancel := context.WithCancel(b.Context())
	result := b.sendUnconfirmed(ctx, to)
	cancel()
	err := <-result
	if WantUnknown(b, err); !errors.Is(err, context.Canceled) {
		b.Errorf("got %v, want the cancellation", err)
	}
	b.must(b.send(to, "next"))
	b.wantQuiet()
}

func throughProxy(t *testing.T, subject Subject) {
	p, platform := proxy.Start(t), subject.NewPlatform()
	p.Serve("platform.test", platform)
	b := newBench(t, subject, platform, "https://platform.test", p.Client())
	to := b.greet()
	b.must(b.send(to, "by tunnel"))
	if tunnels := p.Tunnels(); !slices.Contains(tunnels, "platform.test:443") {
		t.Errorf("tunnels = %q", tunnels)
	}

	distrustful := p.Client()
	distrustful.Transport.(*http.Transport).TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
	for _, blocked := range []channel.Channel{
		subject.NewChannel("https://forbidden.test", subject.Secret, p.Client()),
		subject.NewChannel("https://platform.test", subject.Secret, distrustful),
	} {
		if !b.called() {
			inbox := Listen(t, blocked)
			_ = b.discreet(inbox.WaitDisconnect())
			inbox.Stop()
		}
		_, err := blocked.Send(t.Context(), b.post(to, "blocked"))
		_ = WantRefusal(t, b.discreet(err), channel.Unavailable)
	}
	b.wantTexts(user, "by tunnel")
}
