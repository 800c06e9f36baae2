package api

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
	"errand/internal/storage/store"
)

// cancelPatience is how long a cancel waits for its run to end before it answers.
const cancelPatience = 5 * time.Second

type runs struct {
	store   *store.DB
	runner  *runner.Runner
	library *flowrepo.Repo
}

func (h runs) register(api huma.API) {
	route(api, "startRun", http.MethodPost, "/api/runs", "Start a turn or a flow", h.start, created, allowLargeField("input"))
	route(api, "listRuns", http.MethodGet, "/api/runs", "List runs, newest first", h.list)
	route(api, "getRun", http.MethodGet, "/api/runs/{id}", "Get a run", h.get)
	route(api, "cancelRun", http.MethodPost, "/api/runs/{id}/cancel", "Cancel a run", h.cancel)
	route(api, "repeatRun", http.MethodPost, "/api/runs/{id}/again", "Start the same work anew, as your own run with no chat", h.again, created)
	route(api, "getRunFlow", http.MethodGet, "/api/runs/{id}/flow", "Get the flow that a run was started with, and its text", h.flow)
	route(api, "resolveRun", http.MethodPost, "/api/runs/{id}/resolve", "Settle an interrupted step", h.resolve)
}

// ByID is the parameter of every route about one thing.
type ByID struct {
	ID string `path:"id"`
}

type started struct {
	Status int
	Body   client.Run
}

func (h runs) start(ctx context.Context, in *struct {
	Repeatable
	Wait bool `query:"wait" doc:"Answer when the run has ended or is interrupted."`
	Body client.RunRequest
},
) (*started, error) {
	id, isNew, err := h.submit(auth.Principal(ctx), in.Body, in.key("api"))
	status := http.StatusCreated
	if err == nil && !isNew {
		status, err = http.StatusOK, h.checkRepeat(auth.Principal(ctx), in.Body, id)
	}
	if err != nil {
		return nil, err
	}
	if in.Wait {
		h.await(ctx, id, settled)
	}
	r, err := h.store.Runs.Get(id)
	return &started{status, showRun(r)}, err
}

// submit starts a run, or returns the run that the key has already started. The key is looked up first, so
// that a repeat gets its run even if the queue is full or the flow has been withdrawn.
func (h runs) submit(by identity.Principal, body client.RunRequest, key string) (id string, isNew bool, err error) {
	if key != "" {
		if id, known, err := h.store.Inbox.Lookup(key); known || err != nil {
			return id, false, err
		}
	}
	request, err := h.request(by, body)
	if err != nil {
		return "", false, err
	}
	request.Key = key
	return h.runner.Submit(request)
}

// checkRepeat refuses a request that asks for other work than the run that its key has started.
// A published flow may have gained a version in between.
func (h runs) checkRepeat(by identity.Principal, body client.RunRequest, id string) error {
	first, err := h.store.Runs.Get(id)
	if err != nil {
		return err
	}
	var repeat run.Run
	request, err := h.request(by, body)
	if err == nil {
		repeat, err = h.runner.Validate(request)
	}
	sameProgram := first.Program == repeat.Program || first.Version > 0 && repeat.Version > 0
	same := first.Agent == repeat.Agent && first.Prompt == repeat.Prompt && first.Origin.Conversation == repeat.Origin.Conversation &&
		first.Flow == repeat.Flow && sameProgram && bytes.Equal(first.Input, repeat.Input)
	if errs.IsRefusal(err) {
		// The agent or the flow may have been removed, so only the names and the prompt can be compared.
		flowName, _, _ := strings.Cut(body.Flow, "@")
		same = cmp.Or(body.Agent, first.Agent) == first.Agent && body.Prompt == first.Prompt && flowName == first.Flow
	} else if err != nil {
		return err
	}
	if !same {
		return errs.Refuse(errs.ErrInvalid, "this Idempotency-Key was used for another request, which started run %s", id)
	}
	return nil
}

func (h runs) request(by identity.Principal, body client.RunRequest) (request runner.Request, err error) {
	request = runner.Request{By: by, Origin: run.Origin{Source: "api", AllowCommand: by.Can(identity.UseAgentCommands)}, Agent: body.Agent, Prompt: body.Prompt}
	if body.Conversation != "" {
		request.Origin.Conversation = conversationKey(body.Conversation)
		conversation, err := h.store.Conversations.Get(request.Origin.Conversation)
		if request.Origin.Generation = conversation.Generation; err != nil {
			return request, err
		}
	}
	isFlow := body.Flow != "" || body.Draft != nil
	switch {
	case isFlow && (body.Agent != "" || body.Prompt != "" || body.Flow != "" && body.Draft != nil),
		!isFlow && (body.Input != nil || body.Fields != nil), body.Input != nil && body.Fields != nil:
		return request, errs.Refuse(errs.ErrInvalid, "give agent and prompt, or else one of flow and draft with one of input and fields")
	case !isFlow:
		return request, nil
	}

	var entry flowrepo.Entry
	if body.Draft != nil {
		entry, err = h.library.Snapshot(body.Draft.File, body.Draft.Source)
	} else {
		entry, err = h.library.Find(body.Flow)
	}
	if err != nil {
		return request, err
	}
	request.Flow, request.Version, request.Program = entry.Flow, entry.Version, entry.Program
	if body.Fields != nil {
		request.Input, err = entry.Flow.Inputs.ParseInputs(body.Fields)
	} else {
		request.Input, err = flow.Decode(body.Input)
	}
	if err != nil {
		err = errs.Refuse(errs.ErrInvalid, "the input does not fit flow %s: %v", entry.Flow.Name, err)
	}
	return request, err
}

func (h runs) list(ctx context.Context, in *struct {
	Paging
	Status string `query:"status" enum:"queued,running,waiting,succeeded,failed,cancelled,interrupted"`
	Search string `query:"search" maxLength:"200" doc:"Text in the id, person, schedule, agent, flow, error, or the prompt's first 2,000 characters."`
},
) (*reply[client.Page[client.Run]], error) {
	rows, err := h.store.Runs.List(ctx, store.RunFilter{Status: run.Status(in.Status), Search: in.Search}, in.Cursor, in.Limit+1)
	return page(rows, in.Limit, showRun, func(r run.Run) string { return r.ID }), err
}

func (h runs) get(_ context.Context, in *ByID) (*reply[client.Run], error) {
	r, err := h.store.Runs.Get(in.ID)
	return &reply[client.Run]{showRun(r)}, err
}

func (h runs) cancel(ctx context.Context, in *struct {
	ByID
	Body *client.CancelRequest
},
) (*reply[client.Run], error) {
	if status, _ := h.store.Runs.Status(in.ID); status != run.Cancelled {
		cancel := run.Cancel{By: auth.Principal(ctx).String(), Force: in.Body != nil && in.Body.Force}
		if err := h.runner.Cancel(in.ID, cancel); err != nil {
			return nil, err
		}
		patient, stop := context.WithTimeout(ctx, cancelPatience)
		defer stop()
		h.await(patient, in.ID, run.Status.Ended)
	}
	return h.get(ctx, &in.ByID)
}

func (h runs) resolve(ctx context.Context, in *struct {
	ByID
	Body client.ResolveRequest
},
) (*reply[client.Run], error) {
	if err := h.runner.Resolve(in.ID, run.Resolve{Path: in.Body.Step, Action: in.Body.Action, By: auth.Principal(ctx).String()}); err != nil {
		return nil, err
	}
	return h.get(ctx, &in.ByID)
}

func (h runs) again(ctx context.Context, in *struct {
	ByID
	Repeatable
},
) (*reply[client.Run], error) {
	r, err := h.store.Runs.Get(in.ID)
	if err != nil {
		return nil, err
	}
	if r.Origin.Internal || len(r.Origin.Attachments) > 0 {
		return nil, errs.Refuse(errs.ErrConflict, "run %s was given files or a document, so start it again from where it began", r.ID)
	}
	request := runner.Request{
		Key: in.key("again", r.ID), By: auth.Principal(ctx), Origin: run.Origin{Source: "api", AllowCommand: r.Origin.AllowCommand},
		Agent: r.Agent, Prompt: r.Prompt, Version: r.Version, Program: r.Program,
	}
	if r.Program != "" {
		if request.Flow, err = h.library.Program(r.Program); err == nil {
			request.Input, err = flow.Decode(r.Input)
		}
	}
	if err == nil {
		in.ID, _, err = h.runner.Submit(request)
	}
	if err != nil {
		return nil, err
	}
	return h.get(ctx, &in.ByID)
}

func (h runs) flow(_ context.Context, in *ByID) (*reply[client.Flow], error) {
	r, err := h.store.Runs.Get(in.ID)
	if err == nil && r.Program == "" {
		err = errs.Refuse(errs.ErrNotFound, "run %s is one turn of an agent, and has no flow", r.ID)
	}
	entry := flowrepo.Entry{Program: r.Program, Version: r.Version}
	if err == nil {
		entry.Flow, err = h.library.Program(r.Program)
	}
	return flows{h.library}.withSource(entry, err)
}

// await returns when a run's status is a wanted one, or cannot be read, or ctx is done.
func (h runs) await(ctx context.Context, id string, wanted func(run.Status) bool) {
	h.store.Events.WaitUntil(ctx, id, func() bool {
		status, err := h.store.Runs.Status(id)
		return err != nil || wanted(status)
	})
}

func settled(status run.Status) bool { return status.Ended() || status == run.Interrupted }

func showRun(r run.Run) client.Run {
	shown := client.Run{
		ID: r.ID, Status: string(r.Status), Output: r.Output, Error: r.Error,
		Agent: r.Agent, Prompt: r.Prompt, Flow: r.Flow, Version: r.Version, Input: r.Input,
		Source: r.Origin.Source, Sender: r.Origin.Sender, Created: r.Created, Started: r.Started, Ended: r.Ended,
		Conversation: conversationName(cmp.Or(r.Origin.Conversation, r.Origin.StartedIn)), Usage: r.Metadata.Usage,
		Background: r.Origin.StartedIn != "",
	}
	if r.Origin.Schedule != nil {
		shown.Schedule = r.Origin.Schedule.Name
	}
	for _, attachment := range r.Origin.Attachments {
		shown.Files = append(shown.Files, cmp.Or(attachment.Name, "file"))
	}
	if r.Origin.ReplyTo != nil {
		shown.Chat = r.Origin.ReplyTo.String()
	}
	return shown
}
