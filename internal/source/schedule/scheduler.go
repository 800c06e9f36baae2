// Package schedule starts runs at scheduled times. Each such time is a tick, and has a stored record.
//
// A tick is stored in the same transaction as its run, and only the times after the latest stored tick are
// due. So a crash, a suspend or a change of the clock cannot lose a tick or fire it twice. The exception is
// a clock that is set back by more than a day: see rewind.
package schedule

import (
	"container/heap"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
)

const (
	// maxSleep limits each wait, because timers do not notice a suspend or a change of the wall clock.
	maxSleep = 15 * time.Second
	// storeRetryDelay is the wait after a tick could not be stored.
	storeRetryDelay = time.Second
	// maxConcurrent is how many schedules fire at the same time, and so share database commits.
	maxConcurrent = 256
)

// Deps are the dependencies of a Scheduler.
type Deps struct {
	Runs      store.Runs
	Schedules store.Schedules
	Audit     store.Audit
	Runner    *runner.Runner
	Flows     *flowrepo.Repo
	Access    *access.Directory
	Outbox    runner.Outbox
	Log       *slog.Logger
	// Shared means that other nodes change the schedules and fire them, so each call reads them afresh.
	Shared bool
	// Now reads the wall clock.
	Now func() time.Time
}

// A Scheduler fires the schedules from the config and from the store. It is safe for concurrent use.
type Scheduler struct {
	deps    Deps
	created time.Time
	wake    chan struct{}
	// failed is the set of names of the schedules that have had a failed run since the last fireDue.
	failed sync.Map
	// stale means that another node has changed a schedule. firing means that Run is running.
	stale, firing atomic.Bool

	mu     sync.Mutex
	config *config.Config
	env    run.Env
	// entries is nil after unload, until the next load.
	entries map[string]*entry
	queue   queue
	// lastWake is the wall clock's time at the latest fireDue.
	lastWake time.Time
}

// New returns a Scheduler that must be configured before use. No schedule fires until Run is called.
func New(deps Deps) *Scheduler {
	return &Scheduler{deps: deps, created: deps.Now().Round(0), wake: make(chan struct{}, 1)}
}

// Configure applies the schedules of a config.
func (s *Scheduler) Configure(c *config.Config, env run.Env) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config, s.env = c, env
	s.unload()
}

func (s *Scheduler) unload() {
	s.entries, s.queue = nil, nil
	s.signal()
}

// OnRunEnd must be called when any run ends, so that failing schedules are paused. It does not block.
func (s *Scheduler) OnRunEnd(r run.Run) {
	if r.Origin.Schedule != nil && r.Status == run.Failed {
		s.OnFailure(r.Origin.Schedule.Name)
	}
}

// OnFailure is OnRunEnd for a schedule's run that has failed on another node.
func (s *Scheduler) OnFailure(name string) {
	s.failed.Store(name, true)
	s.signal()
}

// Reload makes Run read the schedules again. It does not block.
func (s *Scheduler) Reload() {
	s.stale.Store(true)
	s.signal()
}

// loadCurrent is load for a call from outside.
func (s *Scheduler) loadCurrent() error {
	if s.deps.Shared {
		s.unload()
	}
	return s.load()
}

func (s *Scheduler) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Scheduler) now() time.Time { return s.deps.Now().Round(0) }

// Run fires schedules until ctx is done. Call it after the runner has recovered its unfinished runs.
func (s *Scheduler) Run(ctx context.Context) {
	s.firing.Store(true)
	defer s.firing.Store(false)
	s.stale.Store(s.deps.Shared)
	downUntil := s.now()
	if s.deps.Shared { // A node that takes over has been running, so a tick during the takeover is only late.
		downUntil = s.created
	}
	for ; ctx.Err() == nil; downUntil = (time.Time{}) {
		var timeout <-chan time.Time
		if next := s.fireDue(downUntil); !next.IsZero() {
			timeout = time.After(min(next.Sub(s.now()), maxSleep))
		}
		select {
		case <-timeout:
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// fireDue fires all entries that are due. It returns when the next entry is due, or the zero time.
func (s *Scheduler) fireDue(downUntil time.Time) (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	if s.stale.Swap(false) || now.Before(s.lastWake) { // If the clock was set back, load may have to rewind entries.
		s.unload()
	}
	s.lastWake = now
	if err := s.load(); err != nil {
		s.deps.Log.Error("schedules are held up", "error", err)
		return now.Add(maxSleep)
	}
	for name := range s.failed.Range {
		s.failed.Delete(name)
		if e := s.entries[name.(string)]; e != nil {
			e.checkFailures = true
			s.requeue(e, now)
		}
	}

	var due []*entry
	var firing errgroup.Group
	firing.SetLimit(maxConcurrent)
	for len(s.queue) > 0 && !s.queue[0].wakeAt.After(now) {
		e := heap.Pop(&s.queue).(*entry)
		due = append(due, e)
		firing.Go(func() error {
			err := s.fire(e, now, downUntil)
			if err != nil && !e.stalled {
				s.deps.Log.Error("a schedule is held up until its tick can be stored", "schedule", e.Name, "error", err)
			}
			e.stalled = err != nil
			return nil
		})
	}
	_ = firing.Wait()
	for _, e := range due {
		if e.stalled {
			s.requeue(e, now.Add(storeRetryDelay))
		} else {
			s.requeue(e, e.next())
		}
	}
	if len(s.queue) > 0 {
		return s.queue[0].wakeAt
	}
	return time.Time{}
}

// load reads the stored schedules unless they are already loaded, and stores the config's changes to them.
func (s *Scheduler) load() error {
	if s.entries != nil {
		return nil
	}
	rows, err := s.deps.Schedules.List()
	if err != nil {
		return fmt.Errorf("read the schedules: %w", err)
	}
	stored := make(map[string]domain.Schedule, len(rows))
	entries, zone, now := map[string]*entry{}, s.config.Location(), s.now()
	var changed []domain.Schedule
	for _, row := range rows {
		stored[row.Name] = row
		switch {
		case row.Spec != nil:
			entries[row.Name] = newEntry(row, row.Spec, zone)
		case s.config.Schedules[row.Name] == nil && row.Timing != "":
			row.Timing = ""
			changed = append(changed, row)
		}
	}
	for name, spec := range s.config.Schedules {
		if entries[name] != nil {
			s.deps.Log.Warn("a schedule in errand.yaml does not run, since a stored one has its name; rename or remove either", "schedule", name)
			continue
		}
		row := stored[name]
		row.Name = name
		entries[name] = newEntry(row, spec, zone)
	}
	if s.deps.Shared && !s.firing.Load() { // Only the config of the node that fires is stored.
		for _, e := range entries {
			e.updateTiming(now)
		}
		s.entries = entries
		return nil
	}
	for _, e := range entries {
		if err := s.rewind(e, now); err != nil {
			return fmt.Errorf("restart schedule %s after a change of the clock: %w", e.Name, err)
		}
		if e.updateTiming(now) {
			changed = append(changed, e.Schedule)
		}
	}
	if len(changed) > 0 {
		err = s.deps.Schedules.Save(changed)
	}
	for _, e := range entries {
		if err == nil {
			err = s.recordLapse(e)
		}
	}
	if err != nil {
		return fmt.Errorf("store the config's schedules: %w", err)
	}
	s.entries = entries
	for _, e := range entries {
		s.requeue(e, e.next())
	}
	return nil
}
