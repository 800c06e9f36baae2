package channel_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

// A listenOnly is a Channel that implements only Listen.
type listenOnly struct {
	channel.Channel
	listen func(context.Context, channel.Inbox) error
}

func (l listenOnly) Listen(ctx context.Context, inbox channel.Inbox) error {
	return l.listen(ctx, inbox)
}

func newLink(listen func(context.Context, channel.Inbox) error) *channel.Link {
	return channel.NewLink(listenOnly{listen: listen}, slog.New(slog.DiscardHandler))
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

func TestLinkBacksOffUntilAConnectionLasts(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var waits []int64
		ended := time.Now()
		newLink(func(_ context.Context, inbox channel.Inbox) error {
			waits = append(waits, time.Since(ended).Milliseconds())
			switch len(waits) {
			case 3:
				inbox.Connected() // This connection is lost immediately.
			case 12:
				inbox.Connected()
				time.Sleep(10 * time.Second)
			case 14:
				return &channel.FatalError{Err: errors.New("evicted")}
			}
			ended = time.Now()
			return errors.New("lost")
		}).Run(t.Context(), nil)
		want := []int64{0, 100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 30000, 30000, 100, 200}
		if !slices.Equal(waits, want) {
			t.Errorf("waited %v ms, want %v", waits, want)
		}
	})
}

func TestLinkHealth(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		lose := make(chan error)
		link := newLink(func(ctx context.Context, inbox channel.Inbox) error {
			inbox.Connected()
			inbox.Connected() // A second call has no effect.
			select {
			case err := <-lose:
				return err
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		want := func(connected bool, problem string) {
			t.Helper()
			synctest.Wait()
			health := link.Health()
			if health.Connected != connected || health.Problem != problem || !health.Since.Equal(time.Now()) || isClosed(link.Up()) != connected {
				t.Errorf("health is %+v, want connected %t since now, and problem %q", health, connected, problem)
			}
		}
		want(false, "")
		go link.Run(t.Context(), nil)
		want(true, "")

		time.Sleep(time.Second)
		lose <- errors.New("fell silent")
		want(false, "fell silent")
		<-link.Up()
		want(true, "")

		lose <- &channel.FatalError{Err: errors.New("evicted")}
		want(false, "evicted")
		time.Sleep(time.Hour)
		if link.Health().Connected {
			t.Error("a halted link connected again")
		}
	})
}

func TestLinkPassesOnMessagesAndStopsWithItsContext(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		link := newLink(func(ctx context.Context, inbox channel.Inbox) error {
			return inbox.Receive(ctx, []channel.Message{{Text: "hello"}})
		})
		began := time.Now()
		link.Run(ctx, channeltest.ReceiverFunc(func(messages []channel.Message) error {
			return errors.New("cannot store " + messages[0].Text)
		}))
		if problem, took := link.Health().Problem, time.Since(began); problem != "cannot store hello" || took != 50*time.Millisecond {
			t.Errorf("stopped after %s with the problem %q", took, problem)
		}
	})
}
