package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/storage/store"
)

// heartbeatInterval is how often a node renews its lease and checks the other nodes.
const heartbeatInterval = 500 * time.Millisecond

// A lease stops its own node shortly before the other nodes may evict it, so that the node's agents have
// stopped when another node takes over.
type lease struct {
	store *store.Cluster
	// term is how long the node may keep working, counted from the start of the last successful renewal.
	term   time.Duration
	until  atomic.Pointer[time.Time]
	expiry *time.Timer
	// mu keeps an older status from overwriting a newer status.
	mu sync.Mutex
}

func newLease(s *store.Cluster, length time.Duration) *lease {
	l := &lease{store: s, term: length * 8 / 10}
	l.until.Store(new(time.Now().Add(l.term)))
	l.expiry = time.AfterFunc(l.term, s.Abandon)
	return l
}

func (l *lease) renew(report func() Status) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	until := time.Now().Add(l.term)
	err := l.store.RenewLease(report())
	if err == nil {
		l.until.Store(&until)
		l.expiry.Reset(time.Until(until))
	}
	return err
}

func (l *lease) renewLoop(ctx context.Context, report func() Status) {
	for ticks := time.Tick(heartbeatInterval); ; {
		_ = l.renew(report) // if this keeps failing, the lease expires
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

// valid reports whether the lease still holds, even right after a freeze when the timer has not fired yet.
func (l *lease) valid() bool {
	valid := time.Now().Before(*l.until.Load())
	if !valid {
		l.store.Abandon()
	}
	return valid
}
