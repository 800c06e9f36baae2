package channel

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

// The first reconnection is quick, because some platforms drop messages while the bot is disconnected. The
// backoff is reset when a connection has lasted for stableAfter.
const (
	initialBackoff = 100 * time.Millisecond
	maxBackoff     = 30 * time.Second
	stableAfter    = 10 * time.Second
)

// A Link keeps a Channel connected and reports its health. It also recovers from the adapter's panics.
type Link struct {
	Channel
	log *slog.Logger

	mu     sync.Mutex
	health Health
	up     chan struct{} // It is closed while the link is connected.
	// stuck maps each chat whose messages do not get through to the latest error.
	stuck map[string]string
}

// Health is the state of a Link.
type Health struct {
	Connected bool
	Since     time.Time
	// Problem says why the last connection ended or, while connected, why messages are stuck.
	Problem string
}

// NewLink returns a Link that is not connected yet.
func NewLink(c Channel, log *slog.Logger) *Link {
	return &Link{Channel: c, log: log, health: Health{Since: time.Now()}, up: make(chan struct{}), stuck: map[string]string{}}
}

// Health returns the link's current state.
func (l *Link) Health() Health {
	l.mu.Lock()
	defer l.mu.Unlock()
	health := l.health
	if health.Connected && len(l.stuck) > 0 {
		health.Problem = fmt.Sprintf("messages are stuck in %d chat(s), and are being retried: %s", len(l.stuck), slices.Min(slices.Collect(maps.Values(l.stuck))))
	}
	return health
}

// SetStuck records why a chat's messages do not get through. An empty problem clears the record.
func (l *Link) SetStuck(chat, problem string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if problem == "" {
		delete(l.stuck, chat)
	} else {
		l.stuck[chat] = problem
	}
}

// Up returns a channel that is closed as soon as the link is connected.
func (l *Link) Up() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up
}

// Start calls Run in a new goroutine. The stop function ends Run and waits for it to return.
func (l *Link) Start(ctx context.Context, receiver Receiver) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx, receiver) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Run calls Listen, and reconnects after each failure, until ctx is done or Listen returns a FatalError.
func (l *Link) Run(ctx context.Context, receiver Receiver) {
	defer l.keepMenus(ctx, receiver)()
	for backoff := initialBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := Guard(l.log, func() error { return l.Listen(ctx, linkInbox{receiver, l}) })
		if uptime := l.markDisconnected(err); uptime >= stableAfter {
			backoff = initialBackoff
		}
		if ctx.Err() != nil {
			return
		}
		if _, fatal := errors.AsType[*FatalError](err); fatal {
			l.log.Error("channel stopped until Errand is restarted", "error", err)
			return
		}
		l.log.Warn("channel is not connected", "error", err, "retry_in", backoff)
		if !Sleep(ctx, backoff) {
			return
		}
	}
}

func (l *Link) markDisconnected(reason error) (uptime time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.health.Connected {
		uptime = time.Since(l.health.Since)
		l.health, l.up = Health{Since: time.Now()}, make(chan struct{})
	}
	l.health.Problem = reason.Error()
	return uptime
}

type linkInbox struct {
	Receiver
	link *Link
}

func (i linkInbox) Connected() {
	l := i.link
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.health.Connected {
		l.health = Health{Connected: true, Since: time.Now()}
		close(l.up)
		l.log.Info("channel connected")
	}
}
