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
)

// A chromium is one running Chromium with its profile, its proxy and its tabs.
type chromium struct {
	*link
	browser  *Browser
	evidence *evidence
	gate     *gate
	process  *proc.Process
	profile  string
	gone     chan struct{} // closed when the processes and the profile are gone

	mu       sync.Mutex
	context  string        // the browser context of the pages, which uses the proxy
	tabs     []*tab        // the last tab is the current tab
	changed  chan struct{} // closed and replaced at each page event
	stirred  time.Time     // the time of the last page event
	download string        // the URL of the last blocked download
	// blockErr and notices are reported to the agent by the next read.
	refusal error
	remarks []string
}

// startChromium waits for a free slot, starts Chromium, and waits until it is ready.
func (b *Browser) startChromium(ctx, life context.Context, evidence *evidence) (*chromium, error) {
	c := &chromium{link: newLink(), browser: b, evidence: evidence, gone: make(chan struct{}), changed: make(chan struct{})}
	waiting, cancel := b.patiently(ctx, life)
	defer cancel()
	command, err := b.takePlace(waiting)
	if err != nil {
		return nil, err
	}
	if err := c.launch(waiting, command); err != nil {
		b.leavePlace()
		return nil, err
	}
	evidence.add(restarts, "started Chromium: process %d, profile %s", c.process.Pid(), c.profile)
	go c.run(c.process.Stdin(), c.process.Stdout(), c.handle)
	go c.clearUp()

	ctx, cancel = b.patiently(ctx, life)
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
	if c.gate, err = openGate(c.browser.guard, c.evidence, c.browser.log); err != nil {
		return err
	}
	c.process, err = c.browser.procs.Start(ctx, proc.Spec{
		Argv: command, Env: environment(), Uncapped: true, SidePipes: true,
		Prepare: func(setup proc.Setup) ([]string, error) {
			c.profile = filepath.Join(setup.Temp, "profile")
			return flags(setup, c.profile, c.gate.address), makeProfile(c.profile)
		},
	})
	if err != nil {
		c.gate.close()
	}
	return err
}

func (c *chromium) prepare(ctx context.Context) error {
	var created struct {
		ID string `json:"browserContextId"`
	}
	if err := c.call(ctx, "", createContext{Proxy: "http://" + gateName, Bypass: noBypass}, &created); err != nil {
		return err
	}
	c.mu.Lock()
	c.context = created.ID
	c.mu.Unlock()
	return c.callEach(ctx, "",
		setDownloads{Context: created.ID, Behavior: "deny", Events: true},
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
func (c *chromium) clearUp() {
	defer close(c.gone)
	defer c.browser.leavePlace()
	select {
	case <-c.life.Done():
	case <-c.process.Done():
		c.cut(errCrashed)
	}
	exit := c.process.Stop()
	c.gate.close()
	if cause := context.Cause(c.life); !errors.Is(cause, errClosed) {
		c.evidence.add(restarts, "%v (%s)", cause, exit.Status)
	}
	if _, err := os.Stat(c.profile); err == nil {
		c.browser.log.Warn("cannot remove a browser profile", "folder", c.profile)
		c.evidence.add(cleanUp, "Chromium has ended, but its profile %s could not be removed", c.profile)
	} else {
		c.evidence.add(cleanUp, "Chromium has ended, and its profile is removed")
	}
}

// stop ends Chromium and waits for cleanUp. The cause is ignored if Chromium has already ended.
func (c *chromium) stop(cause error) {
	c.cut(cause)
	<-c.gone
}
