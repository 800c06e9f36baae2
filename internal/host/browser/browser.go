// Package browser reads web pages for agents, by a plain request or in Chromium.
//
// Both go through one guard, which keeps them off this machine and its network. Chromium is driven
// by the DevTools protocol over a pair of pipes, and can reach nothing but a proxy in front of that guard.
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
)

const (
	// callPatience bounds a fetch, an action, and each of the wait for a browser and its start.
	callPatience = 45 * time.Second
	// loadPatience is how long a page that has begun to show may stay busy before it is read anyway.
	loadPatience = 5 * time.Second
	// maxConversions is how many pages are turned into Markdown at once, which bounds the memory for it.
	maxConversions = 2
)

var errClosed = errors.New("the browser has been closed")

// A Page is what an agent gets to read.
type Page struct {
	// URL is where the page was found, after any redirects.
	URL   string `json:"url"`
	Title string `json:"title"`
	// Markdown is never cut short. In a session it ends with a list of what can be clicked or typed
	// into, each with a ref that serves as a target.
	Markdown string `json:"markdown"`
}

// A Browser fetches pages and hands out sessions. It is safe for concurrent use.
//
// Its methods take a note function, which may be nil, for lines of evidence. That is called from any
// goroutine, one line at a time, and never after the fetch or the session's Close has returned.
// It must not call the session.
type Browser struct {
	procs                      *proc.Supervisor
	log                        *slog.Logger
	guard                      *guard
	callPatience, loadPatience time.Duration
	conversions                chan struct{}
	life                       context.Context
	end                        context.CancelCauseFunc

	mu       sync.Mutex
	settings config.Browser
	sessions map[*Session]struct{}
	running  int           // Chromiums that hold a place
	vacancy  chan struct{} // closed and replaced when a place may have come free
}

// New returns a Browser with the default settings. It does no I/O. Only sessions need procs.
func New(procs *proc.Supervisor, log *slog.Logger) *Browser {
	b := &Browser{
		procs: procs, log: log, guard: newGuard(), callPatience: callPatience, loadPatience: loadPatience,
		conversions: make(chan struct{}, maxConversions), sessions: map[*Session]struct{}{}, vacancy: make(chan struct{}),
	}
	b.life, b.end = context.WithCancelCause(context.Background())
	return b
}

// Configure sets the rules for every connection from now on, and for every Chromium yet to start.
func (b *Browser) Configure(settings config.Browser, ownPort int) {
	r := &rules{ownPort: ownPort}
	for _, entry := range settings.Allow {
		if allowed, err := config.ParseAllowed(entry); err == nil {
			r.allow = append(r.allow, allowed)
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.guard.rules.Store(r)
	b.settings = settings
	b.announceVacancy()
}

// Close cuts every call short, and closes every session.
func (b *Browser) Close() {
	b.end(errClosed)
	b.mu.Lock()
	sessions := slices.Collect(maps.Keys(b.sessions))
	b.mu.Unlock()
	var all sync.WaitGroup
	for _, s := range sessions {
		all.Go(s.Close)
	}
	all.Wait()
}

// takePlace waits until one more Chromium may start, and returns its command. The cap is apart from
// max_processes: agents that fill that one would otherwise wait for each other.
func (b *Browser) takePlace(ctx context.Context) (config.Command, error) {
	for {
		b.mu.Lock()
		settings, vacancy := b.settings, b.vacancy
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

func (b *Browser) leavePlace() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	b.announceVacancy()
}

// announceVacancy needs b.mu.
func (b *Browser) announceVacancy() {
	close(b.vacancy)
	b.vacancy = make(chan struct{})
}

// A timeout is the cause of a call's end when Errand's own patience has run out.
type timeout time.Duration

func (t timeout) Error() string { return fmt.Sprintf("gave up after %v", time.Duration(t)) }

// patiently returns a context that also ends after callPatience, or with life.
func (b *Browser) patiently(ctx, life context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if life.Err() != nil {
		cancel(errClosed)
	}
	timer := time.AfterFunc(b.callPatience, func() { cancel(timeout(b.callPatience)) })
	stop := context.AfterFunc(life, func() { cancel(errClosed) })
	return ctx, func() {
		timer.Stop()
		stop()
		cancel(nil)
	}
}
