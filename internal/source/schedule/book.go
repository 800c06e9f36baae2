package schedule

import (
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// A Service is where people manage schedules: a Scheduler, whose methods have the contracts, or a Remote.
type Service interface {
	Add(as identity.Principal, name string, spec config.Schedule, origin run.Origin) (View, error)
	List(as identity.Principal, after string, limit int) ([]View, error)
	Get(as identity.Principal, name string) (View, error)
	Pause(as identity.Principal, name string) (View, error)
	Resume(as identity.Principal, name string) (View, error)
	Remove(as identity.Principal, name string) (View, error)
	RunNow(as identity.Principal, name, key string) (id string, err error)
}

// An Request is a call to a Book, in a form that can be sent to another node.
type Request struct {
	Verb      string
	As        identity.Principal
	Name, Key string
	Limit     int
	Spec      config.Schedule
	Origin    run.Origin
}

// An Response answers an Order. Zones has the name of each view's.
type Response struct {
	Views []View
	Zones []string
	Run   string
}

// Handle carries out an order from a Remote.
func (s *Scheduler) Handle(o Request) (outcome Response, err error) {
	outcome.Views = make([]View, 1)
	switch one := &outcome.Views[0]; o.Verb {
	case "add":
		*one, err = s.Add(o.As, o.Name, o.Spec, o.Origin)
	case "list":
		outcome.Views, err = s.List(o.As, o.Name, o.Limit)
	case "get":
		*one, err = s.Get(o.As, o.Name)
	case "pause":
		*one, err = s.Pause(o.As, o.Name)
	case "resume":
		*one, err = s.Resume(o.As, o.Name)
	case "remove":
		*one, err = s.Remove(o.As, o.Name)
	case "run":
		outcome.Run, err = s.RunNow(o.As, o.Name, o.Key)
	default:
		err = errs.Refuse(errs.ErrInvalid, "the node that keeps the schedules cannot %s one; upgrade it", o.Verb)
	}
	for _, view := range outcome.Views {
		outcome.Zones = append(outcome.Zones, view.Zone.String())
	}
	return outcome, err
}

// A Remote is a Book that has another node's Scheduler Obey.
type Remote func(Request) (Response, error)

func (send Remote) views(o Request) ([]View, error) {
	outcome, err := send(o)
	for i := range outcome.Views {
		view := &outcome.Views[i]
		if view.Zone, _ = cron.LoadZone(outcome.Zones[i]); view.Zone == nil {
			view.Zone = time.Local
		}
		for n, at := range view.Next {
			view.Next[n] = at.In(view.Zone)
		}
	}
	return outcome.Views, err
}

func (send Remote) view(o Request) (View, error) {
	views, err := send.views(o)
	if err != nil {
		return View{}, err
	}
	return views[0], nil
}

// Add implements Book.
func (send Remote) Add(as identity.Principal, name string, spec config.Schedule, origin run.Origin) (View, error) {
	return send.view(Request{Verb: "add", As: as, Name: name, Spec: spec, Origin: origin})
}

// List implements Book.
func (send Remote) List(as identity.Principal, after string, limit int) ([]View, error) {
	return send.views(Request{Verb: "list", As: as, Name: after, Limit: limit})
}

// Get implements Book.
func (send Remote) Get(as identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "get", As: as, Name: name})
}

// Pause implements Book.
func (send Remote) Pause(as identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "pause", As: as, Name: name})
}

// Resume implements Book.
func (send Remote) Resume(as identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "resume", As: as, Name: name})
}

// Remove implements Book.
func (send Remote) Remove(as identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "remove", As: as, Name: name})
}

// RunNow implements Book.
func (send Remote) RunNow(as identity.Principal, name, key string) (string, error) {
	outcome, err := send(Request{Verb: "run", As: as, Name: name, Key: key})
	return outcome.Run, err
}
