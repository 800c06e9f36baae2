package wecom

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"errand/internal/channel"
	"errand/internal/channel/socket"
)

const (
	receiptTimeout = 10 * time.Second
	// lostReceiptTimeout is how long a request without a receipt may block later requests with its req_id.
	lostReceiptTimeout = 30 * time.Second
)

var (
	errNotConnected = errors.New("not connected to WeCom")
	errNoReceipt    = fmt.Errorf("WeCom sent no receipt within %s", receiptTimeout)
	errReceiptLost  = fmt.Errorf("a receipt from WeCom has been missing for %s", lostReceiptTimeout)
)

// A connection is one WebSocket and the requests that wait for a receipt on it.
type connection struct {
	*socket.Conn
	// writeLock is a channel so that a caller can stop waiting for it.
	writeLock chan struct{}

	mu      sync.Mutex
	pending map[string]*pendingRequest // by req_id
}

// A pendingRequest is a request whose receipt has not arrived.
type pendingRequest struct {
	started time.Time
	done    chan struct{}
	receipt receipt // set before done is closed
}

// call is like roundTrip, but returns only the error.
func (c *connection) call(ctx context.Context, req request) error {
	_, err := c.roundTrip(ctx, req)
	return err
}

// roundTrip writes a request and waits for its receipt. On a nil connection it returns a Refusal.
func (c *connection) roundTrip(ctx context.Context, req request) (receipt, error) {
	if c == nil {
		return receipt{}, channel.Refuse(channel.Unavailable, errNotConnected)
	}
	id := req.Headers.ReqID
	p, err := c.reserve(ctx, id)
	if err != nil {
		return receipt{}, channel.Refuse(channel.Unavailable, err)
	}
	if err := c.writeRequest(ctx, req); err != nil {
		c.complete(id, receipt{})
		return receipt{}, err
	}
	if err := c.waitForReceipt(ctx, p, receiptTimeout); err != nil {
		if req.Cmd != cmdRespond {
			c.complete(id, receipt{}) // No other request will use this req_id.
		}
		return receipt{}, err
	}
	if p.receipt.code == 0 {
		return p.receipt, nil
	}
	err = p.receipt.toError(req.Cmd)
	if p.receipt.code == codeNotSubscribed {
		c.Fail(err)
	}
	return p.receipt, err
}

// reserve waits until no other request with this id is pending, and registers a new request.
//
// A receipt carries only the req_id, and all frames of a reply share one req_id. So a frame stays pending
// even after its caller has given up. If its receipt never arrives, later receipts would be ambiguous, and
// the connection must be replaced.
func (c *connection) reserve(ctx context.Context, id string) (*pendingRequest, error) {
	for {
		c.mu.Lock()
		earlier := c.pending[id]
		if earlier == nil {
			p := &pendingRequest{started: time.Now(), done: make(chan struct{})}
			c.pending[id] = p
			c.mu.Unlock()
			return p, nil
		}
		c.mu.Unlock()

		err := c.waitForReceipt(ctx, earlier, lostReceiptTimeout-time.Since(earlier.started))
		if errors.Is(err, errNoReceipt) {
			err = errReceiptLost
			c.Fail(err)
		}
		if err != nil {
			return nil, err
		}
	}
}

// complete passes a receipt to the pending request with this id, if there is one.
func (c *connection) complete(id string, r receipt) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := c.pending[id]; p != nil {
		delete(c.pending, id)
		p.receipt = r
		close(p.done)
	}
}

func (c *connection) waitForReceipt(ctx context.Context, p *pendingRequest, timeout time.Duration) error {
	select {
	case <-p.done:
	case <-time.After(timeout):
	case <-ctx.Done():
	case <-c.Done():
	}
	if channel.IsClosed(p.done) { // A receipt counts even if the connection ended right after it.
		return nil
	}
	if err := c.stopReason(ctx); err != nil {
		return fmt.Errorf("wait for WeCom's receipt: %w", err)
	}
	return errNoReceipt
}

// writeRequest returns a Refusal if it gave up before it wrote the first byte.
func (c *connection) writeRequest(ctx context.Context, req request) error {
	frame := []byte(channel.EncodeJSON(req))
	select {
	case c.writeLock <- struct{}{}:
		defer func() { <-c.writeLock }()
	case <-ctx.Done():
	case <-c.Done():
	}
	if err := c.stopReason(ctx); err != nil {
		return channel.Refuse(channel.Unavailable, fmt.Errorf("write to WeCom: %w", err))
	}
	return c.Write(frame)
}

// stopReason returns an error if ctx is done or the connection has ended. It does not wrap the connection's
// error, because that may be another request's Refusal and would be mistaken for the caller's own.
func (c *connection) stopReason(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := c.Err(); err != nil {
		return errors.New("connection lost: " + err.Error())
	}
	return nil
}
