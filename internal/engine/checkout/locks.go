package checkout

import (
	"context"
	"sync"
)

// locks holds a lock for each name that is in use, and counts the steps that use it.
type locks struct {
	mu     sync.Mutex
	byName map[string]*namedLock
}

type namedLock struct {
	held chan struct{}
	// waiters includes the holder.
	waiters, users int
}

// update changes the counts of a name, and forgets the name when nobody needs it.
func (l *locks) update(name string, waiters, users int) namedLock {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byName == nil {
		l.byName = map[string]*namedLock{}
	}
	lock := l.byName[name]
	if lock == nil {
		lock = &namedLock{held: make(chan struct{}, 1)}
		l.byName[name] = lock
	}
	lock.waiters, lock.users = lock.waiters+waiters, lock.users+users
	if lock.waiters == 0 && lock.users == 0 {
		delete(l.byName, name)
	}
	return *lock
}

func (l *locks) lock(ctx context.Context, name string) (unlock func(), err error) {
	held := l.update(name, 1, 0).held
	select {
	case held <- struct{}{}:
		return func() { <-held; l.update(name, -1, 0) }, nil
	case <-ctx.Done():
		l.update(name, -1, 0)
		return nil, context.Cause(ctx)
	}
}

// users returns the number of steps that use a checkout.
func (l *locks) users(id string) int { return l.update(id, 0, 0).users }

func (l *locks) addUsers(id string, n int) { l.update(id, 0, n) }
