package trigger

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"errand/internal/channel"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

// maxReason limits the reason in a trigger's history, in characters.
const maxReason = 500

const byteOrderMark = "\ufeff"

// fire starts an event's run, unless key has started one, and adds the event to the history. An error means that
// nothing was stored.
func (s *Service) fire(t *trigger, key string, e channel.Event, payload any) (domain.Firing, error) {
	firing := domain.Firing{Trigger: t.name, Event: s.describe(e, payload), Outcome: domain.FiringStarted}
	request, err := s.plan(t, e, payload)
	if err == nil {
		overLimit := errs.Refuse(errs.ErrBusy, "it has started %d runs in an hour, which is its hourly_runs", t.HourlyRuns)
		request.Key, request.TxOps = key, []store.TxOp{store.FiringOp{Firing: firing, MaxHourly: t.HourlyRuns, Refusal: overLimit}}
		var isNew bool
		if firing.Run, isNew, err = s.deps.Runner.Submit(request); err == nil && isNew {
			return firing, nil
		}
	}
	if err != nil && !errs.IsRefusal(err) {
		return firing, err
	}
	firing.Outcome, firing.Reason = s.explain(err)
	if firing.Outcome == domain.FiringRepeated && t.From != "" { // Hooks and polling repeat each other all the time.
		return firing, nil
	}
	if firing.Outcome == domain.FiringFailed {
		s.deps.Log.Warn("a trigger could not start its run", "trigger", t.name, "error", err)
	}
	// This is not the run's key, so that the event can still fire if it is sent again.
	return firing, s.deps.Inbox.AddFiring(key+"/"+string(firing.Outcome), firing)
}

// explain returns the outcome of an event that started no new run.
func (s *Service) explain(refusal error) (_ domain.FiringOutcome, reason string) {
	if refusal == nil {
		return domain.FiringRepeated, "the same delivery has started this run before"
	}
	reason = redact.Excerpt(s.deps.Redactor.String(refusal.Error()), maxReason)
	switch {
	case errors.Is(refusal, errSkipped):
		return domain.FiringSkipped, reason
	case errors.Is(refusal, errs.ErrBusy):
		return domain.FiringLimited, reason
	}
	return domain.FiringFailed, reason
}

func (s *Service) describe(e channel.Event, payload any) string {
	fields, _ := payload.(map[string]any)
	action, _ := fields["action"].(string)
	return redact.Excerpt(s.deps.Redactor.String(strings.Join([]string{cmp.Or(e.Name, "POST"), action, e.Chat}, " ")), 200)
}

func decodePayload(payload []byte) (any, error) {
	data, err := flow.Decode(bytes.TrimPrefix(payload, []byte(byteOrderMark)))
	if err != nil || data == nil {
		return nil, errs.Refuse(errs.ErrInvalid, "the payload is not JSON: %v", cmp.Or(err, errors.New("it is empty")))
	}
	return data, nil
}

// Receiver returns the receiver for a channel's events. It follows changes of the config.
func (s *Service) Receiver(channelName string) channel.EventReceiver { return receiver{s, channelName} }

type receiver struct {
	*Service
	channel string
}

func (r receiver) Wants(name string) bool {
	for _, t := range r.settings.Load().triggers {
		if t.From == r.channel && slices.Contains(t.Events, name) {
			return true
		}
	}
	return false
}

func (r receiver) ReceiveEvent(_ context.Context, e channel.Event) (err error) {
	var payload any
	if r.Wants(e.Name) {
		payload, _ = decodePayload(e.Payload) // The adapter has read it as JSON. A number that is too large leaves it null.
	}
	for name, t := range r.settings.Load().triggers {
		if t.From != r.channel {
			continue
		}
		key := run.Key("trigger", name, r.channel, e.ID)
		if !slices.Contains(t.Events, e.Name) { // One entry a day is enough to show a misspelt name.
			key = run.Key("trigger", name, r.channel, e.Name, time.Now().Format(time.DateOnly))
		}
		_, problem := r.fire(t, key, e, payload)
		err = errors.Join(err, problem)
	}
	return err
}

// Test returns what a trigger would do with a payload, and starts nothing. For a forge, name is the event's, and
// defaults to the trigger's first. The Run is empty unless the outcome is FiringStarted.
func (s *Service) Test(triggerName, name string, raw []byte) (firing domain.Firing, planned run.Run, err error) {
	t, err := s.find(triggerName)
	if err != nil {
		return firing, planned, err
	}
	payload, err := decodePayload(raw)
	if err != nil {
		return firing, planned, err
	}
	if name == "" && len(t.Events) > 0 {
		name = t.Events[0]
	}
	e := s.postedEvent(name, raw)
	if source := s.settings.Load().sources[t.From]; source != nil {
		if e, err = source.ParseEvent(e.Name, raw); err != nil {
			return firing, planned, errs.Refuse(errs.ErrInvalid, "the payload is not an event of channel %s: %v", t.From, err)
		}
	}
	firing = domain.Firing{Trigger: t.name, At: time.Now(), Event: s.describe(e, payload), Outcome: domain.FiringStarted}
	request, err := s.plan(t, e, payload)
	if err == nil {
		planned, err = s.deps.Runner.Validate(request)
	}
	if errs.IsRefusal(err) {
		firing.Outcome, firing.Reason = s.explain(err)
		return firing, run.Run{}, nil
	}
	return firing, planned, err
}
