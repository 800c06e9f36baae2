package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/access"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
)

// maxRunDepth limits the length of a chain of runs that start each other through tools.
const maxRunDepth = 2

var errMayNotSchedule = errs.Refuse(errs.ErrForbidden, "a scheduled run cannot add schedules or resume them, unless its schedule has may_schedule")

// A scope limits what tools can reach. During a turn, tools have the rights of the run's person, and only
// within the run's conversation and chat. The error messages are written for the agent to read.
type scope struct {
	*Deps
	rights access.Rights
	// turn is nil if the owner calls the tools directly.
	turn *runner.Turn
	// origin is the origin of the turn's run.
	origin run.Origin
}

// scope looks up the caller's current rights.
func (c *caller) scope() (*scope, error) {
	if c.turn == nil {
		if err := c.principal.Check(identity.UseAPI); err != nil {
			return nil, err
		}
		rights, err := c.deps.Access.Rights(c.principal, nil)
		return &scope{Deps: &c.deps, rights: rights}, err
	}
	origin := c.turn.Run.Origin
	rights, err := c.deps.Access.RightsOf(origin)
	if err == nil && !rights.Can(identity.StartRuns) {
		err = errors.New("the person who asked is no longer allowed on this channel")
	}
	return &scope{&c.deps, rights, c.turn.Turn, origin}, err
}

// scoped passes the caller's scope to a tool. The scope is looked up after any wait for permission.
func scoped[In any](c *caller, tool func(context.Context, *scope, In) (string, error)) func(context.Context, In) (string, error) {
	return func(ctx context.Context, in In) (string, error) {
		scope, err := c.scope()
		if err != nil {
			return "", err
		}
		return tool(ctx, scope, in)
	}
}

// startFlow starts an offered flow, and returns the run's id. The run reports to the same chat.
func (s *scope) startFlow(name string, input any) (string, error) {
	parent := s.origin
	if !s.rights.Offers(domain.Target{Flow: name}) {
		return "", errs.Refuse(errs.ErrForbidden, "no flow %q is on offer here", name)
	}
	if len(parent.Parents) >= maxRunDepth {
		return "", errs.Refuse(errs.ErrForbidden, "this run was itself started by a chain of %d runs, which is the limit", maxRunDepth)
	}
	entry, err := s.Flows.Find(name)
	if err = cmp.Or(err, s.Access.CheckDailyLimit(s.rights)); err != nil {
		return "", err
	}
	origin := run.Origin{
		Source: "tool", Sender: parent.Sender, ReplyTo: parent.ReplyTo, StartedIn: cmp.Or(parent.Conversation, parent.StartedIn),
		NoSchedules: parent.NoSchedules,
	}
	if s.turn != nil {
		origin.Parents = append(slices.Clone(parent.Parents), s.turn.Run.ID)
	}
	id, _, err := s.Runner.Submit(runner.Request{
		By: s.rights.Principal, Origin: origin, Flow: entry.Flow, Version: entry.Version, Program: entry.Program, Input: input,
	})
	return id, err
}

// getRun returns a run that the scope can see.
func (s *scope) getRun(id string) (run.Run, error) {
	r, err := s.Runs.Get(id)
	if errors.Is(err, errs.ErrNotFound) || err == nil && !s.seesRun(r) {
		return run.Run{}, errs.Refuse(errs.ErrNotFound, "this conversation has no run %q", id)
	}
	return r, err
}

// seesRun is true for the turn's own run, the runs that it started, and the same person's runs in this
// conversation or thread.
func (s *scope) seesRun(r run.Run) bool {
	if s.turn == nil {
		return s.rights.CanManage(r.Origin.Person())
	}
	conversation := cmp.Or(s.origin.Conversation, s.origin.StartedIn)
	here := s.origin.ReplyTo.SameThread(r.Origin.ReplyTo) || conversation != "" && conversation == cmp.Or(r.Origin.Conversation, r.Origin.StartedIn)
	return r.ID == s.turn.Run.ID || slices.Contains(r.Origin.Parents, s.turn.Run.ID) || here && r.Origin.Person() == s.rights.Person
}

// listSchedules lists the schedules that the scope can see.
func (s *scope) listSchedules() ([]schedule.View, error) {
	views, err := s.Schedules.List(s.rights.Principal, "", schedule.MaxStored)
	return slices.DeleteFunc(views, func(view schedule.View) bool { return !s.seesSchedule(view) }), err
}

// seesSchedule is true for the person's schedules that were created in this thread. A schedule with a "to"
// key was created through the API.
func (s *scope) seesSchedule(view schedule.View) bool {
	return s.turn == nil || view.Stored && view.Spec.To == "" && view.Owner == s.rights.Person && view.ReplyTo.SameThread(s.origin.ReplyTo)
}

// addSchedule stores a schedule. During a turn, it prompts the same agent and reports to the same chat.
func (s *scope) addSchedule(spec config.Schedule) (schedule.View, error) {
	if s.turn != nil {
		spec.Agent, spec.To = s.turn.Agent, ""
	}
	switch {
	case s.origin.NoSchedules:
		return schedule.View{}, errMayNotSchedule
	case s.turn != nil && s.origin.ReplyTo == nil:
		return schedule.View{}, errs.Refuse(errs.ErrInvalid, "this conversation is not in a chat, so a schedule would have nowhere to report; the person can use `errand schedule add`")
	}
	return s.Schedules.Add(s.rights.Principal, strings.ToLower(rand.Text()[:8]), spec, run.Origin{Sender: s.origin.Sender, ReplyTo: s.origin.ReplyTo})
}

// changeSchedule pauses, resumes or removes a schedule that the scope can see.
func (s *scope) changeSchedule(name, action string) (schedule.View, error) {
	view, err := s.Schedules.Get(s.rights.Principal, name)
	if errors.Is(err, schedule.ErrNoSchedule) || err == nil && !s.seesSchedule(view) {
		return schedule.View{}, errs.Refuse(errs.ErrNotFound, "this conversation has no schedule %q", name)
	} else if err != nil {
		return view, err
	}
	switch action {
	case "pause":
		return s.Schedules.Pause(s.rights.Principal, name)
	case "resume":
		if s.origin.NoSchedules {
			return view, errMayNotSchedule
		}
		return s.Schedules.Resume(s.rights.Principal, name)
	case "remove":
		return s.Schedules.Remove(s.rights.Principal, name)
	}
	return view, errs.Refuse(errs.ErrInvalid, "the action must be pause, resume or remove")
}
