package wecom

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"errand/internal/channel"
	"errand/internal/channel/queue"
	"errand/internal/channel/socket"
)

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
		r := receipt{code: *e.ErrCode, message: c.maskSecret(e.ErrMsg)}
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

// maskSecret hides the secret in an error message, because a server might repeat it there.
func (c *Channel) maskSecret(s string) string {
	if c.settings.Secret == "" {
		return s
	}
	return strings.ReplaceAll(s, string(c.settings.Secret), c.settings.Secret.String())
}
