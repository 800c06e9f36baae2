package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/budget"
	"errand/internal/engine/runner"
	"errand/internal/storage/store"
	"errand/internal/text/markdown"
	"errand/internal/text/redact"
)

const (
	// maxLateness is how late a running Errand may reach a tick before the tick counts as missed.
	maxLateness = time.Minute
	// maxFailures is the number of consecutive failures that pauses a schedule.
	maxFailures = 5
	// After downtime, at most maxCatchUp ticks run, and the latest maxRecorded ticks get their own records.
	// Earlier ticks share one record, which counts up to maxCounted of them.
	maxCatchUp  = runner.MaxQueued / 2
	maxRecorded = 1000
	maxCounted  = 1_000_000
)

// fire stores a tick for each of an entry's times up to now, oldest first. After an error, the remaining
// times stay due. Errand was not running at the times up to downUntil.
func (s *Scheduler) fire(e *entry, now, downUntil time.Time) error {
	if err := s.pauseIfFailing(e); err != nil {
		return err
	}
	missed, toRun := e.due(now, downUntil)
	if len(missed) > 0 {
		if err := s.deps.Schedules.SaveTicks(missed); err != nil {
			return err
		}
		e.LastTick = missed[len(missed)-1].At
	}
	// The overlap rule applies only to earlier runs. Ticks that catch up together queue behind each other.
	overlapping, err := s.overlappingRun(e)
	for i := 0; err == nil && i < len(toRun) && e.Paused == ""; i++ {
		tick := domain.Tick{Schedule: e.Name, At: toRun[i]}
		if overlapping != "" {
			tick.Outcome, tick.Reason = domain.TickSkipped, fmt.Sprintf("run %s was still at work", overlapping)
			err = s.deps.Schedules.SaveTicks([]domain.Tick{tick})
		} else if _, err = s.start(e, tick, ""); errs.IsRefusal(err) {
			err = s.recordRefusal(e, tick, err)
		}
		if err == nil {
			e.LastTick = tick.At
			err = s.pauseIfFailing(e)
		}
	}
	return err
}

// due splits an entry's times up to now into missed ticks, and the later times that should run.
func (e *entry) due(now, downUntil time.Time) (missed []domain.Tick, toRun []time.Time) {
	var times []time.Time
	earlier := domain.Tick{Schedule: e.Name, Outcome: domain.TickMissed}
	collapse := func(keep int) {
		if extra := len(times) - keep; extra > 0 {
			earlier.At, earlier.Count = times[extra-1], earlier.Count+extra
			times = slices.Delete(times, 0, extra)
		}
	}
	for at := e.next(); !at.IsZero() && !at.After(now); at = e.timing.Next(at, e.Anchor) {
		times = append(times, at)
		if len(times) == 2*maxRecorded {
			collapse(maxRecorded)
			if earlier.Count >= maxCounted && now.Sub(at) > 24*time.Hour {
				at = now.Add(-24 * time.Hour)
			}
		}
	}
	collapse(maxRecorded)
	if earlier.Count > 0 {
		missed = append(missed, earlier)
	}

	maxRuns, grace := 1, e.spec.Grace
	switch e.spec.Missed {
	case "all":
		maxRuns = maxCatchUp
	case "skip":
		grace = min(cmp.Or(grace, maxLateness), maxLateness)
		if len(times) > 0 && !times[len(times)-1].After(downUntil) {
			maxRuns = 0
		}
	}
	for i, at := range times {
		if i < len(times)-maxRuns || grace > 0 && now.Sub(at) > grace {
			missed = append(missed, domain.Tick{Schedule: e.Name, At: at, Outcome: domain.TickMissed})
		} else {
			toRun = append(toRun, at)
		}
	}
	return missed, toRun
}

// recordLapse stores a missed tick for an entry that has lapsed.
func (s *Scheduler) recordLapse(e *entry) error {
	if !e.lapsed() {
		return nil
	}
	tick := domain.Tick{Schedule: e.Name, At: e.timing.At, Outcome: domain.TickMissed, Reason: "the time had passed when the schedule was set or resumed"}
	// A conflict means that another node has just stored the tick.
	if err := s.deps.Schedules.SaveTicks([]domain.Tick{tick}); err != nil && !errors.Is(err, errs.ErrConflict) {
		return err
	}
	e.LastTick = tick.At
	s.deps.Log.Warn("a schedule will not run, since its time has passed", "schedule", e.Name, "at", tick.At)
	return nil
}

// overlappingRun returns the id of a queued or running run that makes the entry skip its tick, or "".
func (s *Scheduler) overlappingRun(e *entry) (string, error) {
	if e.spec.Overlap != "skip" {
		return "", nil
	}
	queued, err := s.deps.Runner.Queue(e.conversation())
	for _, id := range queued {
		if status, err := s.deps.Runs.Status(id); err != nil || status == run.Queued || status == run.Running {
			return id, err
		}
	}
	return "", err
}

// start submits the entry's run, and stores the tick in the same transaction.
func (s *Scheduler) start(e *entry, tick domain.Tick, key string) (id string, err error) {
	request, err := s.request(e)
	if err != nil {
		return "", err
	}
	tick.Outcome = domain.TickStarted
	request.Key, request.TxOps = key, []store.TxOp{store.RecordTick(tick)}
	id, _, err = s.deps.Runner.Submit(request)
	return id, err
}

// request builds the entry's run. It returns an error if the schedule's owner may not start that run now.
func (s *Scheduler) request(e *entry) (request runner.Request, err error) {
	spec := e.spec
	request = runner.Request{Agent: spec.Agent, Prompt: spec.Prompt, Origin: run.Origin{
		Source: "schedule", Sender: e.Owner, Name: e.OwnerName, NoSchedules: !spec.MaySchedule, Warning: e.Warning,
		Project:  cmp.Or(spec.Project, config.NoProject),
		Schedule: &run.ScheduleInfo{Name: e.Name, OnlyIf: spec.OnlyIf, KeepSession: spec.Session == "keep", IdleTimeout: spec.IdleTimeout},
	}}
	if spec.Overlap != "allow" {
		request.Origin.Conversation = e.conversation()
	}
	if request.Origin.ReplyTo, err = s.replyTo(e); err != nil {
		return request, err
	}
	request.By, err = s.authorize(e, request.Origin)
	if err == nil && spec.Flow != "" {
		err = request.UseFlow(s.deps.Flows, spec.Flow, spec.Input)
	}
	return request, err
}

// authorize returns the principal of a schedule's owner, who must still be allowed to start the target. The
// runner checks the rest.
func (s *Scheduler) authorize(e *entry, origin run.Origin) (identity.Principal, error) {
	principal, err := s.deps.Access.Principal(origin)
	if err != nil || principal.Can(identity.UseAnyTarget) {
		return principal, err
	}
	chat, target := origin.ReplyTo, domain.Target{Agent: e.spec.Agent}
	target.Flow, _, _ = strings.Cut(e.spec.Flow, "@")
	if origin.Name != "" {
		chat = nil // The schedule was not made in a chat, so no channel's offers apply.
	}
	rights, err := s.deps.Access.Rights(principal, chat)
	if err != nil {
		return principal, err
	}
	if target.Name() == "" {
		target.Agent = rights.Binding.Agent
	}
	if err := rights.CheckTarget(target); err != nil {
		return principal, err
	}
	if origin.Name != "" && s.isTooFrequent(e) {
		return principal, errs.Refuse(errs.ErrForbidden, "only an owner's schedule can run more than once a minute")
	}
	return principal, nil
}

func (s *Scheduler) replyTo(e *entry) (*run.Destination, error) {
	if e.ReplyTo != nil || e.spec.To == "" {
		return e.ReplyTo, nil
	}
	return s.env.Destination(e.spec.To)
}

// recordRefusal stores a tick whose run could not start, and tells the chat. A tick that hit a limit counts
// as skipped, not failed, and is reported only for a one-off schedule, or if it is the first to find a budget used up.
func (s *Scheduler) recordRefusal(e *entry, tick domain.Tick, cause error) error {
	phrases, name := s.env.Phrases, markdown.InlineCode(e.Name)
	tick.Outcome, tick.Reason = domain.TickRefused, redact.New(s.config.Secrets...).String(cause.Error())
	if errors.Is(cause, errs.ErrBusy) {
		tick.Outcome = domain.TickSkipped
	}
	var notice []run.Message
	if !errors.Is(cause, errs.ErrForbidden) && (tick.Outcome == domain.TickRefused || !e.timing.At.IsZero() || s.isFirstOverBudget(e, cause)) {
		notice = s.notice(e, fmt.Sprintf(phrases.FromSchedule, name)+"\n\n"+phrases.Refused+"\n"+markdown.CodeBlock(phrases.Translate(tick.Reason)))
	}
	if err := s.deps.Schedules.SaveTicks([]domain.Tick{tick}, notice...); err != nil {
		return err
	}
	s.post(notice)
	s.deps.Log.Warn("a schedule's tick started no run", "schedule", e.Name, "error", cause)
	e.LastTick, e.checkFailures = tick.At, true
	if errors.Is(cause, errs.ErrForbidden) {
		return s.pause(e, tick.Reason, s.notice(e, fmt.Sprintf(phrases.ScheduleForbidden, name)))
	}
	return nil
}

// isFirstOverBudget reports whether a budget is the cause, unless the last tick was skipped until the same reset.
func (s *Scheduler) isFirstOverBudget(e *entry, cause error) bool {
	exceeded, ok := errors.AsType[*budget.ExceededError](cause)
	if !ok {
		return false
	}
	last, _ := s.deps.Schedules.Ticks(e.Name, time.Time{}, 1) // After an error, the chat is told again.
	return len(last) == 0 || last[0].Outcome != domain.TickSkipped || !strings.Contains(last[0].Reason, exceeded.Resets.Format(budget.ResetLayout))
}

// pauseIfFailing pauses an entry whose last maxFailures runs have all failed.
func (s *Scheduler) pauseIfFailing(e *entry) error {
	if !e.checkFailures || e.Paused != "" {
		return nil
	}
	results, err := s.deps.Schedules.Results(e.Name, e.Since, maxFailures)
	if err == nil && len(results) == maxFailures && !slices.ContainsFunc(results, func(t domain.Tick) bool { return !t.Failed() }) {
		s.deps.Log.Error("a schedule keeps failing, and is paused", "schedule", e.Name, "error", results[0].Reason)
		notice := s.notice(e, fmt.Sprintf(s.env.Phrases.ScheduleAutoPaused, markdown.InlineCode(e.Name), maxFailures))
		err = s.pause(e, fmt.Sprintf("it failed %d times in a row", maxFailures), notice)
	}
	e.checkFailures = err != nil
	return err
}

func (s *Scheduler) pause(e *entry, reason string, notice []run.Message) error {
	paused := e.Schedule
	paused.Paused = reason
	if err := s.deps.Schedules.Save([]domain.Schedule{paused}, notice...); err != nil {
		return err
	}
	e.Schedule = paused
	s.post(notice)
	return nil
}

// notice returns text as a message to the entry's chat, or nil if the entry has no chat.
func (s *Scheduler) notice(e *entry, text string) []run.Message {
	to, _ := s.replyTo(e)
	if to == nil {
		return nil
	}
	return []run.Message{{ID: run.MessageID(s.deps.Runs.NewID(), 1), To: *to, Text: text}}
}

func (s *Scheduler) post(messages []run.Message) {
	for _, m := range messages {
		s.deps.Outbox.Post(m)
	}
}
