package api

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/config"
	"errand/internal/config/yamlfile"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/server/auth"
	"errand/internal/source/schedule"
)

type scheduleHandler struct{ *Deps }

func (h scheduleHandler) register(api huma.API) {
	route(api, "listSchedules", http.MethodGet, "/api/schedules", "List the schedules, with their next times", h.list)
	route(api, "addSchedule", http.MethodPost, "/api/schedules", "Store a schedule", h.add, statusCreated)
	route(api, "getSchedule", http.MethodGet, "/api/schedules/{id}", "Get a schedule", h.handleByName(h.Scheduler.Get))
	route(api, "editSchedule", http.MethodPut, "/api/schedules/{id}", "Replace a stored schedule's definition, and keep its history", h.edit)
	route(api, "removeSchedule", http.MethodDelete, "/api/schedules/{id}", "Remove a stored schedule, with its history", h.remove)
	route(api, "pauseSchedule", http.MethodPost, "/api/schedules/{id}/pause", "Stop a schedule's ticks", h.handleByName(h.Scheduler.Pause))
	route(api, "resumeSchedule", http.MethodPost, "/api/schedules/{id}/resume", "Let a schedule go on from now", h.handleByName(h.Scheduler.Resume))
	route(api, "runSchedule", http.MethodPost, "/api/schedules/{id}/run", "Start a schedule's run now", h.run, statusCreated)
	route(api, "listTicks", http.MethodGet, "/api/schedules/{id}/ticks", "List a schedule's ticks, newest first", h.ticks)
}

func (h scheduleHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.Schedule], error) {
	views, err := h.Scheduler.List(auth.Principal(ctx), in.Cursor, in.Limit+1)
	listed := newPage(views, in.Limit, func(v schedule.View) client.Schedule {
		out, failed := h.toSchedule(v)
		err = cmp.Or(err, failed)
		return out
	}, func(v schedule.View) string { return v.Name })
	return listed, err
}

// handleByName turns a Service method that takes a schedule's name into a route handler.
func (h scheduleHandler) handleByName(do func(identity.Principal, string) (schedule.View, error)) func(context.Context, *IDParam) (*response[client.Schedule], error) {
	return func(ctx context.Context, in *IDParam) (*response[client.Schedule], error) {
		return h.respond(do(auth.Principal(ctx), in.ID))
	}
}

func (h scheduleHandler) respond(view schedule.View, err error) (*response[client.Schedule], error) {
	if err != nil {
		return nil, err
	}
	out, err := h.toSchedule(view)
	return &response[client.Schedule]{out}, err
}

// toSpec converts a request, and fills in the defaults.
func toSpec(r client.ScheduleRequest) (config.Schedule, error) {
	defaults := config.DefaultSchedule()
	spec := config.Schedule{
		Cron: r.Cron, At: r.At, Zone: r.Zone, Agent: r.Agent, Prompt: r.Prompt, Flow: r.Flow, Input: r.Input, To: r.To, Project: r.Project,
		Missed: cmp.Or(r.Missed, defaults.Missed), Overlap: cmp.Or(r.Overlap, defaults.Overlap), Session: cmp.Or(r.Session, defaults.Session),
		IdleTimeout: defaults.IdleTimeout, MaySchedule: r.MaySchedule,
	}
	if len(r.OnlyIf) > 0 {
		spec.OnlyIf = r.OnlyIf
	}
	for _, field := range []struct {
		key, text string
		into      *time.Duration
	}{{"every", r.Every, &spec.Every}, {"grace", r.Grace, &spec.Grace}, {"idle_timeout", r.IdleTimeout, &spec.IdleTimeout}} {
		if field.text == "" {
			continue
		}
		var err error
		if *field.into, err = yamlfile.ParseDuration(field.text); err != nil {
			return spec, errs.Refuse(errs.ErrInvalid, "%s %v", field.key, err)
		}
	}
	return spec, nil
}

func (h scheduleHandler) add(ctx context.Context, in *struct{ Body client.ScheduleRequest }) (*response[client.Schedule], error) {
	spec, err := toSpec(in.Body)
	if err != nil {
		return nil, err
	}
	by := auth.Principal(ctx)
	if spec.Flow == "" && spec.Project != "" {
		rights, err := h.Access.Rights(by, nil)
		if err == nil {
			err = rights.CheckProject(spec.Project)
		}
		if err != nil {
			return nil, err
		}
	}
	return h.respond(h.Scheduler.Add(by, in.Body.Name, spec, run.Origin{Name: by.Name}))
}

func (h scheduleHandler) edit(ctx context.Context, in *struct {
	IDParam
	Body client.ScheduleEdit
},
) (*response[client.Schedule], error) {
	by := auth.Principal(ctx)
	old, err := h.Scheduler.Get(by, in.ID)
	if err != nil {
		return nil, err
	}
	if in.Body.Name != "" && in.Body.Name != in.ID {
		return nil, errs.Refuse(errs.ErrInvalid, "a schedule cannot be renamed; leave the name out, or add a new schedule")
	}
	spec, err := toSpec(in.Body.ScheduleRequest)
	if err != nil {
		return nil, err
	}
	// The caller has read the command with its secrets masked.
	if slices.EqualFunc(spec.OnlyIf, old.Spec.OnlyIf, func(given, stored string) bool { return given == h.Redactor.String(stored) }) {
		spec.OnlyIf = old.Spec.OnlyIf
	}
	return h.respond(h.Scheduler.Edit(by, in.ID, in.Body.Revision, spec))
}

func (h scheduleHandler) remove(ctx context.Context, in *IDParam) (*struct{}, error) {
	_, err := h.Scheduler.Remove(auth.Principal(ctx), in.ID)
	return nil, err
}

func (h scheduleHandler) run(ctx context.Context, in *actionParams) (*response[client.Run], error) {
	id, err := h.Scheduler.RunNow(auth.Principal(ctx), in.ID, in.key(ctx, "schedule", in.ID))
	if err != nil {
		return nil, err
	}
	return h.getRun(id)
}

func (h scheduleHandler) ticks(ctx context.Context, in *sublistParams) (*pageResponse[client.Tick], error) {
	view, err := h.Scheduler.Get(auth.Principal(ctx), in.ID)
	before, badCursor := in.numericCursor()
	if err = cmp.Or(err, badCursor); err != nil {
		return nil, err
	}
	rows, err := h.Schedules.Ticks(in.ID, time.UnixMicro(before), in.Limit+1)
	return newPage(rows, in.Limit, func(t domain.Tick) client.Tick { return toTick(t, view.Zone) },
		func(t domain.Tick) string { return strconv.FormatInt(t.At.UnixMicro(), 10) }), err
}

func toTick(t domain.Tick, zone *time.Location) client.Tick {
	outcome := cmp.Or(string(t.Status), string(t.Outcome))
	if t.Silent && t.Status == run.Succeeded {
		outcome = "silent"
	}
	return client.Tick{At: t.At.In(zone), Outcome: outcome, Run: t.Run, Reason: t.Reason, Manual: t.Manual, Count: t.Count}
}

// toSchedule converts a view for the API. It masks secrets that the config may have put into the schedule.
func (h scheduleHandler) toSchedule(v schedule.View) (client.Schedule, error) {
	spec := v.Spec
	out := client.Schedule{
		ScheduleRequest: client.ScheduleRequest{
			Name: v.Name, Cron: spec.Cron, Every: formatDuration(spec.Every), At: spec.At, Zone: v.Zone.String(),
			Agent: spec.Agent, Prompt: h.Redactor.String(spec.Prompt), Flow: spec.Flow, Input: maps.Clone(spec.Input),
			Missed: spec.Missed, Grace: formatDuration(spec.Grace), Overlap: spec.Overlap, Session: spec.Session,
			OnlyIf: slices.Clone(spec.OnlyIf), IdleTimeout: cmp.Or(formatDuration(spec.IdleTimeout), "0s"), MaySchedule: spec.MaySchedule,
			Project: spec.Project,
		},
		Revision: v.Revision, Stored: v.Stored, Owner: h.Access.Name(v.Owner), Status: "active", Reason: v.Paused, Next: append([]time.Time{}, v.Next...),
	}
	for key, value := range out.Input {
		out.Input[key] = h.Redactor.String(value)
	}
	for i, word := range out.OnlyIf {
		out.OnlyIf[i] = h.Redactor.String(word)
	}
	if v.Zone == time.Local {
		out.Zone = ""
	}
	if v.ReplyTo != nil {
		out.To, out.FromChat = v.ReplyTo.String(), spec.To == ""
	}
	if at, err := time.Parse(time.RFC3339, spec.At); err == nil {
		out.At = at.In(v.Zone).Format(time.RFC3339)
	}
	if v.Paused != "" {
		out.Status, out.PausedItself = "paused", v.PausedItself()
	} else if len(v.Next) == 0 {
		out.Status = "done"
	}
	last, err := h.Schedules.Ticks(v.Name, time.Time{}, 1)
	if len(last) > 0 {
		out.Last = new(toTick(last[0], v.Zone))
	}
	return out, err
}

// formatDuration omits trailing zero units, so it writes "1h" for "1h0m0s". It returns "" for zero.
func formatDuration(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return zeroUnits.ReplaceAllString(d.String(), "$1")
}

var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)
