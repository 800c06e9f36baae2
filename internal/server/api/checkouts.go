package api

import (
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
	"errand/internal/host/git"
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

// eventsOfSteps returns the events of one type from the chosen steps, without their patches.
func (h checkoutHandler) eventsOfSteps(in *stepParams, kind trace.Type) (found []trace.Event, err error) {
	for after, more := int64(0), true; more && err == nil; {
		var events []trace.Event
		events, err = h.Events.List(in.ID, after, eventsPerRead)
		more = len(events) == eventsPerRead
		for _, e := range events {
			rest, isInside := strings.CutPrefix(e.Step, in.Step)
			if after, e.Result = e.Seq, ""; e.Type == kind && isInside && (in.Step == "" || rest == "" || rest[0] == '.' || rest[0] == '[') {
				found = append(found, e)
			}
		}
	}
	return found, err
}

type diffResponse struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

// diff joins the changes of a run's steps into one patch for each checkout.
func (h checkoutHandler) diff(ctx context.Context, in *stepParams) (*diffResponse, error) {
	events, err := h.eventsOfSteps(in, trace.Diff)
	if err != nil {
		return nil, err
	}
	type span struct{ from, to string }
	var ids []string
	spans := map[string]span{}
	for _, e := range events {
		from, to, _ := strings.Cut(e.Input, "..")
		if earlier, found := spans[e.ID]; found {
			from = earlier.from
		} else {
			ids = append(ids, e.ID)
		}
		spans[e.ID] = span{from, to}
	}
	var patch strings.Builder
	for _, id := range ids {
		if patch.Len() > git.MaxPatch {
			return nil, errs.Refuse(errs.ErrTooLarge, "the diff is over the limit of %d MiB; ask for one step", git.MaxPatch>>20)
		}
		if err := h.Checkouts.WritePatch(ctx, id, spans[id].from, spans[id].to, &patch); err != nil {
			return nil, err
		}
	}
	return &diffResponse{diffType, []byte(h.Redactor.String(patch.String()))}, nil
}

func (h checkoutHandler) open(ctx context.Context, in *stepParams) (*response[client.OpenedCheckout], error) {
	events, err := h.eventsOfSteps(in, trace.Checkout)
	if err != nil {
		return nil, err
	} else if len(events) == 0 {
		return nil, errs.Refuse(errs.ErrNotFound, "run %s has not worked in a checkout; `errand checkouts` lists the runs that have", in.ID)
	}
	last := events[len(events)-1]
	if events[0].ID != last.ID {
		return nil, errs.Refuse(errs.ErrInvalid, "run %s has several checkouts; name a step, such as %s", in.ID, last.Step)
	}
	info, err := h.Checkouts.Open(ctx, last.ID, auth.Principal(ctx).Person)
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
