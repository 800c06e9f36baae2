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
	"errand/internal/storage/store"
	"errand/internal/text/redact"
)

type schedules struct {
	store     *store.DB
	scheduler schedule.Service
	redactor  *redact.Redactor
}

func (h schedules) register(api huma.API) {
	route(api, "listSchedules", http.MethodGet, "/api/schedules", "List the schedules, with their next times", h.list)
	route(api, "addSchedule", http.MethodPost, "/api/schedules", "Store a schedule", h.add, created)
	route(api, "getSchedule", http.MethodGet, "/api/schedules/{id}", "Get a schedule", h.byName(h.scheduler.Get))
	route(api, "removeSchedule", http.MethodDelete, "/api/schedules/{id}", "Remove a stored schedule, with its history", h.remove)
	route(api, "pauseSchedule", http.MethodPost, "/api/schedules/{id}/pause", "Stop a schedule's ticks", h.byName(h.scheduler.Pause))
	route(api, "resumeSchedule", http.MethodPost, "/api/schedules/{id}/resume", "Let a schedule go on from now", h.byName(h.scheduler.Resume))
	route(api, "runSchedule", http.MethodPost, "/api/schedules/{id}/run", "Start a schedule's run now", h.run, created)
	route(api, "listTicks", http.MethodGet, "/api/schedules/{id}/ticks", "List a schedule's ticks, newest first", h.ticks)
}

func (h schedules) list(ctx context.Context, in *Paging) (*reply[client.Page[client.Schedule]], error) {
	views, err := h.scheduler.List(auth.Principal(ctx), in.Cursor, in.Limit+1)
	listed := page(views, in.Limit, func(v schedule.View) client.Schedule {
		shown, failed := h.show(v)
		err = cmp.Or(err, failed)
		return shown
	}, func(v schedule.View) string { return v.Name })
	return listed, err
}

func (h schedules) byName(do func(identity.Principal, string) (schedule.View, error)) func(context.Context, *ByID) (*reply[client.Schedule], error) {
	return func(ctx context.Context, in *ByID) (*reply[client.Schedule], error) {
		return h.answer(do(auth.Principal(ctx), in.ID))
	}
}

func (h schedules) answer(view schedule.View, err error) (*reply[client.Schedule], error) {
	if err != nil {
		return nil, err
	}
	shown, err := h.show(view)
	return &reply[client.Schedule]{shown}, err
}

func (h schedules) add(ctx context.Context, in *struct{ Body client.ScheduleRequest }) (*reply[client.Schedule], error) {
	r, usual := in.Body, config.DefaultSchedule()
	spec := config.Schedule{
		Cron: r.Cron, At: r.At, Zone: r.Zone, Agent: r.Agent, Prompt: r.Prompt, Flow: r.Flow, Input: r.Input, To: r.To,
		Missed: cmp.Or(r.Missed, usual.Missed), Overlap: cmp.Or(r.Overlap, usual.Overlap), Session: cmp.Or(r.Session, usual.Session),
		IdleTimeout: usual.IdleTimeout, MaySchedule: r.MaySchedule,
	}
	if len(r.OnlyIf) > 0 {
		spec.OnlyIf = r.OnlyIf
	}
	for _, span := range []struct {
		key, text string
		into      *time.Duration
	}{{"every", r.Every, &spec.Every}, {"grace", r.Grace, &spec.Grace}, {"idle_timeout", r.IdleTimeout, &spec.IdleTimeout}} {
		if span.text == "" {
			continue
		}
		var err error
		if *span.into, err = yamlfile.ParseDuration(span.text); err != nil {
			return nil, errs.Refuse(errs.ErrInvalid, "%s %v", span.key, err)
		}
	}
	return h.answer(h.scheduler.Add(auth.Principal(ctx), r.Name, spec, run.Origin{}))
}

func (h schedules) remove(ctx context.Context, in *ByID) (*struct{}, error) {
	_, err := h.scheduler.Remove(auth.Principal(ctx), in.ID)
	return nil, err
}

func (h schedules) run(ctx context.Context, in *struct {
	ByID
	Repeatable
},
) (*reply[client.Run], error) {
	id, err := h.scheduler.RunNow(auth.Principal(ctx), in.ID, in.key("schedule", in.ID))
	if err != nil {
		return nil, err
	}
	r, err := h.store.Runs.Get(id)
	return &reply[client.Run]{showRun(r)}, err
}

func (h schedules) ticks(ctx context.Context, in *struct {
	ByID
	Paging
},
) (*reply[client.Page[client.Tick]], error) {
	view, err := h.scheduler.Get(auth.Principal(ctx), in.ID)
	before, badCursor := in.number()
	if err = cmp.Or(err, badCursor); err != nil {
		return nil, err
	}
	rows, err := h.store.Schedules.Ticks(in.ID, time.UnixMicro(before), in.Limit+1)
	return page(rows, in.Limit, func(t domain.Tick) client.Tick { return showTick(t, view.Zone) },
		func(t domain.Tick) string { return strconv.FormatInt(t.At.UnixMicro(), 10) }), err
}

func showTick(t domain.Tick, zone *time.Location) client.Tick {
	outcome := cmp.Or(string(t.Status), string(t.Outcome))
	if t.Silent && t.Status == run.Succeeded {
		outcome = "silent"
	}
	return client.Tick{At: t.At.In(zone), Outcome: outcome, Run: t.Run, Reason: t.Reason, Manual: t.Manual, Count: t.Count}
}

// show masks the secrets that the config may have put into a schedule.
func (h schedules) show(v schedule.View) (client.Schedule, error) {
	spec := v.Spec
	shown := client.Schedule{
		ScheduleRequest: client.ScheduleRequest{
			Name: v.Name, Cron: spec.Cron, Every: span(spec.Every), At: spec.At, Zone: v.Zone.String(),
			Agent: spec.Agent, Prompt: h.redactor.String(spec.Prompt), Flow: spec.Flow, Input: maps.Clone(spec.Input),
			Missed: spec.Missed, Grace: span(spec.Grace), Overlap: spec.Overlap, Session: spec.Session,
			OnlyIf: slices.Clone(spec.OnlyIf), IdleTimeout: cmp.Or(span(spec.IdleTimeout), "0s"), MaySchedule: spec.MaySchedule,
		},
		Stored: v.Stored, Owner: v.Owner.String(), Status: "active", Reason: v.Paused, Next: append([]time.Time{}, v.Next...),
	}
	for key, value := range shown.Input {
		shown.Input[key] = h.redactor.String(value)
	}
	for i, word := range shown.OnlyIf {
		shown.OnlyIf[i] = h.redactor.String(word)
	}
	if v.Zone == time.Local {
		shown.Zone = ""
	}
	if v.ReplyTo != nil {
		shown.To = v.ReplyTo.String()
	}
	if v.Paused != "" {
		shown.Status = "paused"
	} else if len(v.Next) == 0 {
		shown.Status = "done"
	}
	last, err := h.store.Schedules.Ticks(v.Name, time.Time{}, 1)
	if len(last) > 0 {
		shown.Last = new(showTick(last[0], v.Zone))
	}
	return shown, err
}

// span writes a duration as a person would, and zero as nothing.
func span(d time.Duration) string {
	if d == 0 {
		return ""
	}
	return zeroUnits.ReplaceAllString(d.String(), "$1")
}

var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)
