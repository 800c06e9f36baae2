// Package schedule turns the clock's ticks into runs, and keeps a record of each.
//
// A tick is stored in the same transaction as its run, and a schedule owes only the times after its
// latest stored tick. So no crash, sleep or change of the clock can lose one or fire one twice.
package schedule

import (
	"container/heap"
	"context"
	"fmt"
	"log/slog"
	"sync"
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
	// clockCheck bounds a wait, since timers know nothing of the machine's sleep or of a clock that is set.
	clockCheck = 15 * time.Second
	// storeRetry is the wait after the ledger has refused a tick.
	storeRetry = time.Second
	// atOnce is how many schedules fire side by side, and so share commits.
	atOnce = 256
)

// Deps are what a Scheduler works with.
type Deps struct {
	Runs      store.Runs
	Schedules store.Schedules
	Runner    *runner.Runner
	Flows     *flowrepo.Repo
	Access    *access.Directory
	Outbox    runner.Outbox
	Log       *slog.Logger
	// Now reads the wall clock.
	Now func() time.Time
}

// A Scheduler holds the schedules of the config and of the ledger. It is safe for concurrent use.
type Scheduler struct {
	parts Deps
	wake  chan struct{}
	// failed has the names of those whose runs have failed since they were last looked at.
	failed sync.Map

	mu     sync.Mutex
	config *config.Config
	around run.Env
	// entries is nil from each unload until it is next needed.
	entries map[string]*entry
	queue   queue
}

// New returns a Scheduler that must be configured, and that fires nothing by the clock until Run.
func New(parts Deps) *Scheduler { return &Scheduler{parts: parts, wake: make(chan struct{}, 1)} }

// Configure puts a config's schedules in force.
func (s *Scheduler) Configure(c *config.Config, around run.Env) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.config, s.around = c, around
	s.unload()
}

func (s *Scheduler) unload() {
	s.entries, s.queue = nil, nil
	s.signal()
}

// OnRunEnd takes note of the end of any run. It does not wait.
func (s *Scheduler) OnRunEnd(r run.Run) {
	if r.Origin.Schedule != nil && r.Status == run.Failed {
		s.failed.Store(r.Origin.Schedule.Name, true)
		s.signal()
	}
}

func (s *Scheduler) signal() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

func (s *Scheduler) now() time.Time { return s.parts.Now().Round(0) }

// Run fires what falls due until ctx is done. It comes after the runner's recovery.
func (s *Scheduler) Run(ctx context.Context) {
	for starting := true; ctx.Err() == nil; starting = false {
		var timeout <-chan time.Time
		if next := s.fireDue(starting); !next.IsZero() {
			timeout = time.After(min(next.Sub(s.now()), clockCheck))
		}
		select {
		case <-timeout:
		case <-s.wake:
		case <-ctx.Done():
		}
	}
}

// fireDue does all that is due, and returns when there is more to do.
func (s *Scheduler) fireDue(starting bool) (next time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.now()
	if err := s.load(); err != nil {
		s.parts.Log.Error("schedules are held up", "error", err)
		return now.Add(clockCheck)
	}
	for name := range s.failed.Range {
		s.failed.Delete(name)
		if e := s.entries[name.(string)]; e != nil {
			e.doubtful = true
			s.requeue(e, now)
		}
	}

	var due []*entry
	var firing errgroup.Group
	firing.SetLimit(atOnce)
	for len(s.queue) > 0 && !s.queue[0].wakeAt.After(now) {
		e := heap.Pop(&s.queue).(*entry)
		due = append(due, e)
		firing.Go(func() error {
			err := s.fire(e, now, starting)
			if err != nil && !e.stalled {
				s.parts.Log.Error("a schedule is held up until its tick can be stored", "schedule", e.Name, "error", err)
			}
			e.stalled = err != nil
			return nil
		})
	}
	_ = firing.Wait()
	for _, e := range due {
		if e.stalled {
			s.requeue(e, now.Add(storeRetry))
		} else {
			s.requeue(e, e.next())
		}
	}
	if len(s.queue) > 0 {
		return s.queue[0].wakeAt
	}
	return time.Time{}
}

// load reads the stored schedules if need be, and stores what the config has changed.
func (s *Scheduler) load() error {
	if s.entries != nil {
		return nil
	}
	rows, err := s.parts.Schedules.List()
	if err != nil {
		return fmt.Errorf("read the schedules: %w", err)
	}
	stored := make(map[string]domain.Schedule, len(rows))
	entries, zone, now := map[string]*entry{}, s.config.Location(), s.now()
	var changed []domain.Schedule
	for _, row := range rows {
		switch stored[row.Name] = row; {
		case row.Spec != nil:
			entries[row.Name] = newEntry(row, row.Spec, zone)
		case s.config.Schedules[row.Name] == nil && row.Timing != "":
			row.Timing = ""
			changed = append(changed, row)
		}
	}
	for name, spec := range s.config.Schedules {
		if entries[name] != nil {
			s.parts.Log.Warn("a schedule in errand.yaml does not run, since a stored one has its name; rename or remove either", "schedule", name)
			continue
		}
		row := stored[name]
		row.Name = name
		entries[name] = newEntry(row, spec, zone)
	}
	for _, e := range entries {
		if e.retime(now) {
			changed = append(changed, e.Schedule)
		}
	}
	if len(changed) > 0 {
		err = s.parts.Schedules.Save(changed)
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
