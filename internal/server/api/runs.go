package api

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/server/auth"
)

// cancelWaitTimeout limits how long a cancel request waits for the run to end.
const cancelWaitTimeout = 5 * time.Second

type runHandler struct{ *Deps }

func (h runHandler) register(api huma.API) {
	route(api, "startRun", http.MethodPost, "/api/runs", "Start a turn or a flow", h.start, statusCreated, allowLargeField("input"))
	route(api, "listRuns", http.MethodGet, "/api/runs", "List runs, newest first", h.list)
	route(api, "getRun", http.MethodGet, "/api/runs/{id}", "Get a run", h.get)
	route(api, "cancelRun", http.MethodPost, "/api/runs/{id}/cancel", "Cancel a run", h.cancel)
	route(api, "repeatRun", http.MethodPost, "/api/runs/{id}/again", "Start the same work anew, as your own run with no chat", h.repeat, statusCreated)
	route(api, "getRunFlow", http.MethodGet, "/api/runs/{id}/flow", "Get the flow that a run was started with, and its text", h.getFlow)
	route(api, "getRunFile", http.MethodGet, "/api/runs/{id}/files/{number}", "Download a file that a flow's run has kept", h.getFile)
	route(api, "resolveRun", http.MethodPost, "/api/runs/{id}/resolve", "Settle an interrupted step", h.resolve)
}

func (h runHandler) get(_ context.Context, in *IDParam) (*response[client.Run], error) {
	return h.getRun(in.ID)
}

func (d *Deps) getRun(id string) (*response[client.Run], error) {
	r, err := d.Runs.Get(id)
	return &response[client.Run]{d.toRun(r)}, err
}

func (h runHandler) cancel(ctx context.Context, in *struct {
	IDParam
	Body *client.CancelRequest
},
) (*response[client.Run], error) {
	if status, _ := h.Runs.Status(in.ID); status != run.Cancelled {
		cancel := run.Cancel{By: auth.Principal(ctx).String(), Force: in.Body != nil && in.Body.Force}
		if err := h.Runner.Cancel(in.ID, cancel); err != nil {
			return nil, err
		}
		waitCtx, stop := context.WithTimeout(ctx, cancelWaitTimeout)
		defer stop()
		h.waitForStatus(waitCtx, in.ID, run.Status.Ended)
	}
	return h.get(ctx, &in.IDParam)
}

func (h runHandler) resolve(ctx context.Context, in *struct {
	IDParam
	Body client.ResolveRequest
},
) (*response[client.Run], error) {
	if err := h.Runner.Resolve(in.ID, run.Resolve{Path: in.Body.Step, Action: in.Body.Action, By: auth.Principal(ctx).String()}); err != nil {
		return nil, err
	}
	return h.get(ctx, &in.IDParam)
}

func (h runHandler) getFlow(_ context.Context, in *IDParam) (*response[client.Flow], error) {
	r, err := h.Runs.Get(in.ID)
	if err == nil && r.Program == "" {
		err = errs.Refuse(errs.ErrNotFound, "run %s is one turn of an agent, and has no flow", r.ID)
	}
	entry := flowrepo.Entry{Program: r.Program, Version: r.Version}
	if err == nil {
		entry.Flow, err = h.Flows.Program(r.Program)
	}
	return flowHandler(h).withSource(entry, err)
}

// waitForStatus returns when wanted accepts the run's status, the status cannot be read, or ctx is done.
func (d *Deps) waitForStatus(ctx context.Context, id string, wanted func(run.Status) bool) {
	d.Events.WaitUntil(ctx, id, func() bool {
		status, err := d.Runs.Status(id)
		return err != nil || wanted(status)
	})
}

func endedOrInterrupted(status run.Status) bool { return status.Ended() || status == run.Interrupted }

func (d *Deps) toRun(r run.Run) client.Run {
	out := client.Run{
		ID: r.ID, Status: string(r.Status), Output: r.Output, Error: r.Error,
		Agent: r.Agent, Prompt: r.Prompt, Flow: r.Flow, Version: r.Version, Input: r.Input,
		Source: r.Origin.Source, Sender: r.Origin.Sender, Created: r.Created, Started: r.Started, Ended: r.Ended,
		Conversation: conversationName(r.Origin.Person(), cmp.Or(r.Origin.Conversation, r.Origin.StartedIn)), Usage: r.Metadata.Usage,
		Background: r.Origin.StartedIn != "" && r.Origin.Git == "", Person: d.Access.Name(r.Origin.Person()),
		Project: r.Metadata.Project, Changes: r.Metadata.Changes, Skipped: r.Metadata.Skipped,
	}
	if r.Origin.Conversation != "" {
		out.Session = r.Origin.Generation + 1
	}
	out.Kept = toKeptFiles(r.Metadata.Files)
	if r.Origin.Schedule != nil {
		out.Schedule = r.Origin.Schedule.Name
	}
	for _, attachment := range r.Origin.Attachments {
		out.Files = append(out.Files, cmp.Or(attachment.Name, "file"))
	}
	if r.Origin.ReplyTo != nil {
		out.Chat = r.Origin.ReplyTo.String()
	}
	return out
}
