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
const firstBackOff, longestBackOff = 5 * time.Second, 5 * time.Minute

// A connector caches the connection to the gateway. Callers that find no connection share one attempt to
// connect.
type keeper struct {
	finder *finder
	log    *slog.Logger
	life   context.Context

	searching sync.WaitGroup

	mu      sync.Mutex
	current *search // the running attempt, or the attempt that succeeded

	// Only the running attempt uses these fields.
	failure   error
	backOff   time.Duration
	notBefore time.Time
}

// A connectAttempt is one attempt to connect.
type search struct {
	repairing, done chan struct{}
	link            *link
	err             error
}

// get returns the connection. It calls onRepair if it has to wait for a repair.
func (k *keeper) link(ctx context.Context, slow func()) (*link, error) {
	k.mu.Lock()
	s := k.current
	if s == nil {
		s = &search{repairing: make(chan struct{}), done: make(chan struct{})}
		k.current = s
		k.searching.Go(func() { k.search(s) })
	}
	l := s.link
	k.mu.Unlock()
	if l != nil {
		return l, nil
	}
	for repairing := s.repairing; ; repairing = nil {
		select {
		case <-repairing:
			slow()
		case <-s.done:
			return s.link, s.err
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (k *keeper) search(s *search) {
	var l *link
	err := agent.CatchPanic(func() (err error) {
		l, err = k.connect(func() { close(s.repairing) })
		return err
	})
	k.mu.Lock()
	defer k.mu.Unlock()
	s.link, s.err = l, err
	if err != nil {
		k.current = nil
	}
	close(s.done)
}

func (k *keeper) connect(repairing func()) (*link, error) {
	site, err := k.finder.site()
	if err != nil {
		return nil, err
	}
	l, err := k.finder.find(k.life, site)
	switch wait := time.Until(k.notBefore); {
	case err == nil, site == nil:
		return l, err
	case !k.finder.settings.Repair:
		return nil, k.finder.explain(site, err)
	case wait > 0:
		return nil, fmt.Errorf("%w (no new repair for %v)", k.failure, wait.Truncate(time.Second)+time.Second)
	}
	repairing()
	l, k.failure = k.finder.repair(k.life, func(done string) { k.log.Info("repairing Hermes: " + done) })
	if k.failure == nil {
		k.backOff = 0
	} else {
		k.backOff = min(max(2*k.backOff, firstBackOff), longestBackOff)
	}
	k.notBefore = time.Now().Add(k.backOff)
	return l, k.failure
}

// drop makes the next turn connect again, unless the connection has already been replaced.
func (k *keeper) drop(l *link) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.current != nil && k.current.link == l {
		k.current = nil
	}
}

// close waits for the running attempt. The connector's context must be done.
func (k *keeper) close() {
	k.searching.Wait()
	k.finder.client.CloseIdleConnections()
}
