package api

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/channel"
	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/server/httplimit"
)

type triggerHandler struct{ *Deps }

func (h triggerHandler) register(api huma.API) {
	route(api, "listTriggers", http.MethodGet, "/api/triggers", "List the triggers", h.list)
	route(api, "listFirings", http.MethodGet, "/api/triggers/{id}/history", "List a trigger's events and what came of each, newest first", h.history)
	route(api, "testTrigger", http.MethodPost, "/api/triggers/{id}/test", "Say what a trigger would do with a payload", h.test)
}

func toFiring(f domain.Firing) client.Firing {
	return client.Firing{At: f.At, Event: f.Event, Outcome: string(f.Outcome), Run: f.Run, Reason: f.Reason}
}

func (h triggerHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Trigger], error) {
	names := slices.DeleteFunc(h.Triggers.Names(), func(name string) bool { return name <= in.Cursor })
	var triggers []client.Trigger
	for _, name := range names[:min(len(names), in.Limit+1)] {
		t, err := h.Triggers.Get(name)
		if err != nil {
			continue // The config has just changed.
		}
		out := client.Trigger{Name: name, From: t.From, Events: t.Events, Agent: t.Agent, Flow: t.Flow}
		if last, err := h.Inbox.Firings(name, "", 1); err != nil {
			return nil, err
		} else if len(last) > 0 {
			out.Last = new(toFiring(last[0]))
		}
		triggers = append(triggers, out)
	}
	return newPage(triggers, in.Limit, func(t client.Trigger) client.Trigger { return t }, func(t client.Trigger) string { return t.Name }), nil
}

func (h triggerHandler) history(_ context.Context, in *sublistParams) (*pageResponse[client.Firing], error) {
	if _, err := h.Triggers.Get(in.ID); err != nil {
		return nil, err
	}
	firings, err := h.Inbox.Firings(in.ID, in.Cursor, in.Limit+1)
	return newPage(firings, in.Limit, toFiring, func(f domain.Firing) string { return f.ID }), err
}

func (h triggerHandler) test(_ context.Context, in *struct {
	IDParam
	Body client.TriggerTest
}) (*response[client.TriggerPlan], error) {
	if len(in.Body.Payload) > channel.MaxHookSize {
		return nil, errs.Refuse(errs.ErrTooLarge, "the payload is over the limit of %d MiB", channel.MaxHookSize>>20)
	}
	firing, r, err := h.Triggers.Test(in.ID, in.Body.Event, []byte(in.Body.Payload))
	plan := client.TriggerPlan{Firing: toFiring(firing), Agent: r.Agent, Flow: r.Flow, Input: r.Input, Person: r.Origin.Name}
	if r.Prompt != "" {
		plan.Prompt = r.Prompt + r.Origin.Warning
	}
	if to := r.Origin.ReplyTo; to != nil {
		plan.To = to.String()
	}
	return &response[client.TriggerPlan]{plan}, err
}

// post serves POST /triggers/NAME, which takes the trigger's secret in place of a token.
func (h triggerHandler) post(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	secret := h.Triggers.Secret(name)
	if secret == "" || h.Stop == nil { // An embedded server would end before the run.
		httplimit.WriteProblem(w, http.StatusNotFound, "no trigger of that name has a secret")
		return
	}
	hook, status, err := channel.ReadHook(w, r, secret)
	if err != nil {
		httplimit.WriteProblem(w, status, err.Error())
		return
	}
	firing, err := h.Triggers.Post(name, r.Header, hook)
	switch {
	case errs.IsRefusal(err):
		httplimit.WriteProblem(w, httplimit.Status(err), err.Error())
	case err != nil:
		httplimit.WriteProblem(w, http.StatusServiceUnavailable, "the event could not be stored; send it again")
	case firing.Outcome == domain.FiringLimited:
		w.Header().Set("Retry-After", "60")
		httplimit.WriteProblem(w, http.StatusTooManyRequests, firing.Reason)
	case firing.Outcome == domain.FiringFailed:
		httplimit.WriteProblem(w, http.StatusUnprocessableEntity, firing.Reason)
	default:
		w.Header().Set("Content-Type", "application/json")
		if firing.Outcome == domain.FiringStarted {
			w.WriteHeader(http.StatusAccepted)
		}
		_ = json.NewEncoder(w).Encode(toFiring(firing)) // The sender may be gone.
	}
}
