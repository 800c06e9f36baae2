package hermes

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"errand/internal/agent"
)

// After a failed repair, the next repair is delayed. The delay doubles each time.
const minBackOff, maxBackOff = 5 * time.Second, 5 * time.Minute

// A connector caches the connection to the gateway. Concurrent callers share one attempt to connect.
type connector struct {
	finder *finder
	log    *slog.Logger
	ctx    context.Context

	attempts sync.WaitGroup

	mu      sync.Mutex
	current *connectAttempt // the running attempt, or the attempt that succeeded

	// Only the running attempt uses these fields.
	repairErr error
	backOff   time.Duration
	notBefore time.Time
}

// A connectAttempt is one attempt to connect.
type connectAttempt struct {
	repairing, done chan struct{}
	conn            *connection
	err             error
}

// get returns the connection. It calls onRepair if it has to wait for a repair.
func (c *connector) get(ctx context.Context, onRepair func()) (*connection, error) {
	c.mu.Lock()
	attempt := c.current
	if attempt == nil {
		attempt = &connectAttempt{repairing: make(chan struct{}), done: make(chan struct{})}
		c.current = attempt
		c.attempts.Go(func() { c.runAttempt(attempt) })
	}
	conn := attempt.conn
	c.mu.Unlock()
	if conn != nil {
		return conn, nil
	}
	for repairing := attempt.repairing; ; repairing = nil {
		select {
		case <-repairing:
			onRepair()
		case <-attempt.done:
			return attempt.conn, attempt.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (c *connector) runAttempt(attempt *connectAttempt) {
	var conn *connection
	err := agent.CatchPanic(func() (err error) {
		conn, err = c.connect(func() { close(attempt.repairing) })
		return err
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	attempt.conn, attempt.err = conn, err
	if err != nil {
		c.current = nil
	}
	close(attempt.done)
}

func (c *connector) connect(repairing func()) (*connection, error) {
	inst, err := c.finder.installation()
	if err != nil {
		return nil, err
	}
	conn, err := c.finder.find(c.ctx, inst)
	switch wait := time.Until(c.notBefore); {
	case err == nil, inst == nil:
		return conn, err
	case !c.finder.settings.Repair:
		return nil, c.finder.addAdvice(inst, err)
	case wait > 0:
		return nil, fmt.Errorf("%w (no new repair for %v)", c.repairErr, wait.Truncate(time.Second)+time.Second)
	}
	repairing()
	conn, c.repairErr = c.finder.repair(c.ctx, func(done string) { c.log.Info("repairing Hermes: " + done) })
	if c.repairErr == nil {
		c.backOff = 0
	} else {
		c.backOff = min(max(2*c.backOff, minBackOff), maxBackOff)
	}
	c.notBefore = time.Now().Add(c.backOff)
	return conn, c.repairErr
}

// drop makes the next turn connect again, unless the connection has already been replaced.
func (c *connector) drop(conn *connection) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.current != nil && c.current.conn == conn {
		c.current = nil
	}
}

// close waits for the running attempt. The connector's context must be done.
func (c *connector) close() {
	c.attempts.Wait()
	c.finder.client.CloseIdleConnections()
}
