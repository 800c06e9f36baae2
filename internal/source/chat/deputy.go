package chat

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"

	"errand/internal/config"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/source/schedule"
	"errand/internal/storage/store"
)

// MaxDepth is how many runs may lie in a chain behind one that a tool starts.
const MaxDepth = 2

var errScheduled = run.Refuse(run.ErrForbidden, "a scheduled run cannot add schedules or resume them, unless its schedule has may_schedule")

// A Deputy acts for an agent's tools. It has the rights of the run's person, and only within the run's
// conversation and chat. Its errors are for the agent to read.
type Deputy struct {
	visit *visit
	// run has no ID for the token's holder, who uses the tools from outside and is bound to nothing.
	run   run.Run
	agent string
}

// Deputy returns the deputy of an agent in a run or, for the zero run, that of the token's holder.
func (d *Desk) Deputy(r run.Run, agent string) (*Deputy, error) {
	origin := r.Origin
	if origin.ReplyTo == nil {
		v, err := d.ownVisit(origin.Conversation)
		return &Deputy{v, r, agent}, err
	}
	b := cmp.Or(d.botOf(origin.ReplyTo.Account), d.setup.Load().bots[origin.ReplyTo.Channel])
	if b == nil || origin.ReplyTo.Account != "" && origin.ReplyTo.Account != b.account {
		return nil, errors.New("the channel that this conversation came on is no longer configured")
	}
	if origin.Sender != "" {
		if allowed, err := b.allows(origin.Sender); err != nil || !allowed {
			return nil, cmp.Or(err, errors.New("the person who asked is no longer allowed on this channel"))
		}
	}
	v, err := b.visit(origin.Sender, *origin.ReplyTo)
	return &Deputy{v, r, agent}, err
}

func (d *Deputy) unbound() bool { return d.run.ID == "" }

// Flows lists the published flows that are on offer.
func (d *Deputy) Flows() (entries []flowrepo.Entry, err error) {
	targets, err := d.visit.onOffer()
	for _, t := range targets {
		if t.Flow == "" {
			continue
		}
		if entry, err := d.visit.Library.Find(t.Flow); err == nil {
			entries = append(entries, entry)
		} else if !run.IsRefusal(err) {
			return nil, err
		}
	}
	return entries, err
}

// StartFlow starts a flow that is on offer, and returns its run's id. That run reports to the same chat.
func (d *Deputy) StartFlow(name string, input any) (string, error) {
	v, parent := d.visit, d.run.Origin
	if !v.offers(store.Target{Flow: name}) {
		return "", run.Refuse(run.ErrForbidden, "no flow %q is on offer here", name)
	}
	if len(parent.Parents) >= MaxDepth {
		return "", run.Refuse(run.ErrForbidden, "this run was itself started by a chain of %d runs, which is the limit", MaxDepth)
	}
	entry, err := v.Library.Find(name)
	if err != nil {
		return "", err
	}
	origin := run.Origin{
		Source: "tool", Sender: parent.Sender, ReplyTo: parent.ReplyTo, StartedIn: cmp.Or(parent.Conversation, parent.StartedIn),
		AddsNoSchedules: parent.AddsNoSchedules,
	}
	if !d.unbound() {
		origin.Parents = append(slices.Clone(parent.Parents), d.run.ID)
	}
	if parent.Sender == "" {
		v.rules = &config.Channel{} // a daily limit is a sender's
	}
	outcome, err := v.submit(runner.Request{Origin: origin, Flow: entry.Flow, Version: entry.Version, Program: entry.Program, Input: input})
	if err == nil && outcome.Run == "" {
		err = errors.New(outcome.Reply)
	}
	return outcome.Run, err
}

// Run returns a run of the same person's from this conversation or chat, or one that this run has led to.
func (d *Deputy) Run(id string) (run.Run, error) {
	r, err := d.visit.Store.Run(id)
	own, other := d.run.Origin, r.Origin
	conversation := cmp.Or(own.Conversation, own.StartedIn)
	near := own.ReplyTo.SamePlace(other.ReplyTo) || conversation != "" && conversation == cmp.Or(other.Conversation, other.StartedIn)
	visible := d.unbound() || id == d.run.ID || slices.Contains(other.Parents, d.run.ID) || near && own.Person() == other.Person()
	if errors.Is(err, run.ErrNotFound) || err == nil && !visible {
		return run.Run{}, run.Refuse(run.ErrNotFound, "this conversation has no run %q", id)
	}
	return r, err
}

// Schedules lists the person's stored schedules that report to this chat.
func (d *Deputy) Schedules() ([]schedule.View, error) {
	views, err := d.visit.Schedules.List(d.visit.person(), "", schedule.MaxStored)
	return slices.DeleteFunc(views, func(view schedule.View) bool { return !d.owns(view) }), err
}

// owns holds for a schedule that was made in this chat. One with a to of its own is the holder's.
func (d *Deputy) owns(view schedule.View) bool {
	return d.unbound() || view.Stored && view.Spec.To == "" && view.Owner == d.visit.person() && view.ReplyTo.SamePlace(d.run.Origin.ReplyTo)
}

// A Plan is a schedule as an agent asks for it.
type Plan struct {
	// Kind is "in", "at", "every" or "cron", and When what follows that in /schedule.
	Kind, When, Zone string
	Prompt           string
	// Agent and To are for the token's holder alone.
	Agent, To string
}

// AddSchedule stores a schedule that gives a prompt to the same agent, and reports to this chat.
func (d *Deputy) AddSchedule(plan Plan) (schedule.View, error) {
	v, origin := d.visit, d.run.Origin
	switch {
	case origin.AddsNoSchedules:
		return schedule.View{}, errScheduled
	case origin.ReplyTo == nil && !d.unbound():
		return schedule.View{}, run.Refuse(run.ErrInvalid, "this conversation is not in a chat, so a schedule would have nowhere to report; the person can use `errand schedule add`")
	}
	spec, err := timedSchedule(plan.Kind, plan.When, plan.Zone, v.zone)
	if err != nil {
		return schedule.View{}, err
	}
	if spec.Agent, spec.Prompt = d.agent, plan.Prompt; d.unbound() {
		spec.Agent, spec.To = plan.Agent, plan.To
	}
	return v.Schedules.Add(strings.ToLower(rand.Text()[:8]), spec, run.Origin{Sender: origin.Sender, ReplyTo: origin.ReplyTo})
}

// ChangeSchedule does "pause", "resume" or "remove" to one of Schedules.
func (d *Deputy) ChangeSchedule(name, action string) (schedule.View, error) {
	scheduler, person := d.visit.Schedules, d.visit.person()
	view, err := scheduler.Get(person, name)
	if errors.Is(err, schedule.ErrNoSchedule) || err == nil && !d.owns(view) {
		return schedule.View{}, run.Refuse(run.ErrNotFound, "this conversation has no schedule %q", name)
	} else if err != nil {
		return view, err
	}
	switch action {
	case "pause":
		return scheduler.Pause(person, name)
	case "resume":
		if d.run.Origin.AddsNoSchedules {
			return view, errScheduled
		}
		return scheduler.Resume(person, name)
	case "remove":
		return scheduler.Remove(person, name)
	}
	return view, run.Refuse(run.ErrInvalid, "the action must be pause, resume or remove")
}
