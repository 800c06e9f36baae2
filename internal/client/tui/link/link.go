// Package link keeps a terminal in touch with a server that may restart, perhaps at another address.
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
	// maxTries ends a request that breaks its connection every time, although the server is there.
	maxTries = 5
)

// A Dial returns a client for the server as it is now, or an error if it cannot tell where that is.
// Calls do not overlap.
type Dial func(context.Context) (*client.Client, error)

// A Link is safe for concurrent use.
type Link struct {
	// OnChange, if it is set before the first request, hears when the server goes and comes. It must not block.
	OnChange func(away bool)

	dial Dial
	api  atomic.Pointer[client.Client]
	away atomic.Bool
	// dialling is held by the one who looks for the server.
	dialling chan struct{}
}

// New returns a link that starts with a client.
func New(api *client.Client, dial Dial) *Link {
	l := &Link{dial: dial, dialling: make(chan struct{}, 1)}
	l.api.Store(api)
	return l
}

// Close waits for any search for the server, whose context must be done, and lets go of the connections.
func (l *Link) Close() {
	l.dialling <- struct{}{}
	l.api.Load().Close()
}

// Away reports whether the server is being waited for.
func (l *Link) Away() bool { return l.away.Load() }

// Do makes a request that is safe to repeat. If the server is away, it waits for as long as ctx lasts.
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

// lost reports whether an error came from the way to the server.
func lost(err error) bool {
	if problem, answered := errors.AsType[*client.Problem](err); answered {
		return http.StatusBadGateway <= problem.Status && problem.Status <= http.StatusGatewayTimeout
	}
	_, local := errors.AsType[*fs.PathError](err)
	return err != nil && !local
}

// reconnect returns when the server answers again, or ctx is done.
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
