// Package socket holds the WebSocket code that channel adapters share: dialling, bounded reads and writes,
// and goroutines that end with the connection.
package socket

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/coder/websocket"

	"errand/internal/channel"
)

const (
	// HandshakeTimeout limits dialling. Adapters also use it to wait for a server's first frame.
	HandshakeTimeout = 15 * time.Second
	writeTimeout     = 10 * time.Second
)

// ErrTooBig means that Read discarded a frame that was larger than Options.MaxFrame. The connection
// can still be used.
var ErrTooBig = errors.New("a frame is too big")

// Options configure a connection.
type Options struct {
	Client *http.Client
	Header http.Header
	Log    *slog.Logger
	// MaxFrame is the size of the largest frame that Read returns, in bytes.
	MaxFrame int
	// Binary makes Write send binary frames instead of text frames.
	Binary bool
}

// A Conn is a WebSocket connection and the goroutines that serve it. The first failure ends the connection,
// and Err returns that failure.
type Conn struct {
	ws      *websocket.Conn
	options Options
	ctx     context.Context
	cancel  context.CancelCauseFunc
	tasks   sync.WaitGroup
}

// A HandshakeError means that the server answered the request for a connection with a refusal.
type HandshakeError struct {
	error
	// Header is the header of the server's response.
	Header http.Header
}

// Dial opens a connection that ends when ctx is done. The caller must Close it. Errors leave out the
// address, because it may hold a credential.
func Dial(ctx context.Context, address string, options Options) (*Conn, error) {
	dialCtx, cancel := context.WithTimeout(ctx, HandshakeTimeout)
	defer cancel()
	dialOptions := &websocket.DialOptions{HTTPClient: options.Client, HTTPHeader: options.Header}
	ws, response, err := websocket.Dial(dialCtx, address, dialOptions) //nolint:bodyclose // Dial owns the body
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		return nil, urlErr.Err
	}
	if err != nil && response != nil {
		return nil, &HandshakeError{err, response.Header}
	}
	if err != nil {
		return nil, err
	}
	ws.SetReadLimit(-1) // The library's limit would close the connection, so Read applies its own.
	c := &Conn{ws: ws, options: options}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	return c, nil
}

// Context returns a context that is cancelled when the connection ends.
func (c *Conn) Context() context.Context { return c.ctx }

// Done returns a channel that is closed when the connection ends.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Err returns the reason why the connection ended, or nil if it has not ended.
func (c *Conn) Err() error { return context.Cause(c.ctx) }

// Fail ends the connection with err as the reason, unless it has ended already.
func (c *Conn) Fail(err error) { c.cancel(err) }

// Close ends the connection and waits for its goroutines. It sends no close frame, because some platforms
// discard a resumable session when they get one.
func (c *Conn) Close() {
	c.cancel(nil)
	_ = c.ws.CloseNow()
	c.tasks.Wait()
}

// Go runs task in a goroutine. An error or a panic in task ends the connection, so that a bug in the
// handling of one event cannot end the process.
func (c *Conn) Go(task func() error) { c.tasks.Go(func() { c.run(task) }) }

func (c *Conn) run(task func() error) {
	if err := channel.Guard(c.options.Log, task); err != nil {
		c.Fail(err)
	}
}

// Sleep waits for d. It returns false if the connection ends first.
func (c *Conn) Sleep(d time.Duration) bool { return channel.Sleep(c.ctx, d) }

// Read returns the next frame. It has one caller at a time.
func (c *Conn) Read() ([]byte, error) { return c.read(c.ctx) }

// ReadWithin is like Read, but closes the connection if no frame arrives within timeout.
func (c *Conn) ReadWithin(timeout time.Duration) ([]byte, error) {
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	data, err := c.read(ctx)
	if err != nil && ctx.Err() != nil && c.Err() == nil {
		return nil, fmt.Errorf("the server was silent for %s", timeout)
	}
	return data, err
}

func (c *Conn) read(ctx context.Context) ([]byte, error) {
	_, frame, err := c.ws.Reader(ctx)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(frame, int64(c.options.MaxFrame)+1))
	if err != nil || len(data) <= c.options.MaxFrame {
		return data, err
	}
	if _, err := io.Copy(io.Discard, frame); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("%w: it is larger than %d bytes", ErrTooBig, c.options.MaxFrame)
}

// Write sends one frame. A failed write ends the connection. Write takes no context, because cancelling
// a write would close the connection, which all chats share.
func (c *Conn) Write(data []byte) error {
	kind := websocket.MessageText
	if c.options.Binary {
		kind = websocket.MessageBinary
	}
	ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
	defer cancel()
	if err := c.ws.Write(ctx, kind, data); err != nil {
		err = fmt.Errorf("write to the connection: %w", err)
		c.Fail(err)
		return err
	}
	return nil
}

// Ping sends a WebSocket ping and waits up to timeout for the pong.
func (c *Conn) Ping(timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	return c.ws.Ping(ctx)
}

// ReadAhead calls next in a goroutine until the connection ends, and sends each event to the channel that it
// returns. The channel buffers up to size events. It is closed after the last event, and Err then says why.
func ReadAhead[T any](c *Conn, size int, next func() (T, error)) <-chan T {
	events := make(chan T, size)
	c.tasks.Go(func() {
		defer close(events)
		c.run(func() error {
			for {
				event, err := next()
				if err != nil {
					return err
				}
				select {
				case events <- event:
				case <-c.Done():
					return nil
				}
			}
		})
	})
	return events
}

// Batch returns first, followed by the events that are already waiting in the channel.
func Batch[T any](first T, events <-chan T) []T {
	batch := []T{first}
	for range len(events) {
		batch = append(batch, <-events)
	}
	return batch
}
