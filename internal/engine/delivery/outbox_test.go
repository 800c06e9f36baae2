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
	playEach(t, onBoth, func(w *world) {
		w.introduce(ann)
		w.once(channeltest.Refuse(channel.Unavailable, 20*time.Second), "one")
		for _, text := range []string{"one", "two", "three"} {
			w.send(ann, text)
		}
		w.ask(bob, "elsewhere")
		w.wantTexts(ann, "hello")
		w.wantFinished(bob, "elsewhere")
		w.crash(time.Second)
		w.wantTexts(ann, "hello", "one", "two", "three")
	})
}

func TestPacing(t *testing.T) {
	t.Parallel()
	playEach(t, []platform{onWeCom, onTelegram, onWeCom.unpaced(), onTelegram.unpaced()}, func(w *world) {
		w.introduce(ann)
		if !w.on.route.NoRateLimit {
			w.Limit(w.on.rates...)
		}
		want, before := []string{"hello"}, len(w.Calls(ann))
		for i := range 40 {
			want = append(want, fmt.Sprint("news ", i))
			w.send(ann, want[i+1])
			w.setRoute() // a reload must not forget the pace
		}
		if !w.on.route.NoRateLimit {
			w.pass(2 * time.Minute)
		}
		w.wantTexts(ann, want...)
		if refused := len(w.Calls(ann)) - before - 40; refused > 0 {
			w.Errorf("the platform refused %d sends", refused)
		}
	})
}

func TestRouteReplaced(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "q", late("answer")...)
		w.disconnect()
		w.pass(time.Minute)
		w.connect()
		w.pass(time.Minute)
		w.wantFinished(ann, "answer")
	})
}

func TestRouteRemoved(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.ask(ann, "q", late("answer")...)
		w.outbox.SetRoutes(nil)
		w.pass(time.Minute)
		w.send(ann, "news")
		w.pass(time.Minute)
		w.wantTexts(ann, placeholder)
		w.setRoute()
		w.pass(0)
		w.wantFinished(ann, "answer", "news")
	})
}

func TestCloseDrains(t *testing.T) {
	t.Parallel()
	playEach(t, onBoth, func(w *world) {
		w.introduce(ann)
		w.always(verdict{Delay: time.Second})
		w.send(ann, "one")
		w.send(ann, "two")
		began := time.Now()
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		w.outbox.Close(ctx)
		if took := time.Since(began); took != 2*time.Second {
			w.Errorf("Close took %s", took)
		}
		w.wantState("two", domain.DeliveryAccepted)
	})
}

// It is not parallel, since it counts the goroutines of the whole process.
func TestNoGoroutineWhenNothingIsOwed(t *testing.T) {
	lanes := func() int {
		var stacks bytes.Buffer
		_ = pprof.Lookup("goroutine").WriteTo(&stacks, 2)
		return bytes.Count(stacks.Bytes(), []byte("delivery.(*chatQueue).run("))
	}
	for _, on := range onBoth {
		synctest.Test(t, func(t *testing.T) {
			w := newWorld(t, on)
			w.once(verdict{Delay: 5 * time.Second}, "slow")
			w.ask(ann, "one", late("answer")...)
			w.ask(bob, "two", late("slow")...)
			if n := lanes(); n != 2 {
				t.Errorf("%s: two chats have %d goroutines", on.name, n)
			}
			w.pass(2 * time.Second)
			w.outbox.SetRoutes(nil)
			w.pass(time.Minute)
			if n := lanes(); n != 0 {
				t.Errorf("%s: %d goroutines are left", on.name, n)
			}
		})
	}
}
