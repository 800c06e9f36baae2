package browser

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"errand/internal/host/proc"
	"errand/internal/host/sandbox"
)

// A chromium is one running Chromium with its profile, its proxy and its tabs.
type chromium struct {
	*cdpConn
	browser  *Browser
	activity *activityLog
	proxy    *localProxy
	process  *proc.Process
	profile  string
	done     chan struct{} // closed when the processes and the profile are gone

	mu        sync.Mutex
	contextID string        // the browser context of the pages, which uses the proxy
	tabs      []*tab        // the last tab is the current tab
	changed   chan struct{} // closed and replaced at each page event
	lastEvent time.Time     // the time of the last page event
	download  string        // the URL of the last blocked download
	// blockErr and notices are reported to the agent by the next read.
	blockErr error
	notices  []string
}

// startChromium waits for a free slot, starts Chromium, and waits until it is ready.
func (b *Browser) startChromium(ctx, sessionCtx context.Context, activity *activityLog) (*chromium, error) {
	c := &chromium{cdpConn: newCDPConn(), browser: b, activity: activity, done: make(chan struct{}), changed: make(chan struct{})}
	waiting, cancel := b.withCallTimeout(ctx, sessionCtx)
	defer cancel()
	command, err := b.acquireSlot(waiting)
	if err != nil {
		return nil, err
	}
	if err := c.launch(waiting, command); err != nil {
		b.releaseSlot()
		return nil, err
	}
	activity.add(logRestarts, "started Chromium: process %d, profile %s", c.process.Pid(), c.profile)
	go c.run(c.process.Stdin(), c.process.Stdout(), c.handleEvent)
	go c.cleanUp()

	ctx, cancel = b.withCallTimeout(ctx, sessionCtx)
	defer cancel()
	if err := c.prepare(ctx); err != nil {
		c.stop(errClosed)
		if errors.Is(err, errCrashed) {
			return nil, fmt.Errorf("start Chromium: it ended at once (%s); check browser.command: %s", c.process.Wait().Status, c.process.StderrTail())
		}
		return nil, fmt.Errorf("start Chromium: %w", err)
	}
	return c, nil
}

func (c *chromium) launch(ctx context.Context, command []string) (err error) {
	if len(command) == 0 {
		if command, err = findChromium(); err != nil {
			return err
		}
	}
	if c.proxy, err = startLocalProxy(c.browser.guard, c.activity, c.browser.log); err != nil {
		return err
	}
	var policy *sandbox.Policy
	if c.browser.Sandbox != nil {
		policy = c.browser.Sandbox(command)
	}
	c.process, err = c.browser.procs.Start(ctx, proc.Spec{
		Argv: command, Env: environment(), Sandbox: policy, Uncapped: true, SidePipes: true,
		Prepare: func(setup proc.Setup) ([]string, error) {
			c.profile = filepath.Join(setup.Temp, "profile")
			return flags(setup, c.profile, c.proxy.address), makeProfile(c.profile)
		},
	})
	if err != nil {
		c.proxy.close()
	}
	return err
}

func (c *chromium) prepare(ctx context.Context) error {
	var created struct {
		ID string `json:"browserContextId"`
	}
	if err := c.call(ctx, "", createContext{Proxy: "http://" + proxyHost, Bypass: noBypass}, &created); err != nil {
		return err
	}
	c.mu.Lock()
	c.contextID = created.ID
	c.mu.Unlock()
	return c.callEach(ctx, "",
		setDownloadBehavior{Context: created.ID, Behavior: "deny", Events: true},
		autoAttach{On: true, Pause: true, Flatten: true, Filter: []targetFilter{{Type: "page"}}})
}

func (c *chromium) callEach(ctx context.Context, session string, commands ...command) error {
	for _, command := range commands {
		if err := c.call(ctx, session, command, nil); err != nil {
			return err
		}
	}
	return nil
}

// cleanUp waits until the connection ends, by a crash or by stop. It then ends the processes and the proxy,
// and frees the slot.
func (c *chromium) cleanUp() {
	defer close(c.done)
	defer c.browser.releaseSlot()
	select {
	case <-c.ctx.Done():
	case <-c.process.Done():
		c.cancel(errCrashed)
	}
	exit := c.process.Stop()
	c.proxy.close()
	if cause := context.Cause(c.ctx); !errors.Is(cause, errClosed) {
		c.activity.add(logRestarts, "%v (%s)", cause, exit.Status)
	}
	if _, err := os.Stat(c.profile); err == nil {
		c.browser.log.Warn("cannot remove a browser profile", "folder", c.profile)
		c.activity.add(logCleanUp, "Chromium has ended, but its profile %s could not be removed", c.profile)
	} else {
		c.activity.add(logCleanUp, "Chromium has ended, and its profile is removed")
	}
}

// stop ends Chromium and waits for cleanUp. The cause is ignored if Chromium has already ended.
func (c *chromium) stop(cause error) {
	c.cancel(cause)
	<-c.done
}
