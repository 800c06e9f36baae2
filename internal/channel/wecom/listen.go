package wecom

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/queue"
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
	if _, fatal := errors.AsType[*channel.FatalError](err); fatal {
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
	return &connection{Conn: conn, writeLock: make(chan struct{}, 1), pending: map[string]*pendingRequest{}}, nil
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

// maxFrameBytes is the size of the largest frame that is read, in bytes. Larger frames are skipped. Files
// arrive as links, so this is far more than a message needs.
const maxFrameBytes = 1 << 20

var (
	errEvicted   = errors.New("another connection has taken over this WeCom bot; stop the other program that uses its bot_id, then restart Errand")
	errQueueFull = fmt.Errorf("stopped reading from WeCom: %w", queue.ErrFull)
)

// readFrames handles frames until the connection ends. It never waits for the inbox, because receipts
// arrive on the same connection.
func (c *Channel) readFrames(conn *connection) error {
	for !c.queue.Full() {
		frame, err := conn.Read()
		if err == nil {
			err = c.handleFrame(conn, frame)
		} else if !errors.Is(err, socket.ErrTooBig) {
			return fmt.Errorf("read from WeCom: %w", err)
		}
		if errors.Is(err, errEvicted) {
			return &channel.FatalError{Err: err}
		}
		if err != nil {
			c.log.Warn("skipped a malformed frame from WeCom", "error", err)
		}
	}
	return errQueueFull
}

func (c *Channel) handleFrame(conn *connection, frame []byte) error {
	var e envelope
	if err := json.Unmarshal(frame, &e); err != nil {
		return err
	}
	switch e.Cmd {
	case "":
		if e.ErrCode == nil {
			return errors.New("it has neither cmd nor errcode")
		}
		r := receipt{code: *e.ErrCode, message: channel.MaskSecret(e.ErrMsg, string(c.settings.Secret))}
		if e.Body != nil {
			r.id = cmp.Or(e.Body.MediaID, e.Body.UploadID)
		}
		conn.complete(e.Headers.ReqID, r)
	case cmdMessage:
		return c.enqueue(e.Body, e.Headers.ReqID)
	case cmdEvent:
		if e.Body.isEvent(eventEvicted) {
			return errEvicted
		}
		if e.Body.isEvent(eventClick) {
			c.answerClick(conn, e.Headers.ReqID, e.Body.Event.Click.TaskID)
			return c.enqueue(e.Body, "") // An event's req_id cannot be used for a stream.
		}
	}
	return nil
}

func (c *Channel) enqueue(body *callback, reply string) error {
	message, err := body.toMessage(reply)
	if err == nil {
		c.queue.Add(queue.Entry{Message: &message})
	}
	return err
}
