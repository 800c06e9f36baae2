package delivery_test

import (
	"bytes"
	"context"
	"fmt"
	"runtime/pprof"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
	"errand/internal/core/domain"
)

func TestOrderInAChat(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.greet(ann)
		f.failOnce(channeltest.Refuse(channel.Unavailable, 20*time.Second), "one")
		for _, text := range []string{"one", "two", "three"} {
			f.send(ann, text)
		}
		f.ask(bob, "elsewhere")
		f.wantTexts(ann, "hello")
		f.wantFinished(bob, "elsewhere")
		f.crash(time.Second)
		f.wantTexts(ann, "hello", "one", "two", "three")
	})
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	runOnEach(t, []platform{onWeCom, onTelegram, onWeCom.withoutRateLimit(), onTelegram.withoutRateLimit()}, func(f *fixture) {
		f.greet(ann)
		if !f.on.route.NoRateLimit {
			f.Limit(f.on.rates...)
		}
		want, before := []string{"hello"}, len(f.Calls(ann))
		for i := range 40 {
			want = append(want, fmt.Sprint("news ", i))
			f.send(ann, want[i+1])
			f.setRoute() // A reload must not reset the rate limiter.
		}
		if !f.on.route.NoRateLimit {
			f.advance(2 * time.Minute)
		}
		f.wantTexts(ann, want...)
		if refused := len(f.Calls(ann)) - before - 40; refused > 0 {
			f.Errorf("the platform refused %d sends", refused)
		}
	})
}

func TestRouteReplaced(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.disconnect()
		f.advance(time.Minute)
		f.connect()
		f.advance(time.Minute)
		f.wantFinished(ann, "answer")
	})
}

func TestRouteRemoved(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.ask(ann, "q", delayedAnswer("answer")...)
		f.outbox.SetRoutes(nil)
		f.advance(time.Minute)
		f.send(ann, "news")
		f.advance(time.Minute)
		f.wantTexts(ann, placeholder)
		f.setRoute()
		f.advance(0)
		f.wantFinished(ann, "answer", "news")
	})
}

func TestCloseDrains(t *testing.T) {
	t.Parallel()
	runOnEach(t, weComAndTelegram, func(f *fixture) {
		f.greet(ann)
		f.failAlways(fault{Delay: time.Second})
		f.send(ann, "one")
		f.send(ann, "two")
		began := time.Now()
		ctx, cancel := context.WithTimeout(f.Context(), time.Minute)
		defer cancel()
		f.outbox.Close(ctx)
		if took := time.Since(began); took != 2*time.Second {
			f.Errorf("Close took %s", took)
		}
		f.wantState("two", domain.DeliveryAccepted)
	})
}

// This test is not parallel, because it counts the goroutines of the whole process.
func TestNoGoroutineWhenNothingIsPending(t *testing.T) {
	countQueues := func() int {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
		return bytes.Count(stacks.Bytes(), []byte("delivery.(*chatQueue).run("))
	}
	for _, on := range weComAndTelegram {
		synctest.Test(t, func(t *testing.T) {
			f := newFixture(t, on)
			f.failOnce(fault{Delay: 5 * time.Second}, "slow")
			f.ask(ann, "one", delayedAnswer("answer")...)
			f.ask(bob, "two", delayedAnswer("slow")...)
			if n := countQueues(); n != 2 {
				t.Errorf("%s: two chats have %d goroutines", on.name, n)
			}
			f.advance(2 * time.Second)
			f.outbox.SetRoutes(nil)
			f.advance(time.Minute)
			if n := countQueues(); n != 0 {
				t.Errorf("%s: %d goroutines are left", on.name, n)
			}
		})
	}
}
