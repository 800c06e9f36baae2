package schedule

import (
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	// finishedRetention is how long a stored one-off schedule is kept after its time.
	finishedRetention = 30 * 24 * time.Hour
	// upcomingTimes is the maximum length of View.Next.
	upcomingTimes = 3
)

// ErrNoSchedule means that the schedule does not exist, or belongs to someone else.
var ErrNoSchedule = errs.Refuse(errs.ErrNotFound, "there is no schedule of that name; `errand schedule list` shows them")

// A View is a copy of a schedule's current state.
type View struct {
	Name string
	Spec config.Schedule
	// Revision changes with each edit of a stored schedule.
	Revision string
	// Stored is false for a schedule that is defined in the config.
	Stored  bool
	Owner   identity.Person
	ReplyTo *run.Destination
	// Paused is the reason for the pause, or "" if the schedule is not paused.
	Paused string
	// Next has the next few scheduled times, in Zone.
	Next []time.Time
	Zone *time.Location
}

func (s *Scheduler) view(e *entry) View {
	v := View{Name: e.Name, Spec: *e.spec, Revision: e.revision(), Stored: e.Spec != nil, Owner: e.owner(), Paused: e.Paused, Zone: e.timing.Zone}
	v.ReplyTo, _ = s.replyTo(e)
	at := e.next()
	if now := s.now(); !at.IsZero() && at.Before(now) && e.timing.At.IsZero() { // No server has been running to fire the past ticks.
		at = e.timing.Next(now, e.Anchor)
	}
	for ; !at.IsZero() && len(v.Next) < upcomingTimes; at = e.timing.Next(at, e.Anchor) {
		v.Next = append(v.Next, at)
	}
	return v
}

// List returns up to limit schedules whose names sort after the given name, in order. It lists those
// that the principal may manage. In chat, it leaves out the finished ones.
func (s *Scheduler) List(by identity.Principal, after string, limit int) (views []View, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.loadCurrent()
	var names []string
	for name, e := range s.entries {
		if name > after && by.CanManage(e.work()) && (by.Sender == "" || !e.finished()) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), limit)] {
		views = append(views, s.view(s.entries[name]))
	}
	return views, err
}

// withManagedEntry calls change on the named schedule with the lock held, if the principal may manage the schedule.
func (s *Scheduler) withManagedEntry(by identity.Principal, name string, change func(*entry) error) (View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.loadCurrent(); err != nil {
		return View{}, err
	}
	e := s.entries[name]
	if e == nil || !by.CanManage(e.work()) {
		return View{}, ErrNoSchedule
	}
	if err := change(e); err != nil {
		return View{}, err
	}
	if s.entries[name] == e {
		s.requeue(e, e.next())
		s.signal()
	}
	return s.view(e), nil
}

// changeEntry is like withManagedEntry, and adds the action to the audit log.
func (s *Scheduler) changeEntry(by identity.Principal, action, name string, change func(*entry) error) (View, error) {
	view, err := s.withManagedEntry(by, name, change)
	if err == nil {
		s.audit(by, action, name, "")
	}
	return view, err
}

// audit only logs a failure, because the change has been stored.
func (s *Scheduler) audit(by identity.Principal, action, name, detail string) {
	if err := s.deps.Audit.Add(by.String(), action, name, detail); err != nil {
		s.deps.Log.Error("a change is missing from the audit log", "action", action, "schedule", name, "by", by.String(), "error", err)
	}
}

// Get returns one schedule.
func (s *Scheduler) Get(by identity.Principal, name string) (View, error) {
	return s.withManagedEntry(by, name, func(*entry) error { return nil })
}

// pausedBy begins the reason for a pause that a person asked for.
const pausedBy = "paused by "

// PausedItself reports whether the schedule is paused although nobody asked for that.
func (v View) PausedItself() bool { return v.Paused != "" && !strings.HasPrefix(v.Paused, pausedBy) }

// Pause stops a schedule's ticks. It does not cancel a run that has already started.
func (s *Scheduler) Pause(by identity.Principal, name string) (View, error) {
	return s.changeEntry(by, "schedule.pause", name, func(e *entry) error { return s.pause(e, pausedBy+by.String(), nil) })
}

// Resume restarts a paused schedule from now. Ticks that fell within the pause are not run.
func (s *Scheduler) Resume(by identity.Principal, name string) (View, error) {
	return s.changeEntry(by, "schedule.resume", name, func(e *entry) error {
		if e.Paused == "" {
			return nil
		}
		resumed := *e
		resumed.Paused = ""
		resumed.restart(s.now())
		if err := s.deps.Schedules.Save([]domain.Schedule{resumed.Schedule}); err != nil {
			return err
		}
		e.Schedule = resumed.Schedule
		if s.recordLapse(e) != nil {
			s.unload() // The next load records the missed tick.
		}
		return nil
	})
}

// RunNow starts a schedule's run, even during a pause, and returns its id. key is an optional idempotency key.
func (s *Scheduler) RunNow(by identity.Principal, name, key string) (id string, err error) {
	_, err = s.withManagedEntry(by, name, func(e *entry) (err error) {
		if !by.CanStartAs(e.work()) {
			return errs.Refuse(errs.ErrForbidden, "schedule %s uses another person's rights and budget, so only they or an owner can run it by hand", name)
		}
		id, err = s.start(e, domain.Tick{Schedule: name, At: s.now(), Manual: true}, key)
		return err
	})
	return id, err
}

// Remove removes a stored schedule, with its history.
func (s *Scheduler) Remove(by identity.Principal, name string) (View, error) {
	return s.changeEntry(by, "schedule.remove", name, s.remove)
}

func (s *Scheduler) remove(e *entry) error {
	if e.Spec == nil {
		return errs.Refuse(errs.ErrConflict, "schedule %s is in errand.yaml; remove it there, or pause it", e.Name)
	}
	if err := s.deps.Schedules.Remove(e.Name); err != nil {
		return err
	}
	delete(s.entries, e.Name)
	s.requeue(e, time.Time{})
	s.deps.Runner.Release(e.conversation())
	if s.config.Schedules[e.Name] != nil { // The config has a schedule with this name, which can now run.
		s.unload()
	}
	return nil
}

// Prune removes stored one-off schedules that finished long ago, and returns their number.
func (s *Scheduler) Prune() (removed int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.loadCurrent(); err != nil {
		return 0, err
	}
	for _, e := range s.entries {
		if e.Spec != nil && e.finished() && s.now().Sub(e.timing.At) > finishedRetention {
			if err := s.remove(e); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, nil
}
