package telegram

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// pollTimeout is how long the server may keep a poll open. The client waits pollGrace longer.
	pollTimeout = 25 * time.Second
	pollGrace   = 10 * time.Second
	// minPollInterval prevents a busy loop if a server answers empty polls immediately.
	minPollInterval = 250 * time.Millisecond
	maxBatch        = 100
)

type pollRequest struct {
	// Offset acknowledges every update with a lower id. It is sent only to acknowledge the previous batch.
	// Update ids restart at a random value after a week without updates, and an old offset would then discard
	// new updates.
	Offset         int64    `json:"offset,omitempty"`
	Limit          int      `json:"limit"`
	TimeoutSeconds int      `json:"timeout"`
	Allowed        []string `json:"allowed_updates"`
}

// Listen implements channel.Channel. It returns if inbox fails, and Telegram then keeps the messages for the
// next call.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	bot, err := callAndRetry[user](ctx, c, "getMe", struct{}{}, queryTimeout)
	if err != nil {
		return err
	}
	groups, err := loadFirstIDs(inbox)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var answering sync.WaitGroup
	defer answering.Wait()
	defer cancel()

	var albums albumTracker
	next := pollRequest{Limit: maxBatch, Allowed: []string{"message", "edited_message", "callback_query"}} // The first poll returns immediately.
	for {
		began := time.Now()
		updates, err := callAndRetry[[]json.RawMessage](ctx, c, "getUpdates", next, time.Duration(next.TimeoutSeconds)*time.Second+pollGrace)
		if err != nil {
			return err
		}
		first := next.TimeoutSeconds == 0
		if first {
			next.TimeoutSeconds = int(pollTimeout / time.Second)
			inbox.Connected()
		}

		events := parseUpdates(updates, bot, c.log)
		ready := albums.ready(events, began)
		if err := groups.apply(inbox, ready); err != nil {
			return err
		}
		b := c.makeBatch(ready)
		if err := channel.Store(ctx, inbox, b.messages); err != nil {
			return err
		}
		if len(b.queryIDs) > 0 {
			answering.Go(func() { _ = channel.Guard(c.log, func() error { c.answerClicks(ctx, b.queryIDs); return nil }) })
		}
		next.Offset = b.offset
		switch {
		case len(ready) == 0 && len(events) > 0:
			channel.Sleep(ctx, albumDelay)
		case b.offset == 0 && !first:
			channel.Sleep(ctx, minPollInterval-time.Since(began))
		}
	}
}

// A batch is the result of one poll: the messages to store, the callback queries to answer afterwards, and
// the offset that acknowledges them. The offset is zero if there is nothing to acknowledge.
type batch struct {
	messages []channel.Message
	queryIDs []string
	offset   int64
}

func (c *Channel) makeBatch(events []event) (b batch) {
	albums := map[string]int{} // This maps an album's id to its index in the messages.
	for _, e := range events {
		b.offset = max(b.offset, e.offset)
		channel.GuardEvent(c.log, func() {
			switch i, seen := albums[e.albumID]; {
			case e.err != nil:
				c.log.Warn("skipped a malformed update from Telegram", "error", e.err)
			case e.message == nil:
			case seen && e.albumID != "":
				mergeAlbumPart(&b.messages[i], e.message)
			default:
				albums[e.albumID], b.messages = len(b.messages), append(b.messages, *e.message)
			}
		})
		if e.queryID != "" {
			b.queryIDs = append(b.queryIDs, e.queryID)
		}
	}
	return b
}

// answerClicks stops the loading animation on each clicked button. The clicks are already stored, so a
// failure loses nothing.
func (c *Channel) answerClicks(ctx context.Context, queries []string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for _, id := range queries {
		if _, err := call[present](ctx, c.api, "answerCallbackQuery", map[string]string{"callback_query_id": id}, queryTimeout); err != nil {
			c.log.Debug("a click is stored but not answered", "error", err)
		}
	}
}

// callAndRetry calls a method, and retries whenever Telegram asks for a wait.
func callAndRetry[Result any](ctx context.Context, c *Channel, method string, params any, timeout time.Duration) (result Result, err error) {
	err = channel.RetryRateLimited(ctx, c.log, func() (err error) {
		result, err = call[Result](ctx, c.api, method, params, timeout)
		return err
	})
	return result, err
}
