package schedule

import (
	"time"

	"errand/internal/config"
	"errand/internal/config/cron"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// A Request is a Service call in a form that can be sent to another node. The field names of Request,
// Response and View are the JSON format between nodes, which may run different versions.
type Request struct {
	Verb      string
	As        identity.Principal
	Name, Key string
	Limit     int
	Spec      config.Schedule
	Origin    run.Origin
}

// A Response is the result of a Request. Zones has the name of each view's time zone.
type Response struct {
	Views []View
	Zones []string
	Run   string
}

// Handle executes a request from a Remote.
func (s *Scheduler) Handle(request Request) (response Response, err error) {
	response.Views = make([]View, 1)
	single := &response.Views[0]
	switch request.Verb {
	case "add":
		*single, err = s.Add(request.As, request.Name, request.Spec, request.Origin)
	case "list":
		response.Views, err = s.List(request.As, request.Name, request.Limit)
	case "get":
		*single, err = s.Get(request.As, request.Name)
	case "pause":
		*single, err = s.Pause(request.As, request.Name)
	case "resume":
		*single, err = s.Resume(request.As, request.Name)
	case "remove":
		*single, err = s.Remove(request.As, request.Name)
	case "run":
		response.Run, err = s.RunNow(request.As, request.Name, request.Key)
	default:
		err = errs.Refuse(errs.ErrInvalid, "the node that keeps the schedules cannot %s one; upgrade it", request.Verb)
	}
	for _, view := range response.Views {
		response.Zones = append(response.Zones, view.Zone.String())
	}
	return response, err
}

// A Remote is a Service that sends each call to Scheduler.Handle on another node.
type Remote func(Request) (Response, error)

func (send Remote) views(request Request) ([]View, error) {
	response, err := send(request)
	for i := range response.Views {
		view := &response.Views[i]
		if view.Zone, _ = cron.LoadZone(response.Zones[i]); view.Zone == nil {
			view.Zone = time.Local
		}
		for n, at := range view.Next {
			view.Next[n] = at.In(view.Zone)
		}
	}
	return response.Views, err
}

func (send Remote) view(request Request) (View, error) {
	views, err := send.views(request)
	if err != nil {
		return View{}, err
	}
	return views[0], nil
}

// Add implements Service.
func (send Remote) Add(by identity.Principal, name string, spec config.Schedule, origin run.Origin) (View, error) {
	return send.view(Request{Verb: "add", As: by, Name: name, Spec: spec, Origin: origin})
}

// List implements Service.
func (send Remote) List(by identity.Principal, after string, limit int) ([]View, error) {
	return send.views(Request{Verb: "list", As: by, Name: after, Limit: limit})
}

// Get implements Service.
func (send Remote) Get(by identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "get", As: by, Name: name})
}

// Pause implements Service.
func (send Remote) Pause(by identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "pause", As: by, Name: name})
}

// Resume implements Service.
func (send Remote) Resume(by identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "resume", As: by, Name: name})
}

// Remove implements Service.
func (send Remote) Remove(by identity.Principal, name string) (View, error) {
	return send.view(Request{Verb: "remove", As: by, Name: name})
}

// RunNow implements Service.
func (send Remote) RunNow(by identity.Principal, name, key string) (string, error) {
	response, err := send(Request{Verb: "run", As: by, Name: name, Key: key})
	return response.Run, err
}
