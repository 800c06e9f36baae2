package wecom

import (
	"context"
	"errors"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	pingInterval   = 30 * time.Second
	maxMissedPings = 2
)

// Listen implements channel.Channel. The protocol has no acknowledgement, and WeCom is not known to
// redeliver a message. So each message stays in the queue until inbox stores it, also between calls.
func (c *Channel) Listen(ctx context.Context, inbox channel.Inbox) error {
	if err := c.queue.Flush(ctx, inbox); err != nil && c.queue.Full() {
		return fmt.Errorf("%w: %w", errQueueFull, err)
	}
	err := c.runConnection(ctx, inbox)
	if _, halted := errors.AsType[*channel.FatalError](err); halted {
		c.queue.Drain(ctx, inbox, ctx.Done()) // Listen will not be called again.
	}
	c.queue.FinalDrain(ctx, inbox)
	return err
}

// runConnection connects, subscribes and stores messages until the connection ends.
func (c *Channel) runConnection(ctx context.Context, inbox channel.Inbox) error {
	conn, err := c.dial(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	conn.Go(func() error { return c.readFrames(conn) })

	subscription := subscribeBody{BotID: c.settings.BotID, Secret: string(c.settings.Secret)}
	if err := conn.call(ctx, newRequest(cmdSubscribe, subscription)); err != nil {
		conn.Fail(fmt.Errorf("subscribe: %w", err))
		return conn.Err()
	}
	c.conn.Store(conn)
	defer c.conn.Store(nil)
	conn.Go(conn.keepAlive)
	inbox.Connected()
	c.queue.Run(ctx, inbox, conn.Done())
	return conn.Err()
}

func (c *Channel) dial(ctx context.Context) (*connection, error) {
	conn, err := socket.Dial(ctx, c.settings.URL, socket.Options{Client: c.client, Log: c.log, MaxFrame: maxFrameBytes})
	if err != nil {
		return nil, fmt.Errorf("connect to WeCom: %w", err)
	}
	return newConnection(conn), nil
}

// keepAlive pings until the connection ends or WeCom stops answering.
func (c *connection) keepAlive() error {
	ticker := time.NewTicker(pingInterval)
	defer ticker.Stop()
	for missed := 0; missed < maxMissedPings; {
		select {
		case <-ticker.C:
		case <-c.Done():
			return nil
		}
		if c.call(c.Context(), newRequest(cmdPing, nil)) == nil {
			missed = 0
		} else {
			missed++
		}
	}
	return fmt.Errorf("WeCom fell silent: %d pings in a row were not confirmed", maxMissedPings)
}

// Probe implements channel.Prober. It does not subscribe, because that would evict a live connection.
func (c *Channel) Probe(ctx context.Context) (confirmed string, err error) {
	conn, err := c.dial(ctx)
	if err != nil {
		return "", err
	}
	conn.Close()
	return "the server answers; bot_id and secret are tried only by `errand serve`, since a login here would evict a live one", nil
}
