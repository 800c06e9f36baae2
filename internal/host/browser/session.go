package browser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
)

const (
	// maxTarget and maxTyped are the size limits of a target and of typed text, in bytes.
	maxTarget = 1 << 10
	maxTyped  = 256 << 10
)

var errNoPage = errors.New("no page is open; open one first")

// A Session is one run's Chromium, with its own cookies. It is safe for concurrent use, and runs one call at
// a time. A target is a ref from the latest Page, or a CSS selector.
type Session struct {
	browser   *Browser
	activity  *activityLog
	ctx       context.Context
	cancel    context.CancelCauseFunc
	closeOnce sync.Once

	// callLock is held during a call, and guards the fields below. As a channel, it lets a wait be cancelled.
	callLock chan struct{}
	chromium *chromium
	lastURL  string
	// refs counts the assigned refs. A ref is never reused, so an old ref cannot select the wrong element.
	refs int
}

// Session returns a session whose Chromium starts at first use. It must be closed.
func (b *Browser) Session(note func(string)) *Session {
	s := &Session{browser: b, activity: newActivityLog(note), callLock: make(chan struct{}, 1)}
	s.ctx, s.cancel = context.WithCancelCause(b.ctx)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sessions[s] = struct{}{}
	return s
}

// Close cancels the current call, and returns when Chromium and its profile are gone.
func (s *Session) Close() {
	s.closeOnce.Do(func() {
		s.cancel(errClosed)
		s.callLock <- struct{}{}
		defer func() { <-s.callLock }()
		if s.chromium != nil {
			s.chromium.stop(errClosed)
		}
		s.activity.close()
		s.browser.mu.Lock()
		defer s.browser.mu.Unlock()
		delete(s.browser.sessions, s)
	})
}

// Open navigates to a URL, and returns the page once it has loaded.
func (s *Session) Open(ctx context.Context, rawURL string) (Page, error) {
	u, err := parseURL(rawURL)
	if err != nil {
		return Page{}, s.activity.addIfBlocked(err)
	}
	return s.actAndRead(ctx, callOpens, func(ctx context.Context, c *chromium) error { return c.open(ctx, u.String()) })
}

// Read returns the page as it is now.
func (s *Session) Read(ctx context.Context) (Page, error) {
	return s.actAndRead(ctx, callReads, func(ctx context.Context, c *chromium) error { return c.waitForLoad(ctx) })
}

// Click clicks on a target, and reads the page that results, in a new tab if one opens.
func (s *Session) Click(ctx context.Context, target string) (Page, error) {
	if err := checkTarget(target); err != nil {
		return Page{}, err
	}
	return s.actAndRead(ctx, callInteracts, func(ctx context.Context, c *chromium) error { return c.click(ctx, target) })
}

// Type replaces a field's text, or selects a list's option. If submit is true, it then presses Enter.
func (s *Session) Type(ctx context.Context, target, text string, submit bool) (Page, error) {
	if err := checkTarget(target); err != nil {
		return Page{}, err
	}
	if len(text) > maxTyped {
		return Page{}, fmt.Errorf("the text is longer than %d KiB", maxTyped>>10)
	}
	return s.actAndRead(ctx, callInteracts, func(ctx context.Context, c *chromium) error { return c.typeText(ctx, target, text, submit) })
}

// Screenshot returns what is in the window, as a PNG.
func (s *Session) Screenshot(ctx context.Context) (png []byte, err error) {
	err = s.withChromium(ctx, callReads, func(ctx context.Context, c *chromium) (err error) {
		png, err = c.screenshot(ctx)
		return err
	})
	return png, err
}

func checkTarget(target string) error {
	if target == "" || len(target) > maxTarget {
		return fmt.Errorf("a target is a ref from the page, such as e3, or a CSS selector of up to %d bytes", maxTarget)
	}
	return nil
}

// A callKind says how a call uses the current page. This decides how the call continues after a crash.
type callKind int

const (
	callOpens callKind = iota
	callReads
	callInteracts
)

// actAndRead runs an action and then reads the page.
func (s *Session) actAndRead(ctx context.Context, kind callKind, action func(context.Context, *chromium) error) (page Page, err error) {
	err = s.withChromium(ctx, kind, func(ctx context.Context, c *chromium) (err error) {
		if err = action(ctx, c); err == nil {
			page, err = c.read(ctx, &s.refs)
		}
		if err == nil {
			s.lastURL = page.URL
		}
		return err
	})
	return page, err
}

// withChromium takes callLock, starts or restarts Chromium if necessary, and calls work.
func (s *Session) withChromium(ctx context.Context, kind callKind, work func(context.Context, *chromium) error) (err error) {
	select {
	case s.callLock <- struct{}{}:
		defer func() { <-s.callLock }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	needsStart := s.chromium == nil || s.chromium.ctx.Err() != nil
	switch {
	case s.ctx.Err() != nil:
		return errClosed
	case needsStart && kind != callOpens && !strings.HasPrefix(s.lastURL, "http"):
		return errNoPage
	case needsStart:
		if err := s.start(ctx); err != nil {
			return err
		}
	}

	c := s.chromium
	ctx, cancel := s.browser.withCallTimeout(ctx, s.ctx)
	defer cancel()
	c.beginCall()
	if needsStart && kind != callOpens {
		err = c.open(ctx, s.lastURL)
	}
	if err == nil && needsStart && kind == callInteracts {
		return errors.New("nothing was done, since the browser had crashed and was restarted; read the page again")
	}
	if err == nil {
		err = work(ctx, c)
	}
	if err != nil && ctx.Err() != nil {
		return c.abortCall(s.ctx, context.Cause(ctx))
	}
	return err
}

func (s *Session) start(ctx context.Context) error {
	if s.chromium != nil {
		<-s.chromium.done
		s.activity.add(logRestarts, "restarting Chromium")
	}
	c, err := s.browser.startChromium(ctx, s.ctx, s.activity)
	if err != nil {
		return err
	}
	if s.chromium != nil {
		c.mu.Lock()
		c.addNotice("The browser was restarted, so its cookies and anything typed are gone.")
		c.mu.Unlock()
	}
	s.chromium = c
	return nil
}
