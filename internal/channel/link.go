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

// The first reconnection is quick, since some platforms drop what arrives meanwhile. A connection
// that has lasted for steadyAfter earns that again.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = 30 * time.Second
	steadyAfter  = 10 * time.Second
)

// A Link keeps a Channel connected, and knows how that is going.
type Link struct {
	Channel
	log *slog.Logger

	mu     sync.Mutex
	health Health
	up     chan struct{} // closed while connected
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

// Health reports the link's state.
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

// Up returns a channel that is closed if the link is connected, or else once it is.
func (l *Link) Up() <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.up
}

// Start calls Run in the background. stop ends it, and waits for that.
func (l *Link) Start(ctx context.Context, receiver Receiver) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { l.Run(ctx, receiver) })
	return func() {
		cancel()
		running.Wait()
	}
}

// Run listens, and connects again after each failure, until ctx is done or the channel halts.
func (l *Link) Run(ctx context.Context, receiver Receiver) {
	for backoff := firstBackoff; ; backoff = min(2*backoff, maxBackoff) {
		err := Guard(l.log, func() error { return l.Listen(ctx, linkInbox{receiver, l}) })
		if lasted := l.disconnected(err); lasted >= steadyAfter {
			backoff = firstBackoff
		}
		if ctx.Err() != nil {
			return
		}
		if _, halted := errors.AsType[*FatalError](err); halted {
			l.log.Error("channel stopped until Errand is restarted", "error", err)
			return
		}
		l.log.Warn("channel is not connected", "error", err, "retry_in", backoff)
		select {
		case <-time.After(backoff):
		case <-ctx.Done():
			return
		}
	}
}

func (l *Link) disconnected(reason error) (lasted time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.health.Connected {
		lasted = time.Since(l.health.Since)
		l.health, l.up = Health{Since: time.Now()}, make(chan struct{})
	}
	l.health.Problem = reason.Error()
	return lasted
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
