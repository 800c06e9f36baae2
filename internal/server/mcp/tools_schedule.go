package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"errand/internal/core/run"
	"errand/internal/source/schedule"
)

// maxAddedSchedules is how many schedules one run may add.
const maxAddedSchedules = 10

// ScheduleInput is the input of schedule_add. It is exported because schema generation skips unexported
// embedded structs.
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
		addTool(server, "schedule_add", description, scoped(c, c.addSchedule))
	} else {
		addTool(server, "schedule_add", description, func(ctx context.Context, in ScheduleInput) (string, error) {
			return scoped(c, c.addSchedule)(ctx, directScheduleInput{ScheduleInput: in})
		})
	}
	addTool(server, "schedule_list", "Tell the present time, and list this conversation's schedules.", scoped(c, c.listSchedules))
	addTool(server, "schedule_change", "Pause, resume or remove one of this conversation's schedules.", scoped(c, c.changeSchedule))
}

func (c *caller) addSchedule(_ context.Context, scope *scope, in directScheduleInput) (string, error) {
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
	if err := c.useQuota("new schedules", maxAddedSchedules); err != nil {
		return "", err
	}
	var view schedule.View
	spec, err := schedule.ParseTiming(kind, when, in.Zone, c.config.Load().Location())
	if err == nil {
		spec.Agent, spec.Prompt, spec.To = in.Agent, in.Prompt, in.To
		view, err = scope.addSchedule(spec)
	}
	if err != nil {
		return "", fmt.Errorf("%w. %s", err, c.describeNow())
	}
	return describeSchedule(view), nil
}

func (c *caller) listSchedules(_ context.Context, scope *scope, _ struct{}) (string, error) {
	views, err := scope.listSchedules()
	lines := []string{fmt.Sprintf("%s There are %d schedules.", c.describeNow(), len(views))}
	for _, view := range views {
		lines = append(lines, describeSchedule(view))
	}
	return strings.Join(lines, "\n"), err
}

func (c *caller) changeSchedule(_ context.Context, scope *scope, in changeScheduleInput) (string, error) {
	view, err := scope.changeSchedule(in.Name, in.Action)
	if in.Action == "remove" {
		return "It is removed.", err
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
	return fmt.Sprintf("Schedule %s %s: %.500q", view.Name, state, cmp.Or(view.Spec.Prompt, view.Spec.Flow))
}
