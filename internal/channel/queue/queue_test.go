package queue

import (
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"errand/internal/channel"
	"errand/internal/channel/channeltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newQueue() *Queue { return New("Test", slog.New(slog.DiscardHandler)) }

func TestQueueIsBounded(t *testing.T) {
	for size, want := range map[int]int{1: maxMessages, defaultMaxBytes / 4: 4} {
		added := 0
		for q := newQueue(); !q.Full(); added++ {
			q.Add(Entry{Message: &channel.Message{}, ExtraBytes: size})
		}
		if added != want {
			t.Errorf("the queue took %d entries of %d bytes, want %d", added, size, want)
		}
	}
}

func TestEntriesAreStoredInOrderAndOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var batches []string
		inbox := channeltest.ReceiverFunc(func(messages []channel.Message) error {
			var ids strings.Builder
			for _, m := range messages {
				ids.WriteString(m.ID)
			}
			batches = append(batches, ids.String())
			return nil
		})
		q, ready, stored := newQueue(), make(chan struct{}), 0
		for _, id := range []string{"a", "slow", "b", "b"} {
			e := Entry{Message: &channel.Message{ID: id}, OnStored: func() { stored++ }}
			if id == "slow" {
				e.Ready = ready
			}
			q.Add(e)
		}
		time.AfterFunc(time.Second, func() { close(ready) })
		if err := q.Flush(t.Context(), inbox); err != nil || !slices.Equal(batches, []string{"a", "slowb"}) || stored != 4 {
			t.Errorf("got batches %q and %d calls of OnStored: %v", batches, stored, err)
		}
	})
}
