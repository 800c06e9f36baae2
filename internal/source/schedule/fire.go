package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

const (
	// onTime is how late a running Errand may come to a tick without having missed it.
	onTime = time.Minute
	// maxFailures in a row pause a schedule.
	maxFailures = 5
	// After downtime, at most maxCatchUp ticks run, and maxListed get a record of their own. The
	// earlier ones share one, which counts up to maxCounted of them.
	maxCatchUp = runner.MaxQueued / 2
	maxListed  = 1000
	maxCounted = 1_000_000
)

// fire records each of an entry's times up to now, oldest first. After an error the rest is still owed.
// Starting means that Errand was not running at those times.
func (s *Scheduler) fire(e *entry, now time.Time, starting bool) error {
	if err := s.review(e); err != nil {
		return err
	}
	missed, owed := e.due(now, starting)
	if len(missed) > 0 {
		if err := s.parts.Schedules.SaveTicks(missed); err != nil {
			return err
		}
		e.LastTick = missed[len(missed)-1].At
	}
	// Ticks that are caught up together wait for each other, whatever overlap says of earlier runs.
	earlier, err := s.atWork(e)
	for i := 0; err == nil && i < len(owed) && e.Paused == ""; i++ {
		tick := domain.Tick{Schedule: e.Name, At: owed[i]}
		if earlier != "" {
			tick.Outcome, tick.Reason = domain.TickSkipped, fmt.Sprintf("run %s was still at work", earlier)
			err = s.parts.Schedules.SaveTicks([]domain.Tick{tick})
		} else if _, err = s.start(e, tick, ""); errs.IsRefusal(err) {
			err = s.refuse(e, tick, err)
		}
		if err == nil {
			e.LastTick = tick.At
			err = s.review(e)
		}
	}
	return err
}

// due divides an entry's times up to now into those that are missed, and the later ones that are to run.
func (e *entry) due(now time.Time, starting bool) (missed []domain.Tick, owed []time.Time) {
	var times []time.Time
	earlier := domain.Tick{Schedule: e.Name, Outcome: domain.TickMissed}
	fold := func(keep int) {
		if extra := len(times) - keep; extra > 0 {
			earlier.At, earlier.Count = times[extra-1], earlier.Count+extra
			times = slices.Delete(times, 0, extra)
		}
	}
	for at := e.next(); !at.IsZero() && !at.After(now); at = e.timing.Next(at, e.Anchor) {
		if times = append(times, at); len(times) == 2*maxListed {
			if fold(maxListed); earlier.Count >= maxCounted && now.Sub(at) > 24*time.Hour {
				at = now.Add(-24 * time.Hour)
			}
		}
	}
	if fold(maxListed); earlier.Count > 0 {
		missed = append(missed, earlier)
	}

	most, grace := 1, e.spec.Grace
	switch e.spec.Missed {
	case "all":
		most = maxCatchUp
	case "skip":
		if grace = min(cmp.Or(grace, onTime), onTime); starting {
			most = 0
		}
	}
	for i, at := range times {
		if i < len(times)-most || grace > 0 && now.Sub(at) > grace {
			missed = append(missed, domain.Tick{Schedule: e.Name, At: at, Outcome: domain.TickMissed})
		} else {
			owed = append(owed, at)
		}
	}
	return missed, owed
}

// recordLapse accounts for an entry whose only time is one that it does not owe.
func (s *Scheduler) recordLapse(e *entry) error {
	if !e.lapsed() {
		return nil
	}
	tick := domain.Tick{Schedule: e.Name, At: e.timing.At, Outcome: domain.TickMissed, Reason: "the time had passed when the schedule was set or resumed"}
	err := s.parts.Schedules.SaveTicks([]domain.Tick{tick})
	if err == nil {
		e.LastTick = tick.At
		s.parts.Log.Warn("a schedule will not run, since its time has passed", "schedule", e.Name, "at", tick.At)
	}
	return err
}

// atWork returns the run, if any, for which a tick is to be skipped.
func (s *Scheduler) atWork(e *entry) (string, error) {
	if e.spec.Overlap != "skip" {
		return "", nil
	}
	line, err := s.parts.Runner.Queue(e.conversation())
	for _, id := range line {
		if status, err := s.parts.Runs.Status(id); err != nil || status == run.Queued || status == run.Running {
			return id, err
		}
	}
	return "", err
}

// start stores a tick with its run.
func (s *Scheduler) start(e *entry, tick domain.Tick, key string) (id string, err error) {
	request, err := s.request(e)
	if err != nil {
		return "", err
	}
	tick.Outcome = domain.TickStarted
	request.Key, request.TxOps = key, []store.TxOp{store.RecordTick(tick)}
	id, _, err = s.parts.Runner.Submit(request)
	return id, err
}

// request returns the run that an entry starts, if its owner may start that now.
func (s *Scheduler) request(e *entry) (request runner.Request, err error) {
	spec := e.spec
	request = runner.Request{Agent: spec.Agent, Prompt: spec.Prompt, Origin: run.Origin{
		Source: "schedule", Sender: e.Owner, NoSchedules: !spec.MaySchedule,
		Schedule: &run.ScheduleInfo{Name: e.Name, OnlyIf: spec.OnlyIf, KeepSession: spec.Session == "keep", IdleTimeout: spec.IdleTimeout},
	}}
	if spec.Overlap != "allow" {
		request.Origin.Conversation = e.conversation()
	}
	if request.Origin.ReplyTo, err = s.replyTo(e); err != nil {
		return request, err
	}
	if request.By, err = s.authorize(request.Origin, domain.Target{Agent: spec.Agent, Flow: spec.Flow}); err == nil && spec.Flow != "" {
		err = request.UseFlow(s.parts.Flows, spec.Flow, spec.Input)
	}
	return request, err
}

// authorize returns the principal of a schedule's owner. A sender must still be allowed to start the target.
func (s *Scheduler) authorize(origin run.Origin, target domain.Target) (identity.Principal, error) {
	principal, err := s.parts.Access.Principal(origin)
	if err != nil || principal.Can(identity.UseAnyTarget) {
		return principal, err
	}
	rights, err := s.parts.Access.Rights(principal, origin.ReplyTo)
	if err != nil {
		return principal, err
	}
	return principal, s.parts.Access.CheckStart(rights, target)
}

func (s *Scheduler) replyTo(e *entry) (*run.Destination, error) {
	if e.ReplyTo != nil || e.spec.To == "" {
		return e.ReplyTo, nil
	}
	return s.around.Destination(e.spec.To)
}

// refuse records a tick whose run could not be started, and reports it. A limit that stands in the way is
// no failure, and is reported only where there is no later tick.
func (s *Scheduler) refuse(e *entry, tick domain.Tick, cause error) error {
	phrases, name := s.around.Phrases, markdown.InlineCode(e.Name)
	tick.Outcome, tick.Reason = domain.TickRefused, redact.New(s.config.Secrets...).String(cause.Error())
	if errors.Is(cause, errs.ErrBusy) {
		tick.Outcome = domain.TickSkipped
	}
	var notice []run.Message
	if !errors.Is(cause, errs.ErrForbidden) && (tick.Outcome == domain.TickRefused || !e.timing.At.IsZero()) {
		notice = s.notice(e, fmt.Sprintf(phrases.FromSchedule, name)+"\n\n"+phrases.Refused+"\n"+markdown.CodeBlock(tick.Reason))
	}
	if err := s.parts.Schedules.SaveTicks([]domain.Tick{tick}, notice...); err != nil {
		return err
	}
	s.post(notice)
	s.parts.Log.Warn("a schedule's tick started no run", "schedule", e.Name, "error", cause)
	if e.LastTick, e.doubtful = tick.At, true; errors.Is(cause, errs.ErrForbidden) {
		return s.pause(e, tick.Reason, s.notice(e, fmt.Sprintf(phrases.ScheduleForbidden, name)))
	}
	return nil
}

// review pauses an entry whose latest runs have all failed.
func (s *Scheduler) review(e *entry) error {
	if !e.doubtful || e.Paused != "" {
		return nil
	}
	results, err := s.parts.Schedules.Results(e.Name, e.Since, maxFailures)
	if err == nil && len(results) == maxFailures && !slices.ContainsFunc(results, func(t domain.Tick) bool { return !t.Failed() }) {
		s.parts.Log.Error("a schedule keeps failing, and is paused", "schedule", e.Name, "error", results[0].Reason)
		notice := s.notice(e, fmt.Sprintf(s.around.Phrases.ScheduleAutoPaused, markdown.InlineCode(e.Name), maxFailures))
		err = s.pause(e, fmt.Sprintf("it failed %d times in a row", maxFailures), notice)
	}
	e.doubtful = err != nil
	return err
}

func (s *Scheduler) pause(e *entry, reason string, notice []run.Message) error {
	paused := e.Schedule
	paused.Paused = reason
	if err := s.parts.Schedules.Save([]domain.Schedule{paused}, notice...); err != nil {
		return err
	}
	e.Schedule = paused
	s.post(notice)
	return nil
}

// notice returns text as a message to the entry's chat, or nothing if it has none.
func (s *Scheduler) notice(e *entry, text string) []run.Message {
	to, _ := s.replyTo(e)
	if to == nil {
		return nil
	}
	return []run.Message{{ID: run.MessageID(s.parts.Runs.NewID(), 1), To: *to, Text: text}}
}

func (s *Scheduler) post(messages []run.Message) {
	for _, m := range messages {
		s.parts.Outbox.Post(m)
	}
}
