package runner

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"errand/internal/agent"
)

// A new conversation would wait for a checkout, a process and a session. So for an agent that is in use, the next ones
// are made ahead. They belong to nobody and get no prompt, until one conversation takes them for good.
// This file decides which spares there are.

const (
	// spareIdleTime is how long a spare stays after the last turn of its agent and project.
	spareIdleTime = 15 * time.Minute
	// refillDelay lets a turn's own start have the processor.
	refillDelay = 5 * time.Second
)

type spares struct {
	deps       *Deps
	findAgent  func(name string) (*Agent, error)
	background sync.WaitGroup

	mu       sync.Mutex
	limit    int
	byTarget map[spareTarget]*spare
}

// KeepSpares sets how many spares there may be. It drops the present ones, because their config may be outdated.
func (r *Runner) KeepSpares(limit int) {
	all := r.spares
	all.mu.Lock()
	defer all.mu.Unlock()
	all.limit = limit
	for target := range all.byTarget {
		all.drop(target)
	}
}

// ReadySpares returns how many spares an agent has that a new conversation could take now.
func (r *Runner) ReadySpares(name string) (count int) {
	r.spares.mu.Lock()
	defer r.spares.mu.Unlock()
	for target, s := range r.spares.byTarget {
		if target.agent == name && isClosed(s.done) && s.err == nil && !s.isLost() {
			count++
		}
	}
	return count
}

// useSpares gives a conversation's first turn a spare, if one fits. The next spare is made during the turn, or when done is called.
func (a *attempt) useSpares(ctx context.Context, turn *agent.Turn, adapter *Agent) (done func()) {
	all, target := a.job.runner.spares, spareTarget{a.task.Turn.Agent, a.task.Checkout.Project}
	if !a.task.Turn.Shared || !canPrepare(target, adapter) {
		return func() {}
	}
	var taken *spare
	if turn.Session == "" && turn.Attach == "" && a.run.Origin.LateOutput == "" && (a.checkout == nil || a.checkout.IsNew) {
		taken = all.take(target, adapter, turn.Dir)
	}
	if taken != nil && !turn.AllowCommand && !turn.MustRestore && taken.awaitSession(ctx) && !taken.hasOutdatedSettings() {
		turn.Spare = taken.key
		if a.checkout != nil { // Some agents read the branch's name when a session opens.
			turn.Prompt = formatNotices("Your branch has been renamed to "+a.checkout.Branch+".") + turn.Prompt
		}
	}
	timer := time.AfterFunc(refillDelay, func() { all.refill(target) })
	return func() {
		if timer.Stop(); taken != nil {
			all.release(taken)
		}
		all.refill(target)
	}
}

// refill makes sure that a target which is in use has a spare, within the limit.
func (all *spares) refill(target spareTarget) {
	all.mu.Lock()
	expires := time.Now().Add(spareIdleTime)
	if s := all.byTarget[target]; s != nil {
		s.expires = expires
		s.idle.Reset(spareIdleTime)
	} else if len(all.byTarget) < all.limit {
		// The config may have changed during the turn, so its adapter is not used.
		if adapter, err := all.findAgent(target.agent); err == nil && !adapter.Remote && canPrepare(target, adapter) {
			all.start(target, adapter, expires)
		}
	}
	all.mu.Unlock()
	all.renew(target.project)
}

// renew replaces the lost spares of a project, or of none.
func (all *spares) renew(project string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, s := range slices.Collect(maps.Values(all.byTarget)) {
		if s.target.project == project && s.isLost() {
			all.release(all.remove(s.target))
			all.start(s.target, s.adapter, s.expires)
		}
	}
}

// start prepares a spare in the background. The caller holds the lock.
func (all *spares) start(target spareTarget, adapter *Agent, expires time.Time) {
	ctx, cancel := context.WithCancel(context.Background())
	s := &spare{
		deps: all.deps, target: target, adapter: adapter, key: "spare/" + rand.Text(), expires: expires,
		cancel: cancel, placed: make(chan struct{}), done: make(chan struct{}), closeTools: func() {},
	}
	s.idle = time.AfterFunc(time.Until(expires), func() {
		all.mu.Lock()
		defer all.mu.Unlock()
		if all.byTarget[target] == s {
			all.drop(target)
		}
	})
	all.byTarget[target] = s
	all.background.Go(func() {
		defer close(s.done)
		// A spare that has failed keeps its place, so that it is not tried again after each turn. A turn reports the same error.
		s.err = agent.CatchPanic(func() error { return s.prepare(ctx) })
	})
}

// take returns the target's spare if that is in dir, or else nil. The caller must release it.
func (all *spares) take(target spareTarget, adapter *Agent, dir string) *spare {
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byTarget[target]; s == nil || s.adapter != adapter || !isClosed(s.placed) || s.dir != dir {
		return nil
	}
	return all.remove(target)
}

// drop ends a spare, and its checkout unless another agent's spare is there too. The caller holds the lock.
func (all *spares) drop(target spareTarget) {
	all.release(all.remove(target))
	for other := range all.byTarget {
		if other.project == target.project {
			return
		}
	}
	if target.project != "" {
		all.deps.Checkouts.DropSpare(target.project)
	}
}

// remove needs the lock.
func (all *spares) remove(target spareTarget) *spare {
	s := all.byTarget[target]
	delete(all.byTarget, target)
	s.idle.Stop()
	return s
}

// release ends a spare's session in the background, unless a turn has taken that over.
func (all *spares) release(s *spare) {
	s.cancel()
	all.background.Go(func() {
		<-s.done
		s.adapter.Release(s.key)
		s.closeTools()
	})
}
