package api

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/checkout"
	"errand/internal/server/auth"
)

type checkoutHandler struct{ *Deps }

func (h checkoutHandler) register(api huma.API) {
	route(api, "getRunDiff", http.MethodGet, "/api/runs/{id}/diff", "Get what a run has changed in its checkout", h.diff, func(o *huma.Operation) {
		o.Responses = map[string]*huma.Response{"200": {
			Description: "A patch for git apply. It is empty if nothing has changed.",
			Content:     map[string]*huma.MediaType{diffType: {Schema: &huma.Schema{Type: huma.TypeString}}},
		}}
	})
	route(api, "openCheckout", http.MethodPost, "/api/runs/{id}/open", "Bring back a run's checkout, and say how to go on there", h.open)
	route(api, "listCheckouts", http.MethodGet, "/api/checkouts", "List the checkouts", h.list)
	route(api, "pruneCheckouts", http.MethodPost, "/api/checkouts/prune", "Remove the folders of idle checkouts, and keep their work", h.prune)
}

const diffType = "text/x-diff"

type stepParams struct {
	IDParam
	Step string `query:"step" maxLength:"1000" doc:"Only this step and the steps inside it, such as each[2] for one pass."`
}

// passOf returns the path of the innermost pass that has a step, or else that of the step.
func passOf(step string) string { return cmp.Or(step[:strings.LastIndexByte(step, ']')+1], step) }

// eventsOfSteps returns the events of one type from the chosen steps, without their patches.
func (d *Deps) eventsOfSteps(in *stepParams, kind trace.Type) (found []trace.Event, err error) {
	if _, err := d.Runs.Status(in.ID); err != nil {
		return nil, err
	}
	isKnown := in.Step == ""
	for e, err := range d.Events.After(in.ID, 0) {
		if err != nil {
			return nil, err
		}
		rest, isInside := strings.CutPrefix(e.Step, in.Step)
		isInside = isInside && (in.Step == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
		if e.Result, isKnown = "", isKnown || isInside; e.Type == kind && isInside {
			found = append(found, e)
		}
	}
	if !isKnown {
		return nil, errs.Refuse(errs.ErrNotFound, "run %s has no step %q; `errand show %[1]s` lists its steps", in.ID, in.Step)
	}
	return found, nil
}

// eventsOfOneCheckout is like eventsOfSteps, and refuses steps that have several checkouts.
func (h checkoutHandler) eventsOfOneCheckout(in *stepParams, kind trace.Type) ([]trace.Event, error) {
	found, err := h.eventsOfSteps(in, kind)
	if i := slices.IndexFunc(found, func(e trace.Event) bool { return e.ID != found[0].ID }); i >= 0 {
		return nil, errs.Refuse(errs.ErrInvalid, "run %s has several checkouts; name a step or a pass, such as %s", in.ID, passOf(found[i].Step))
	}
	return found, err
}

// statesOf returns the states of a checkout before the first of some diff events, and after the last.
func statesOf(events []trace.Event) (from, to string) {
	from, _, _ = strings.Cut(events[0].Input, "..")
	_, to, _ = strings.Cut(events[len(events)-1].Input, "..")
	return from, to
}

type diffResponse struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// diff joins the changes of a run's steps into one patch.
func (h checkoutHandler) diff(ctx context.Context, in *stepParams) (*diffResponse, error) {
	events, err := h.eventsOfOneCheckout(in, trace.Diff)
	var patch strings.Builder
	if err == nil && len(events) > 0 {
		from, to := statesOf(events)
		err = h.Checkouts.WritePatch(ctx, events[0].ID, from, to, &patch)
	}
	return &diffResponse{diffType, []byte(h.Redactor.String(patch.String()))}, err
}

func (h checkoutHandler) open(ctx context.Context, in *stepParams) (*response[client.OpenedCheckout], error) {
	events, err := h.eventsOfOneCheckout(in, trace.Checkout)
	if err != nil {
		return nil, err
	} else if len(events) == 0 {
		return nil, errs.Refuse(errs.ErrNotFound, "run %s has not worked in a checkout; `errand checkouts` lists the runs that have", in.ID)
	}
	info, err := h.Checkouts.Open(ctx, events[0].ID, auth.Principal(ctx).Person)
	if err != nil {
		return nil, err
	}
	r, err := h.Runs.Get(in.ID)
	if err != nil {
		return nil, err
	}
	opened := client.OpenedCheckout{Checkout: toCheckout(info)}
	if opened.Conversation = conversationName(r.Origin.Person(), r.Origin.Conversation); r.Origin.Source == "chat" && r.SharesSession() {
		opened.Conversation = strings.TrimSuffix(r.Origin.ReplyTo.Channel+"/"+r.Origin.ReplyTo.Chat+"/"+r.Origin.ReplyTo.Thread, "/")
	}
	opened.Resume, err = h.resumeCommand(r, info.ID)
	return &response[client.OpenedCheckout]{opened}, err
}

// resumeCommand returns the command that opens a turn's session in its agent's own terminal, or nil.
func (h checkoutHandler) resumeCommand(r run.Run, checkoutID string) ([]string, error) {
	cfg := h.Access.Config()
	entry := cfg.Agents[r.Agent]
	steps, err := h.Runs.Steps(r.ID, 0, math.MaxInt32)
	if entry == nil || len(steps) == 0 {
		return nil, err
	}
	session, err := h.Conversations.Session(steps[len(steps)-1].Progress.Session)
	command := h.ResumeCommand(entry.Preset, session.ID)
	if command == nil || cfg.Sandbox.Merge(entry.Sandbox).Off {
		return command, err
	}
	// The session is in the sandbox's private home, which is safe to use only from inside.
	return slices.Concat([]string{"errand", "--config", cfg.File, "sandbox", r.Agent, "--checkout", checkoutID, "--"}, command), err
}

func (h checkoutHandler) list(_ context.Context, in *PageParams) (*pageResponse[client.Checkout], error) {
	all, err := h.Checkouts.List(in.Cursor, in.Limit+1)
	return newPage(all, in.Limit, toCheckout, func(c checkout.Info) string { return c.ID }), err
}

func (h checkoutHandler) prune(ctx context.Context, _ *struct{}) (*response[client.PrunedCheckouts], error) {
	removed, err := h.Checkouts.Prune(ctx, true)
	return &response[client.PrunedCheckouts]{client.PrunedCheckouts{Removed: removed}}, err
}

func toCheckout(c checkout.Info) client.Checkout {
	return client.Checkout{
		ID: c.ID, Project: c.Project, Branch: c.Branch, Person: c.Person, LastRun: c.LastRun, Used: c.Used, Unpushed: c.HasUnpushedWork(), Dir: c.Dir,
	}
}
