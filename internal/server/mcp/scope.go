package mcp

import (
	"cmp"
	"context"
	"errors"
	"slices"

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

// A scope limits what tools can reach. During a turn, tools have the rights of the run's person, and only
// within the run's conversation and chat. The error messages are written for the agent to read.
type scope struct {
	*caller
	rights access.Rights
	// origin is the origin of the turn's run. It is zero, and turn is nil, if the owner calls the tools directly.
	origin run.Origin
}

// scope looks up the caller's current rights.
func (c *caller) scope() (*scope, error) {
	if c.turn == nil {
		if err := c.principal.Check(identity.Administer); err != nil {
			return nil, err
		}
		rights, err := c.deps.Access.Rights(c.principal, nil)
		return &scope{caller: c, rights: rights, origin: run.Origin{Name: c.principal.Name}}, err
	}
	origin := c.turn.Run.Origin
	rights, err := c.deps.Access.RightsOf(origin)
	if err == nil && !rights.Can(identity.StartRuns) {
		err = errors.New("the person who asked is no longer allowed on this channel")
	}
	return &scope{c, rights, origin}, err
}

// scoped passes the caller's scope to a tool. The scope is looked up after any wait for permission.
func scoped[In any](c *caller, tool func(*scope, context.Context, In) (string, error)) func(context.Context, In) (string, error) {
	return func(ctx context.Context, in In) (string, error) {
		scope, err := c.scope()
		if err != nil {
			return "", err
		}
		return tool(scope, ctx, in)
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
	entry, err := s.deps.Flows.Find(name)
	if err != nil {
		return "", err
	}
	origin := run.Origin{
		Source: "tool", Sender: parent.Sender, Name: parent.Name, ReplyTo: parent.ReplyTo, StartedIn: cmp.Or(parent.Conversation, parent.StartedIn),
		NoSchedules: parent.NoSchedules, Trigger: parent.Trigger, Warning: parent.Warning,
	}
	if s.turn != nil {
		origin.Parents = append(slices.Clone(parent.Parents), s.turn.Run.ID)
		origin.TraceParent = s.turn.TraceParent()
	}
	id, _, err := s.deps.Runner.Submit(runner.Request{
		By: s.rights.Principal, Origin: origin, Flow: entry.Flow, Version: entry.Version, Program: entry.Program, Input: input,
	})
	return id, err
}

// seesRun is true for the turn's own run, the runs that it started, and the same person's runs in this
// conversation or thread.
func (s *scope) seesRun(r run.Run) bool {
	if s.turn == nil {
		return s.rights.CanManage(r.Origin.Work())
	}
	conversation := cmp.Or(s.origin.Conversation, s.origin.StartedIn)
	here := s.origin.ReplyTo.SameThread(r.Origin.ReplyTo) || conversation != "" && conversation == cmp.Or(r.Origin.Conversation, r.Origin.StartedIn)
	return r.ID == s.turn.Run.ID || slices.Contains(r.Origin.Parents, s.turn.Run.ID) || here && r.Origin.Person() == s.rights.Person
}

// seesSchedule is true for the person's schedules that were created in this thread. A schedule with a "to"
// key was created through the API.
func (s *scope) seesSchedule(view schedule.View) bool {
	return s.turn == nil || view.Stored && view.Spec.To == "" && view.Owner == s.rights.Person && view.ReplyTo.SameThread(s.origin.ReplyTo)
}
