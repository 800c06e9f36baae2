// Package browser reads web pages for agents, with a plain HTTP request or in Chromium.
//
// Both ways connect through the guard, which blocks this machine and its private network. Chromium is
// controlled with the DevTools protocol over two pipes, and can reach only a local proxy that uses the guard.
package browser

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"errand/internal/config"
	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

const (
	// callTimeout applies separately to a fetch, an action, the wait for a slot, and Chromium's start.
	callTimeout = 45 * time.Second
	// loadTimeout is how long a page may keep loading after it first appears. Then it is read as it is.
	loadTimeout = 5 * time.Second
	// maxConversions bounds memory use: it is how many pages are converted to Markdown at once.
	maxConversions = 2
)

var errClosed = errors.New("the browser has been closed")

// A Page is a web page in the form that an agent reads.
type Page struct {
	// URL is where the page was found, after any redirects.
	URL   string `json:"url"`
	Title string `json:"title"`
	// Markdown is never truncated. In a Session it ends with a list of the page's controls, each with a ref
	// that Click and Type accept as a target.
	Markdown string `json:"markdown"`
}

// A Browser fetches pages and creates sessions. It is safe for concurrent use.
//
// Fetch and Session take an optional note function, which receives lines for the run's trace. The function is
// called from any goroutine, one line at a time, and never after Fetch or Session.Close has returned. It must
// not call the session.
type Browser struct {
	// Sandbox, if set before the first session, returns the policy for Chromium's command.
	Sandbox func(command []string) *sandbox.Policy

	procs                    *proc.Supervisor
	log                      *slog.Logger
	guard                    *guard
	callTimeout, loadTimeout time.Duration
	conversions              chan struct{}
	ctx                      context.Context
	cancel                   context.CancelCauseFunc

	mu        sync.Mutex
	settings  config.Browser
	sessions  map[*Session]struct{}
	running   int           // Chromium processes that hold a slot
	slotFreed chan struct{} // closed and replaced when a slot may be free
}

// New returns a Browser with the default settings. It does no I/O. Only sessions need procs.
func New(procs *proc.Supervisor, log *slog.Logger) *Browser {
	b := &Browser{
		procs: procs, log: log, guard: newGuard(), callTimeout: callTimeout, loadTimeout: loadTimeout,
		conversions: make(chan struct{}, maxConversions), sessions: map[*Session]struct{}{}, slotFreed: make(chan struct{}),
	}
	b.ctx, b.cancel = context.WithCancelCause(context.Background())
	return b
}

// Configure applies the settings to new connections and Chromium processes. ownPort is the API's port.
func (b *Browser) Configure(settings config.Browser, ownPort int) {
	r := &rules{ownPort: ownPort}
	for _, entry := range settings.Allow {
		if allowed, err := config.ParseAllowedAddress(entry); err == nil {
			r.allow = append(r.allow, allowed)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.guard.rules.Store(r)
	b.settings = settings
	b.notifySlotWaiters()
}

// Close cancels all calls and closes all sessions.
func (b *Browser) Close() {
	b.cancel(errClosed)
	b.mu.Lock()
	sessions := slices.Collect(maps.Keys(b.sessions))
	b.mu.Unlock()
	var all sync.WaitGroup
	for _, s := range sessions {
		all.Go(s.Close)
	}
	all.Wait()
}

// acquireSlot waits until another Chromium may start, and returns the configured command. This limit is
// separate from max_processes. Otherwise agents that use up max_processes would wait for each other forever.
func (b *Browser) acquireSlot(ctx context.Context) (config.Command, error) {
	for {
		b.mu.Lock()
		settings, vacancy := b.settings, b.slotFreed
		free := b.running < settings.Limit()
		if free {
			b.running++
		}
		b.mu.Unlock()
		if free {
			return settings.Command, nil
		}
		select {
		case <-vacancy:
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for one of %d busy browsers (browser.max): %w", settings.Limit(), context.Cause(ctx))
		}
	}
}

func (b *Browser) releaseSlot() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	b.notifySlotWaiters()
}

// notifySlotWaiters wakes the calls that wait in acquireSlot. The caller must hold b.mu.
func (b *Browser) notifySlotWaiters() {
	close(b.slotFreed)
	b.slotFreed = make(chan struct{})
}

// A timeoutError is the cause of a call that was cancelled after callTimeout.
type timeoutError time.Duration

func (t timeoutError) Error() string { return fmt.Sprintf("gave up after %v", time.Duration(t)) }

// withCallTimeout returns a context that is also cancelled after callTimeout, or when ownerCtx is done.
func (b *Browser) withCallTimeout(ctx, ownerCtx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if ownerCtx.Err() != nil {
		cancel(errClosed)
	}
	timer := time.AfterFunc(b.callTimeout, func() { cancel(timeoutError(b.callTimeout)) })
	stop := context.AfterFunc(ownerCtx, func() { cancel(errClosed) })
	return ctx, func() {
		timer.Stop()
		stop()
		cancel(nil)
	}
}
