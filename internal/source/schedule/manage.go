package schedule

import (
	"slices"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

const (
	// spentLife is how long a stored schedule is kept after its only time.
	spentLife = 30 * 24 * time.Hour
	// shownTimes is how many of its times to come a View has.
	shownTimes = 3
)

// ErrNoSchedule is the same for a name that no schedule has and for somebody else's.
var ErrNoSchedule = errs.Refuse(errs.ErrNotFound, "there is no schedule of that name; `errand schedule list` shows them")

// A View is a schedule as it stands.
type View struct {
	Name string
	Spec config.Schedule
	// Stored is false for one in the config.
	Stored  bool
	Owner   identity.Person
	ReplyTo *run.Destination
	// Paused is the reason, if it is.
	Paused string
	// Next has its next times, in Zone.
	Next []time.Time
	Zone *time.Location `json:"-"`
}

func (s *Scheduler) view(e *entry) View {
	v := View{Name: e.Name, Spec: *e.spec, Stored: e.Spec != nil, Owner: e.owner(), Paused: e.Paused, Zone: e.timing.Zone}
	v.ReplyTo, _ = s.replyTo(e)
	at := e.next()
	if now := s.now(); !at.IsZero() && at.Before(now) && e.timing.At.IsZero() { // no server has been running
		at = e.timing.Next(now, e.Anchor)
	}
	for ; !at.IsZero() && len(v.Next) < shownTimes; at = e.timing.Next(at, e.Anchor) {
		v.Next = append(v.Next, at)
	}
	return v
}

func (e *entry) owner() identity.Person {
	return run.Origin{Sender: e.Owner, ReplyTo: e.ReplyTo}.Person()
}

// spent reports whether an entry has no time to come, paused or not.
func (e *entry) spent() bool { return e.Paused == "" && e.next().IsZero() }

// List returns, by name, up to limit of the schedules whose names sort after the given one. The token's
// holder sees all of them, and a sender their own that are not spent.
func (s *Scheduler) List(as identity.Principal, after string, limit int) (views []View, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	err = s.load()
	var names []string
	for name, e := range s.entries {
		if name > after && as.CanManage(e.owner()) && (as.Owner || !e.spent()) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), limit)] {
		views = append(views, s.view(s.entries[name]))
	}
	return views, err
}

// with calls change on the schedule with a name, if that is the person's to change.
func (s *Scheduler) with(as identity.Principal, name string, change func(*entry) error) (View, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.load(); err != nil {
		return View{}, err
	}
	e := s.entries[name]
	if e == nil || !as.CanManage(e.owner()) {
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

// Get returns one schedule.
func (s *Scheduler) Get(as identity.Principal, name string) (View, error) {
	return s.with(as, name, func(*entry) error { return nil })
}

// Pause stops a schedule's ticks. A run that is under way goes on.
func (s *Scheduler) Pause(as identity.Principal, name string) (View, error) {
	return s.with(as, name, func(e *entry) error { return s.pause(e, "paused by "+as.String(), nil) })
}

// Resume lets a schedule go on from now. It owes nothing for its pause.
func (s *Scheduler) Resume(as identity.Principal, name string) (View, error) {
	return s.with(as, name, func(e *entry) error {
		if e.Paused == "" {
			return nil
		}
		resumed := *e
		resumed.Paused = ""
		resumed.restart(s.now())
		if err := s.parts.Schedules.Save([]domain.Schedule{resumed.Schedule}); err != nil {
			return err
		}
		e.Schedule = resumed.Schedule
		if s.recordLapse(e) != nil {
			s.unload() // the next load records it
		}
		return nil
	})
}

// RunNow starts a schedule's run, paused or not, and returns its id. The key is as in runner.Request.
func (s *Scheduler) RunNow(as identity.Principal, name, key string) (id string, err error) {
	_, err = s.with(as, name, func(e *entry) (err error) {
		id, err = s.start(e, domain.Tick{Schedule: name, At: s.now(), Manual: true}, key)
		return err
	})
	return id, err
}

// Remove removes a stored schedule, with its history.
func (s *Scheduler) Remove(as identity.Principal, name string) (View, error) {
	return s.with(as, name, s.remove)
}

func (s *Scheduler) remove(e *entry) error {
	if e.Spec == nil {
		return errs.Refuse(errs.ErrConflict, "schedule %s is in errand.yaml; remove it there, or pause it", e.Name)
	}
	if err := s.parts.Schedules.Remove(e.Name); err != nil {
		return err
	}
	delete(s.entries, e.Name)
	s.requeue(e, time.Time{})
	s.parts.Runner.Release(e.conversation())
	if s.config.Schedules[e.Name] != nil { // it stood in the way of that one
		s.unload()
	}
	return nil
}

// Prune removes the stored schedules whose only time is long past, and counts them.
func (s *Scheduler) Prune() (removed int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.load(); err != nil {
		return 0, err
	}
	for _, e := range s.entries {
		if e.Spec != nil && e.spent() && s.now().Sub(e.timing.At) > spentLife {
			if err := s.remove(e); err != nil {
				return removed, err
			}
			removed++
		}
	}
	return removed, nil
}
