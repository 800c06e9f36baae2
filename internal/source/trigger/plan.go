package trigger

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/channel"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/runner"
)

// errSkipped is the kind of the refusal for an event that a trigger is not for.
var errSkipped = fmt.Errorf("skipped: %w", errs.ErrInvalid)

// plan returns the run for an event, or a refusal that says why there is none. payload is the event's JSON, decoded.
func (s *Service) plan(t *trigger, e channel.Event, payload any) (request runner.Request, err error) {
	if len(t.Events) > 0 && !slices.Contains(t.Events, e.Name) {
		return request, errs.Refuse(errSkipped, "the event is %s, and not %s", cmp.Or(e.Name, "unnamed"), strings.Join(t.Events, " or "))
	}
	var chat string
	if e.Chat != "" {
		chat = t.From + "/" + e.Chat
	}
	scope := variables(payload, chat)
	if holds, err := t.condition.Eval(scope); err != nil {
		return request, errs.Refuse(errs.ErrInvalid, "if: %v", err)
	} else if holds == false {
		return request, errs.Refuse(errSkipped, "if does not hold: %s", scope.Explain(t.condition))
	}
	stranger, err := s.findStranger(t, e)
	switch {
	case err != nil:
		return request, err
	case stranger == "":
	case stranger == e.Sender && !t.Strangers && t.From == "":
		return request, errs.Refuse(errSkipped, "the repository is public, and %s is not under the trigger's allow; strangers: true lets such events count", e.Sender)
	case stranger == e.Sender && !t.Strangers:
		return request, errs.Refuse(errSkipped, "%s is not among people or under allow; strangers: true lets such events count", e.Sender)
	default:
		scope = variables(withoutHiddenText(payload), chat)
	}

	if request, err = s.render(t, scope); err != nil {
		return request, err
	}
	request.Origin.Issue, request.Origin.Repository, request.Origin.Project = chat, e.Repository, t.Project
	if stranger != "" {
		request.Origin.WarnOf(stranger)
	}
	if request.By, err = s.deps.Access.Principal(request.Origin); err == nil && !request.By.Can(identity.StartRuns) {
		err = errs.Refuse(errs.ErrForbidden, "as: %s is no person who may start runs; `errand people` lists them", t.As)
	}
	return request, err
}

// render fills in the trigger's templates. Text from an event is never an agent's command, so AllowCommand stays false.
func (s *Service) render(t *trigger, scope flow.Variables) (request runner.Request, err error) {
	prompt, promptErr := t.prompt.Eval(scope)
	input, inputErr := t.input.Eval(scope)
	to, toErr := t.to.Eval(scope)
	base, baseErr := t.base.Eval(scope)
	if err := errors.Join(promptErr, inputErr, toErr, baseErr); err != nil {
		return request, errs.Refuse(errs.ErrInvalid, "%v", err)
	} else if t.Base != "" && flow.Text(base) == "" {
		return request, errs.Refuse(errs.ErrInvalid, "base is empty for this event")
	}
	request = runner.Request{Agent: t.Agent, Prompt: flow.Text(prompt), Origin: run.Origin{
		Source: "trigger", Trigger: t.name, Name: cmp.Or(t.As, identity.TriggerPerson(t.name).Name), NoSchedules: true, Base: flow.Text(base),
	}}
	if t.To != "" {
		if request.Origin.ReplyTo, err = s.settings.Load().env.Destination(flow.Text(to)); err != nil {
			return request, err
		}
	}
	if t.Flow == "" {
		return request, nil
	}
	if err := request.UseFlow(s.deps.Flows, t.Flow, nil); err != nil {
		return request, err
	}
	request.Input = fitInput(request.Flow, input)
	return request, nil
}

// fitInput converts an input that does not fit as it is, as if a person had typed it. A number can then fill a text.
func fitInput(f *flow.Flow, input any) any {
	if _, err := run.CheckInput(f, input); err == nil {
		return input
	}
	fields, _ := input.(map[string]any)
	typed := map[string]string{}
	for key, value := range fields {
		if value != nil {
			typed[key] = flow.Text(value)
		}
	}
	if converted, err := f.Inputs.ParseInputs(typed); err == nil {
		return converted
	}
	return input
}
