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

// A connector caches the connection to the gateway. Callers that find no connection share one attempt to
// connect.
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
func (k *connector) get(ctx context.Context, onRepair func()) (*connection, error) {
	k.mu.Lock()
	s := k.current
	if s == nil {
		s = &connectAttempt{repairing: make(chan struct{}), done: make(chan struct{})}
		k.current = s
		k.attempts.Go(func() { k.runAttempt(s) })
	}
	l := s.conn
	k.mu.Unlock()
	if l != nil {
		return l, nil
	}
	for repairing := s.repairing; ; repairing = nil {
		select {
		case <-repairing:
			onRepair()
		case <-s.done:
			return s.conn, s.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (k *connector) runAttempt(s *connectAttempt) {
	var l *connection
	err := agent.CatchPanic(func() (err error) {
		l, err = k.connect(func() { close(s.repairing) })
		return err
	})
	k.mu.Lock()
	defer k.mu.Unlock()
	s.conn, s.err = l, err
	if err != nil {
		k.current = nil
	}
	close(s.done)
}

func (k *connector) connect(repairing func()) (*connection, error) {
	site, err := k.finder.installation()
	if err != nil {
		return nil, err
	}
	l, err := k.finder.find(k.ctx, site)
	switch wait := time.Until(k.notBefore); {
	case err == nil, site == nil:
		return l, err
	case !k.finder.settings.Repair:
		return nil, k.finder.addAdvice(site, err)
	case wait > 0:
		return nil, fmt.Errorf("%w (no new repair for %v)", k.repairErr, wait.Truncate(time.Second)+time.Second)
	}
	repairing()
	l, k.repairErr = k.finder.repair(k.ctx, func(done string) { k.log.Info("repairing Hermes: " + done) })
	if k.repairErr == nil {
		k.backOff = 0
	} else {
		k.backOff = min(max(2*k.backOff, minBackOff), maxBackOff)
	}
	k.notBefore = time.Now().Add(k.backOff)
	return l, k.repairErr
}

// drop makes the next turn connect again, unless the connection has already been replaced.
func (k *connector) drop(l *connection) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current != nil && k.current.conn == l {
		k.current = nil
	}
}

// close waits for the running attempt. The connector's context must be done.
func (k *connector) close() {
	k.attempts.Wait()
	k.finder.client.CloseIdleConnections()
}
