package mcp

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/source/schedule"
	"errand/internal/text/redact"
)

// maxAddedSchedules is how many schedules one run may add.
const maxAddedSchedules = 10

var errMayNotSchedule = errs.Refuse(errs.ErrForbidden, "a scheduled run cannot add schedules or resume them, unless its schedule has may_schedule")

// ScheduleInput is the input of schedule_add. Schema generation would skip it if it were not exported.
type ScheduleInput struct {
	Prompt string `json:"prompt" jsonschema:"What you will be asked each time, in a new session: say all that is needed. Your answer goes to the chat."`
	In     string `json:"in,omitempty" jsonschema:"Once, after a span such as 20m, 2h or 3d."`
	At     string `json:"at,omitempty" jsonschema:"Once, at a time such as 2027-01-04 09:00, or at the next 09:00."`
	Every  string `json:"every,omitempty" jsonschema:"Again and again, a span apart."`
	Cron   string `json:"cron,omitempty" jsonschema:"Five crontab fields, such as 0 9 * * 1-5."`
	Zone   string `json:"zone,omitempty" jsonschema:"Such as Asia/Shanghai. By default the server's."`
}

type directScheduleInput struct {
	ScheduleInput
	Agent string `json:"agent,omitempty" jsonschema:"Who is asked."`
	To    string `json:"to,omitempty" jsonschema:"The CHANNEL/CHAT that gets the answer."`
}

type changeScheduleInput struct {
	Name   string `json:"name"`
	Action string `json:"action" jsonschema:"pause, resume or remove."`
}

func (c *caller) addScheduleTools(server *sdk.Server) {
	if !c.hasGroup("schedule") {
		return
	}
	const description = "Set a reminder or a recurring job. Give exactly one of in, at, every and cron. schedule_list tells the present time. " +
		"A job that has nothing to report can answer exactly " + run.SilentAnswer + "."
	if c.isDirect() {
		addTool(server, "schedule_add", description, scoped(c, (*scope).addSchedule))
	} else {
		addTool(server, "schedule_add", description, func(ctx context.Context, in ScheduleInput) (string, error) {
			return scoped(c, (*scope).addSchedule)(ctx, directScheduleInput{ScheduleInput: in})
		})
	}
	addTool(server, "schedule_list", "Tell the present time, and list this conversation's schedules.", scoped(c, (*scope).listSchedules))
	addTool(server, "schedule_change", "Pause, resume or remove one of this conversation's schedules.", scoped(c, (*scope).changeSchedule))
}

func (s *scope) addSchedule(_ context.Context, in directScheduleInput) (string, error) {
	var kind, when string
	given := 0
	for name, value := range map[string]string{"in": in.In, "at": in.At, "every": in.Every, "cron": in.Cron} {
		if value != "" {
			kind, when, given = name, value, given+1
		}
	}
	if given != 1 {
		return "", errors.New("give exactly one of in, at, every and cron")
	}
	if err := s.useQuota("new schedules", maxAddedSchedules); err != nil {
		return "", err
	}
	var view schedule.View
	spec, err := schedule.ParseTiming(kind, when, in.Zone, s.config.Load().Location())
	if err == nil {
		spec.Agent, spec.Prompt, spec.To = in.Agent, in.Prompt, in.To
		view, err = s.storeSchedule(spec)
	}
	if err != nil {
		return "", fmt.Errorf("%w. %s", err, s.describeNow())
	}
	return describeSchedule(view), nil
}

// storeSchedule stores a schedule. During a turn, it prompts the same agent and reports to the same chat.
func (s *scope) storeSchedule(spec config.Schedule) (schedule.View, error) {
	if s.turn != nil {
		spec.Agent, spec.To, spec.Project = s.turn.Agent, "", s.origin.ProjectChoice()
	}
	switch {
	case s.origin.NoSchedules:
		return schedule.View{}, errMayNotSchedule
	case s.turn != nil && s.origin.ReplyTo == nil:
		return schedule.View{}, errs.Refuse(errs.ErrInvalid, "this conversation is not in a chat, so a schedule would have nowhere to report; the person can use `errand schedule add`")
	}
	return s.deps.Schedules.Add(s.rights.Principal, strings.ToLower(rand.Text()[:8]), spec, s.origin)
}

func (s *scope) listSchedules(_ context.Context, _ struct{}) (string, error) {
	views, err := s.deps.Schedules.List(s.rights.Principal, "", schedule.MaxStored)
	views = slices.DeleteFunc(views, func(view schedule.View) bool { return !s.seesSchedule(view) })
	lines := []string{fmt.Sprintf("%s There are %d schedules.", s.describeNow(), len(views))}
	for _, view := range views {
		lines = append(lines, describeSchedule(view))
	}
	return strings.Join(lines, "\n"), err
}

func (s *scope) changeSchedule(_ context.Context, in changeScheduleInput) (string, error) {
	view, err := s.deps.Schedules.Get(s.rights.Principal, in.Name)
	switch {
	case errors.Is(err, schedule.ErrNoSchedule) || err == nil && !s.seesSchedule(view):
		return "", errs.Refuse(errs.ErrNotFound, "this conversation has no schedule %q", in.Name)
	case err != nil:
		return "", err
	case in.Action == "pause":
		view, err = s.deps.Schedules.Pause(s.rights.Principal, in.Name)
	case in.Action == "resume" && s.origin.NoSchedules:
		return "", errMayNotSchedule
	case in.Action == "resume":
		view, err = s.deps.Schedules.Resume(s.rights.Principal, in.Name)
	case in.Action == "remove":
		_, err = s.deps.Schedules.Remove(s.rights.Principal, in.Name)
		return "It is removed.", err
	default:
		return "", errs.Refuse(errs.ErrInvalid, "the action must be pause, resume or remove")
	}
	return describeSchedule(view), err
}

const timeLayout = "Monday 2006-01-02 15:04:05 -07:00"

func (c *caller) describeNow() string {
	return "It is now " + time.Now().In(c.config.Load().Location()).Format(timeLayout) + "."
}

func describeSchedule(view schedule.View) string {
	state := "has no time to come"
	if view.Paused != "" {
		state = "is paused"
	} else if len(view.Next) > 0 {
		state = "runs next on " + view.Next[0].Format(timeLayout)
	}
	if len(view.Next) > 1 {
		state += ", and then on " + view.Next[1].Format(timeLayout)
	}
	return fmt.Sprintf("Schedule %s %s: %q", view.Name, state, redact.Truncate(cmp.Or(view.Spec.Prompt, view.Spec.Flow), 500))
}
