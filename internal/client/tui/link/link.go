// Package reconnect retries API requests while a server restarts, possibly at another address.
package link

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"sync/atomic"
	"time"

	"errand/internal/client"
)

const (
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
	dialPatience = 15 * time.Second
	// maxAttempts stops the retries of a request that always loses its connection although the server is
	// running.
	maxTries = 5
)

// A DialFunc returns a client for the server's current address, or an error if the address is unknown. It is
// never called concurrently.
type Dial func(context.Context) (*client.Client, error)

// A Conn is an API connection that reconnects by itself. It is safe for concurrent use.
type Link struct {
	// OnChange is called when the connection is lost or restored. It must be set before the first request,
	// and must not block.
	OnChange func(away bool)

	dial Dial
	api  atomic.Pointer[client.Client]
	away atomic.Bool
	// dialLock is held by the goroutine that is reconnecting.
	dialling chan struct{}
}

// New returns a connection that uses api until a request fails, and then calls dial.
func New(api *client.Client, dial Dial) *Link {
	l := &Link{dial: dial, dialling: make(chan struct{}, 1)}
	l.api.Store(api)
	return l
}

// Close waits for any reconnection to end, and closes the client. The contexts of all requests must be done
// first.
func (l *Link) Close() {
	l.dialling <- struct{}{}
	l.api.Load().Close()
}

// Disconnected reports whether the connection is waiting for the server.
func (l *Link) Away() bool { return l.away.Load() }

// Do makes an idempotent request. If the server is unreachable, Do waits for it until ctx is done.
func Do[T any](ctx context.Context, l *Link, request func(*client.Client) (T, error)) (result T, err error) {
	for range maxTries {
		api := l.api.Load()
		if result, err = request(api); !lost(err) {
			break
		}
		if err := l.reconnect(ctx, api); err != nil {
			return result, err
		}
	}
	return result, err
}

// isConnectionError reports whether err means that the server could not be reached.
func lost(err error) bool {
	if problem, answered := errors.AsType[*client.Problem](err); answered {
		return http.StatusBadGateway <= problem.Status && problem.Status <= http.StatusGatewayTimeout
	}
	_, local := errors.AsType[*fs.PathError](err)
	return err != nil && !local
}

// reconnect returns when the server answers again, or when ctx is done.
func (l *Link) reconnect(ctx context.Context, broken *client.Client) error {
	select {
	case l.dialling <- struct{}{}:
		defer func() { <-l.dialling }()
	case <-ctx.Done():
		return ctx.Err()
	}
	defer l.setAway(false)
	for pause := firstPause; ctx.Err() == nil && l.api.Load() == broken; pause = min(2*pause, longestPause) {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
		if api := l.find(ctx); api != nil {
			l.api.Swap(api).Close()
			break
		}
		l.setAway(true)
	}
	return ctx.Err()
}

func (l *Link) find(ctx context.Context) *client.Client {
	ctx, cancel := context.WithTimeout(ctx, dialPatience)
	defer cancel()
	api, err := l.dial(ctx)
	if err != nil {
		return nil
	}
	if _, err := api.Status(ctx); lost(err) {
		api.Close()
		return nil
	}
	return api
}

func (l *Link) setAway(away bool) {
	if l.away.Swap(away) != away && l.OnChange != nil {
		l.OnChange(away)
	}
}
