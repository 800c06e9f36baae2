package browser

import (
	"context"
	"errors"
	"fmt"
	"time"

	"errand/internal/text/redact"
)

const (
	// networkIdleTime is how long a page must make no requests before it counts as loaded.
	networkIdleTime = 500 * time.Millisecond
	// probeTimeout is how long a page has to respond after a call has timed out, before it counts as hung.
	probeTimeout = 2 * time.Second
)

var errHung = errors.New("the page hangs, so the browser was ended; it starts afresh at the next call")

// beginCall clears the state of earlier calls: their blocked error, and unfinished requests that would delay
// the next call.
func (c *chromium) beginCall() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.blockErr = nil
	for _, t := range c.tabs {
		if !t.loading {
			clear(t.pending)
		}
	}
}

// currentTab returns a copy of the current tab's state.
func (c *chromium) currentTab() (tab, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tabs) == 0 {
		return tab{}, errNoPage
	}
	return *c.tabs[len(c.tabs)-1], nil
}

// newTab opens a tab and waits until it responds, so that none of its later events are missed.
func (c *chromium) newTab(ctx context.Context) (tab, error) {
	if err := c.call(ctx, "", createTarget{Context: c.contextID, URL: blankURL}, nil); err != nil {
		return tab{}, err
	}
	t, err := c.currentTab() // addTab has run before the response arrives.
	if err != nil {
		return t, err
	}
	return t, c.call(ctx, t.session, evaluate{Expression: "0"}, nil)
}

func (c *chromium) open(ctx context.Context, url string) error {
	t, err := c.currentTab()
	if err != nil {
		if t, err = c.newTab(ctx); err != nil {
			return err
		}
	}
	var result struct {
		ErrorText  string `json:"errorText"`
		IsDownload bool   `json:"isDownload"`
	}
	switch err := c.call(ctx, t.session, navigate{url}, &result); {
	case err != nil:
		return err
	case result.IsDownload:
		return errDownload
	case result.ErrorText == netErrAborted:
		return fmt.Errorf("open %s: it gave no page to show", redact.Excerpt(withoutPassword(url), maxLine))
	}
	return c.waitAfterAction(ctx)
}

func (c *chromium) click(ctx context.Context, target string) error {
	var point struct {
		X, Y   float64
		Scheme string // the scheme of the link at that point, if any
	}
	t, err := c.callScript(ctx, &point, "clickPoint", target)
	if err != nil {
		return err
	}
	if point.Scheme != "" && point.Scheme != "javascript" {
		if err := checkScheme(point.Scheme); err != nil {
			return c.activity.addIfBlocked(err)
		}
	}
	return c.sendInput(ctx, t,
		mouseEvent{Type: "mouseMoved", X: point.X, Y: point.Y},
		mouseEvent{Type: "mousePressed", X: point.X, Y: point.Y, Button: "left", Clicks: 1},
		mouseEvent{Type: "mouseReleased", X: point.X, Y: point.Y, Button: "left", Clicks: 1})
}

func (c *chromium) typeText(ctx context.Context, target, text string, submit bool) error {
	var needsKeys bool
	t, err := c.callScript(ctx, &needsKeys, "prepareInput", target, text)
	if err != nil {
		return err
	}
	var events []command
	press := func(key string, code int, text string) {
		events = append(events, keyEvent{"keyDown", key, key, code, text}, keyEvent{"keyUp", key, key, code, ""})
	}
	if needsKeys && text == "" {
		press("Delete", 46, "")
	} else if needsKeys {
		events = append(events, insertText{text})
	}
	if submit {
		press("Enter", 13, "\r")
	}
	return c.sendInput(ctx, t, events...)
}

// sendInput sends input events to a tab. Protocol errors are ignored, because the events may close the tab.
func (c *chromium) sendInput(ctx context.Context, t tab, events ...command) error {
	if err := c.callEach(ctx, t.session, events...); err != nil && !isProtocolError(err) {
		return err
	}
	return c.waitAfterAction(ctx)
}

func isProtocolError(err error) bool {
	_, ok := errors.AsType[*protocolError](err)
	return ok
}

// waitAfterAction gives the page at least networkIdleTime to react, and then waits for it to load.
func (c *chromium) waitAfterAction(ctx context.Context) error {
	c.mu.Lock()
	c.notifyChange()
	c.mu.Unlock()
	return c.waitForLoad(ctx)
}

// waitForLoad waits until the current tab has loaded and its network is idle, for at most loadTimeout.
func (c *chromium) waitForLoad(ctx context.Context) error {
	for began := time.Now(); ; {
		c.mu.Lock()
		changed, wait := c.changed, time.Duration(0)
		if len(c.tabs) > 0 {
			t := c.tabs[len(c.tabs)-1]
			wait = c.browser.loadTimeout - min(time.Since(began), time.Since(t.appearedAt))
			if t.navigating {
				wait = c.browser.callTimeout
			} else if !t.loading && len(t.pending) == 0 {
				wait = min(wait, networkIdleTime-time.Since(c.lastEvent))
			}
		}
		c.mu.Unlock()
		if wait <= 0 {
			return nil
		}
		select {
		case <-changed:
		case <-time.After(wait):
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.ctx.Done():
			return context.Cause(c.ctx)
		}
	}
}

func (c *chromium) screenshot(ctx context.Context) ([]byte, error) {
	t, err := c.currentTab()
	if err != nil {
		return nil, err
	}
	if t.failedURL != "" {
		return nil, c.loadError(t)
	}
	var shot struct{ Data []byte }
	c.send(t.session, simpleCommand("Page.bringToFront"))
	err = c.call(ctx, t.session, simpleCommand("Page.captureScreenshot"), &shot)
	return shot.Data, err
}

// abortCall prepares Chromium for the next call after a cancelled call, and returns that call's error.
func (c *chromium) abortCall(sessionCtx context.Context, cause error) error {
	t, err := c.currentTab()
	if err != nil {
		return cause
	}
	c.mu.Lock()
	for _, t := range c.tabs {
		t.navigating = false
	}
	c.mu.Unlock()
	ctx, cancel := context.WithTimeout(sessionCtx, probeTimeout)
	defer cancel()
	c.enqueue(ctx, t.session, simpleCommand("Page.stopLoading"), nil)
	if _, timedOut := errors.AsType[timeoutError](cause); !timedOut {
		return cause
	}
	if errors.Is(c.call(ctx, t.session, evaluate{Expression: "0"}, nil), context.DeadlineExceeded) {
		c.stop(errHung)
		return errHung
	}
	return fmt.Errorf("wait for the page: %w", cause)
}
