// Package reconnect retries API requests while a server restarts, possibly at another address.
package reconnect

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"errand/internal/client"
	"errand/internal/core/trace"
)

const (
	minBackoff  = 100 * time.Millisecond
	maxBackoff  = 2 * time.Second
	dialTimeout = 15 * time.Second
	// maxAttempts stops the retries of a request that always loses its connection although the server is
	// running.
	maxAttempts = 5
)

// A DialFunc returns a client for the server's current address, or an error if the address is unknown. It is
// never called concurrently.
type DialFunc func(context.Context) (*client.Client, error)

// A Conn is an API connection that reconnects by itself. It is safe for concurrent use.
type Conn struct {
	// OnChange is called when the connection is lost or restored. It must be set before the first request,
	// and must not block.
	OnChange func(disconnected bool)

	dial         DialFunc
	api          atomic.Pointer[client.Client]
	disconnected atomic.Bool
	// dialLock is held by the goroutine that is reconnecting.
	dialLock chan struct{}
}

// New returns a connection that uses api until a request fails, and then calls dial.
func New(api *client.Client, dial DialFunc) *Conn {
	c := &Conn{dial: dial, dialLock: make(chan struct{}, 1)}
	c.api.Store(api)
	return c
}

// Close waits for any reconnection to end, and closes the client. The contexts of all requests must be done
// first.
func (c *Conn) Close() {
	c.dialLock <- struct{}{}
	c.api.Load().Close()
}

// Disconnected reports whether the connection is waiting for the server.
func (c *Conn) Disconnected() bool { return c.disconnected.Load() }

// Do makes an idempotent request. If the server is unreachable, Do waits for it until ctx is done.
func Do[T any](ctx context.Context, c *Conn, request func(*client.Client) (T, error)) (result T, err error) {
	for range maxAttempts {
		api := c.api.Load()
		if result, err = request(api); !isConnectionError(err) {
			break
		}
		if err := c.reconnect(ctx, api); err != nil {
			return result, err
		}
	}
	return result, err
}

// isConnectionError reports whether err means that the server could not be reached.
func isConnectionError(err error) bool {
	if problem, isProblem := errors.AsType[*client.Problem](err); isProblem {
		return http.StatusBadGateway <= problem.Status && problem.Status <= http.StatusGatewayTimeout
	}
	_, isFileError := errors.AsType[*fs.PathError](err)
	return err != nil && !isFileError
}

// reconnect returns when the server answers again, or when ctx is done.
func (c *Conn) reconnect(ctx context.Context, broken *client.Client) error {
	select {
	case c.dialLock <- struct{}{}:
		defer func() { <-c.dialLock }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer c.setDisconnected(false)
	for backoff := minBackoff; ctx.Err() == nil && c.api.Load() == broken; backoff = min(2*backoff, maxBackoff) {
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return ctx.Err()
		}
		if api := c.tryDial(ctx); api != nil {
			c.api.Swap(api).Close()
			break
		}
		c.setDisconnected(true)
	}
	return ctx.Err()
}

func (c *Conn) tryDial(ctx context.Context) *client.Client {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	api, err := c.dial(ctx)
	if err != nil {
		return nil
	}
	if _, err := api.Status(ctx); isConnectionError(err) {
		api.Close()
		return nil
	}
	return api
}

func (c *Conn) setDisconnected(disconnected bool) {
	if c.disconnected.Swap(disconnected) != disconnected && c.OnChange != nil {
		c.OnChange(disconnected)
	}
}

// PostMessage uploads the files at the given paths and posts a message with them. Retries use the same
// idempotency key, so the message starts only one run.
func (c *Conn) PostMessage(ctx context.Context, conversation string, message client.Message, paths []string) (client.Outcome, error) {
	for _, path := range paths {
		file, err := Do(ctx, c, func(api *client.Client) (client.File, error) { return api.UploadFile(ctx, path) })
		if err != nil {
			return client.Outcome{}, fmt.Errorf("attach %s: %w", filepath.Base(path), err)
		}
		message.Files = append(message.Files, file.ID)
	}
	key := rand.Text()
	return Do(ctx, c, func(api *client.Client) (client.Outcome, error) {
		return api.WithIdempotencyKey(key).PostMessage(ctx, conversation, message)
	})
}

// Follow passes each event after the given sequence number to handle, exactly once and in order. It returns
// the run when it has ended or is interrupted.
func (c *Conn) Follow(ctx context.Context, id string, after int64, handle func(trace.Event)) (client.Run, error) {
	for {
		r, err := Do(ctx, c, func(api *client.Client) (client.Run, error) {
			for event, err := range api.Follow(ctx, id, after) {
				if err != nil {
					return client.Run{}, err
				}
				if event.Seq > after {
					after = event.Seq
					handle(event)
				}
			}
			return api.Run(ctx, id)
		})
		if ctx.Err() != nil || err != nil && !isConnectionError(err) || err == nil && r.Settled() {
			return r, err
		}
	}
}
