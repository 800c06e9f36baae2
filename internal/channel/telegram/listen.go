package telegram

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"errand/internal/channel"
)

const (
	// pollTime is how long the server may hold a poll, and pollGrace how late its answer may be.
	pollTime  = 25 * time.Second
	pollGrace = 10 * time.Second
	// minIdlePoll keeps a server that does not hold polls from making this a busy loop.
	minIdlePoll = 250 * time.Millisecond
	maxBatch    = 100
)

type poll struct {
	// Offset confirms every update below it. It is sent only to confirm the batch before: update
	// ids restart at random after a quiet week, and an old offset would discard the new ones.
	Offset  int64    `json:"offset,omitempty"`
	Limit   int      `json:"limit"`
	Seconds int      `json:"timeout"`
	Allowed []string `json:"allowed_updates"`
}

// Listen implements channel.Channel. It ends when inbox fails, and Telegram then keeps the messages
// for the next call.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	bot, err := patiently[user](ctx, c, "getMe", struct{}{}, queryTimeout)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var answering sync.WaitGroup
	defer answering.Wait()
	defer cancel()

	var albums gatherer
	next := poll{Limit: maxBatch, Allowed: []string{"message", "callback_query"}} // the first is not held
	for {
		began := time.Now()
		updates, err := patiently[[]json.RawMessage](ctx, c, "getUpdates", next, time.Duration(next.Seconds)*time.Second+pollGrace)
		if err != nil {
			return err
		}
		first := next.Seconds == 0
		if first {
			next.Seconds = int(pollTime / time.Second)
			inbox.Connected()
		}

		events := decode(updates, bot)
		ready := albums.whole(events, began)
		b := c.collect(ready)
		if len(b.messages) > 0 {
			if err := inbox.Receive(ctx, b.messages); err != nil {
				return fmt.Errorf("store messages from Telegram: %w", err)
			}
		}
		if len(b.clicks) > 0 {
			answering.Go(func() { _ = channel.Guard(c.log, func() error { c.answerClicks(ctx, b.clicks); return nil }) })
		}
		switch next.Offset = b.offset; {
		case len(ready) == 0 && len(events) > 0:
			pause(ctx, albumGap)
		case b.offset == 0 && !first:
			pause(ctx, minIdlePoll-time.Since(began))
		}
	}
}

// A batch is what some events come to: messages to store, and then queries to answer and the offset
// that confirms them all, or zero.
type batch struct {
	messages []channel.Message
	clicks   []string
	offset   int64
}

func (c *Channel) collect(events []event) (b batch) {
	albums := map[string]int{} // each one's place among the messages
	for _, e := range events {
		b.offset = max(b.offset, e.offset)
		switch i, begun := albums[e.album]; {
		case e.fault != nil:
			c.log.Warn("skipped a malformed update from Telegram", "error", e.fault)
		case e.message == nil:
		case begun && e.album != "":
			merge(&b.messages[i], e.message)
		default:
			albums[e.album], b.messages = len(b.messages), append(b.messages, *e.message)
		}
		if e.click != "" {
			b.clicks = append(b.clicks, e.click)
		}
	}
	return b
}

// answerClicks ends the animation on each button. The clicks are stored, so a failure loses nothing.
func (c *Channel) answerClicks(ctx context.Context, queries []string) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	for _, id := range queries {
		if _, err := call[ignored](ctx, c.api, "answerCallbackQuery", map[string]string{"callback_query_id": id}, queryTimeout); err != nil {
			c.log.Debug("a click is stored but not answered", "error", err)
		}
	}
}

// patiently calls a method, and again after each wait that Telegram asks for.
func patiently[Result any](ctx context.Context, c *Channel, method string, params any, timeout time.Duration) (Result, error) {
	for {
		result, err := call[Result](ctx, c.api, method, params, timeout)
		refusal, refused := errors.AsType[*channel.Refusal](err)
		if !refused || refusal.RetryAfter <= 0 {
			return result, err
		}
		c.log.Warn("Telegram asks for a pause in polling", "wait", refusal.RetryAfter)
		pause(ctx, refusal.RetryAfter)
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
