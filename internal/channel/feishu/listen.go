package feishu

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
)

// A listener holds the state of one call of Listen.
type listener struct {
	*Channel
	bot       botInfo
	conn      *connection
	assembler assembler
}

// Listen implements channel.Channel. Feishu redelivers unacknowledged events, but minutes or hours later
// and out of order. So each message also stays in the queue until inbox stores it, also between calls.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	bot, err := c.identify(ctx, inbox)
	if err != nil {
		return err
	}
	conn, err := c.dial(ctx)
	if err != nil {
		return fmt.Errorf("open the long connection: %w", err)
	}
	defer conn.Close()
	inbox.Connected()
	conn.Go(conn.keepAlive)
	conn.Go(func() error {
		c.queue.Run(ctx, inbox, conn.Done())
		return nil
	})

	l := &listener{Channel: c, bot: bot, conn: conn}
	for {
		data, err := conn.ReadWithin(readTimeout)
		if err != nil {
			conn.Fail(fmt.Errorf("read from Feishu: %w", err))
			return conn.Err()
		}
		channel.GuardEvent(c.log, func() { err = l.handleFrame(ctx, data) })
		if err != nil {
			c.log.Warn("skipped a frame from Feishu", "error", err)
		}
	}
}

// identify looks up the bot, and keeps its id as the bookmark. When the month's calls are used up, events still
// arrive, so the bookmark then takes the place of the lookup.
func (c *Channel) identify(ctx context.Context, inbox channel.Inbox) (botInfo, error) {
	stored, err := inbox.Bookmark()
	if err != nil {
		return botInfo{}, fmt.Errorf("read the bookmark: %w", err)
	}
	bot, err := c.fetchBotInfo(ctx)
	if hasCode(err, codeQuotaSpent) {
		c.log.Warn("messages are received, but cannot be answered", "error", err)
		return botInfo{OpenID: stored}, nil
	}
	if err == nil && bot.OpenID != stored {
		_ = inbox.SetBookmark(bot.OpenID) // The next connection tries again.
	}
	return bot, err
}

func (l *listener) handleFrame(ctx context.Context, data []byte) error {
	f, err := parseFrame(data)
	if err != nil {
		return err
	}
	switch kind := f.header("type"); {
	case f.method == methodControl && kind == "pong":
		var config clientConfig
		if json.Unmarshal(f.payload, &config) == nil {
			l.conn.configure(config)
		}
	case f.method == methodData && kind == "event":
		payload, complete, err := l.assembler.add(f)
		if !complete {
			return err
		}
		return l.handleEvent(ctx, f, payload, len(data))
	}
	return nil
}

// handleEvent queues an event for the inbox. An event with nothing to store is acknowledged at once.
func (l *listener) handleEvent(ctx context.Context, lastFrame frame, payload []byte, frameSize int) error {
	arrived := time.Now()
	in, err := parseEvent(payload, l.bot.OpenID)
	if in == nil {
		l.conn.acknowledge(lastFrame, arrived, ackOK) // A redelivery would fail in the same way.
		return err
	}
	if l.queue.Full() {
		l.conn.acknowledge(lastFrame, arrived, ackFailed)
		return queue.ErrFull
	}
	ack := ackOK
	if in.isClick {
		ack = ackClick
	}
	entry := queue.Entry{Message: &in.Message, ExtraBytes: frameSize, OnStored: func() { l.conn.acknowledge(lastFrame, arrived, ack) }}
	if in.parentID == "" && !in.isMerged && !in.needsName() {
		l.queue.Add(entry)
		return nil
	}
	ready := make(chan struct{})
	entry.Ready = ready
	l.queue.Add(entry)
	l.conn.Go(func() error {
		defer close(ready)
		l.addReferencedMessages(ctx, in)
		return nil
	})
	return nil
}
