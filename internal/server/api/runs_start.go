package api

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"errand/internal/client"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/flowrepo"
	"errand/internal/engine/runner"
	"errand/internal/server/auth"
)

// start answers 201 for a new run, and 200 for a repeated request.
func (h runHandler) start(ctx context.Context, in *struct {
	IdempotencyParam
	Wait bool `query:"wait" doc:"Answer when the run has ended or is interrupted."`
	Body client.RunRequest
},
) (*statusResponse[client.Run], error) {
	id, isNew, err := h.submit(ctx, in.Body, in.key(ctx, "api"))
	status := http.StatusCreated
	if err == nil && !isNew {
		status, err = http.StatusOK, h.checkRepeat(auth.Principal(ctx), in.Body, id)
	}
	if err != nil {
		return nil, err
	}
	if in.Wait {
		h.waitForStatus(ctx, id, endedOrInterrupted)
	}
	r, err := h.Runs.Get(id)
	return &statusResponse[client.Run]{status, h.toRun(r)}, err
}

// submit starts a run, or returns the run that the idempotency key has already started. The key is looked up
// first, so that a repeated request gets its run even if the queue is full or the flow has been withdrawn.
func (h runHandler) submit(ctx context.Context, body client.RunRequest, key string) (id string, isNew bool, err error) {
	if key != "" {
		if id, known, err := h.Inbox.Lookup(key); known || err != nil {
			return id, false, err
		}
	}
	request, err := h.newRequest(auth.Principal(ctx), body)
	if err != nil {
		return "", false, err
	}
	request.Key, request.Origin.TraceParent = key, trace.ParentIn(ctx)
	return h.Runner.Submit(request)
}

// checkRepeat returns an error if a repeated idempotency key comes with a different request. A newer version
// of the same published flow counts as the same request.
func (h runHandler) checkRepeat(by identity.Principal, body client.RunRequest, id string) error {
	first, err := h.Runs.Get(id)
	if err != nil {
		return err
	}
	var repeat run.Run
	request, err := h.newRequest(by, body)
	if err == nil {
		repeat, err = h.Runner.Validate(request)
	}
	sameProgram := first.Program == repeat.Program || first.Version > 0 && repeat.Version > 0
	same := first.Agent == repeat.Agent && first.Prompt == repeat.Prompt && first.Origin.Conversation == repeat.Origin.Conversation &&
		first.Flow == repeat.Flow && sameProgram && bytes.Equal(first.Input, repeat.Input) && slices.Equal(first.Origin.Attachments, repeat.Origin.Attachments)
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

// newRequest converts the body of POST /api/runs into a request for the runner.
func (h runHandler) newRequest(by identity.Principal, body client.RunRequest) (request runner.Request, err error) {
	request = runner.Request{By: by, Origin: run.Origin{Source: "api", Name: by.Name, AllowCommand: by.Can(identity.UseAgentCommands)}, Agent: body.Agent, Prompt: body.Prompt}
	isFlow := body.Flow != "" || body.Draft != nil
	switch {
	case isFlow && (body.Agent != "" || body.Prompt != "" || body.Flow != "" && body.Draft != nil),
		!isFlow && (body.Input != nil || body.Fields != nil), body.Input != nil && body.Fields != nil:
		return request, errs.Refuse(errs.ErrInvalid, "give agent and prompt, or else one of flow and draft with one of input and fields")
	case isFlow && body.Project != "":
		return request, errs.Refuse(errs.ErrInvalid, "project is only for a prompt; a flow names its project in its own file")
	}
	conversation, err := h.findConversation(by, body.Conversation)
	if err == nil {
		err = h.Chat.Join(&request, conversation, body.Project, isFlow)
	}
	if err == nil {
		request.Origin.Attachments, err = h.Files.Uploads(by.Person, body.Files)
	}
	if err != nil || !isFlow {
		return request, err
	}

	var entry flowrepo.Entry
	if body.Draft != nil {
		if err := by.Check(identity.RunFlowText); err != nil { // before the text is parsed or stored
			return request, err
		}
		entry, err = h.Flows.Snapshot(body.Draft.File, body.Draft.Source)
	} else if err = seeFlow(h.Deps, by, body.Flow); err == nil { // before an error can describe the flow
		entry, err = h.Flows.Find(body.Flow)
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

func (h runHandler) repeat(ctx context.Context, in *actionParams) (*response[client.Run], error) {
	r, err := h.Runs.Get(in.ID)
	if err != nil {
		return nil, err
	}
	if r.Origin.Internal || len(r.Origin.Attachments) > 0 {
		return nil, errs.Refuse(errs.ErrConflict, "run %s was given files or a document, so start it again from where it began", r.ID)
	}
	if r.Origin.Git != "" {
		return nil, errs.Refuse(errs.ErrConflict, "run %s is a command for its conversation's checkout, so send it there again", r.ID)
	}
	by := auth.Principal(ctx)
	request := runner.Request{
		Key: in.key(ctx, "again", r.ID), By: by, Origin: run.Origin{Source: "api", Name: by.Name, AllowCommand: r.Origin.AllowCommand && by.Can(identity.UseAgentCommands)},
		Agent: r.Agent, Prompt: r.Prompt, Version: r.Version, Program: r.Program,
	}
	request.Origin.Project, request.Origin.Warning, request.Origin.TraceParent = r.Origin.ProjectChoice(), r.Origin.Warning, trace.ParentIn(ctx)
	if r.Version > 0 && !by.Can(identity.RunFlowText) {
		if err := h.checkStillPublished(r); err != nil {
			return nil, err
		}
	}
	if r.Program != "" {
		if request.Flow, err = h.Flows.Program(r.Program); err == nil {
			request.Input, err = flow.Decode(r.Input)
		}
	}
	if err == nil {
		in.ID, _, err = h.Runner.Submit(request)
	}
	if err != nil {
		return nil, err
	}
	return h.get(ctx, &in.IDParam)
}

// checkStillPublished returns a refusal if the flow that a run was started with has been withdrawn.
func (h runHandler) checkStillPublished(r run.Run) error {
	entry, err := h.Flows.Find(fmt.Sprintf("%s@%d", r.Flow, r.Version))
	if errors.Is(err, errs.ErrNotFound) || err == nil && entry.Program != r.Program {
		return errs.Refuse(errs.ErrForbidden, "flow %s has been withdrawn since this run, so only an owner can run that version again", r.Flow)
	}
	return err
}
