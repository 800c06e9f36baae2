package cluster

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"errand/internal/storage/store"
)

// beat is the longest time between two renewals, and between two looks at the other nodes.
const beat = 500 * time.Millisecond

// A lease abandons its node somewhat before the others may evict it, so that it has stopped its agents
// by the time that they take over.
type lease struct {
	store *store.Cluster
	// term is how long the node goes on after it has set out to renew.
	term   time.Duration
	until  atomic.Pointer[time.Time]
	expiry *time.Timer
	// mu keeps an older report from overtaking a newer one.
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

func (l *lease) keep(ctx context.Context, report func() Status) {
	for beats := time.Tick(beat); ; {
		_ = l.renew(report) // if that goes on failing, the lease runs out
		select {
		case <-beats:
		case <-ctx.Done():
			return
		}
	}
}

// valid is right even in the moment after a freeze, before the timer has fired.
func (l *lease) valid() bool {
	valid := time.Now().Before(*l.until.Load())
	if !valid {
		l.store.Abandon()
	}
	return valid
}
