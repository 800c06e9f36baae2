package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"errand/internal/agent"
	"errand/internal/agent/openai"
)

var errSuperseded = errors.New("a later request has come")

// An approvalRequest means that Hermes waits for permission to run a command that it considers dangerous.
type approvalRequest struct {
	ID          string `json:"request_id"`
	Run         string `json:"run_id"`
	Command     string `json:"command"`
	Description string `json:"description"`
}

type approvalAnswer struct {
	Choice string `json:"choice"`
	ID     string `json:"request_id,omitempty"`
}

// approvals passes the approval requests of one turn to the host, each in its own goroutine. Only the
// goroutine that reads the turn's events calls its methods.
//
// Older releases apply an answer to the oldest request, and silently drop a request that has timed out. With
// those releases, a new request denies the previous request. Otherwise a late approval could apply to a
// command that nobody has seen.
type approvals struct {
	api        *openai.Client
	host       agent.Host
	matchesIDs bool // Hermes matches answers to requests by id

	latest     *pendingApproval
	open       []*pendingApproval
	goroutines sync.WaitGroup
}

type pendingApproval struct {
	request approvalRequest
	cancel  context.CancelCauseFunc
	done    chan struct{}
}

func newApprovals(api *openai.Client, conn *connection, host agent.Host) *approvals {
	return &approvals{api: api, host: host, matchesIDs: conn.features.matchesApprovalIDs()}
}

func (a *approvals) ask(turn context.Context, run string, request approvalRequest) {
	ctx, cancel := context.WithCancelCause(turn)
	pending, before := &pendingApproval{request, cancel, make(chan struct{})}, a.latest
	a.latest, a.open = pending, append(a.open, pending)
	if before != nil && !a.matchesIDs {
		before.cancel(errSuperseded)
	}
	a.goroutines.Go(func() {
		defer close(pending.done)
		guard(turn, func() {
			if before != nil && !a.matchesIDs {
				<-before.done
			}
			allowed := a.permit(ctx, request)
			switch {
			case ctx.Err() == nil && allowed:
				a.answer(turn, run, approvalAnswer{"once", request.ID}) // Never answer "always", which Hermes would store.
			case ctx.Err() == nil, errors.Is(context.Cause(ctx), errSuperseded):
				a.answer(turn, run, approvalAnswer{"deny", request.ID})
			}
		})
	})
}

func (a *approvals) permit(ctx context.Context, request approvalRequest) bool {
	if request.Command == "" {
		a.host.Observe(agent.Note("denied a command that Hermes wants approved but does not name"))
		return false
	}
	title := cmp.Or(request.Description, "run a command")
	return ctx.Err() == nil && a.host.Permit(ctx, agent.Permission{Title: title, Effect: agent.Command, Command: request.Command}).Allowed
}

func (a *approvals) answer(ctx context.Context, run string, answer approvalAnswer) {
	switch err := a.api.Post(ctx, runRoute(run, "/approval"), answer, new(struct{}), a.host); {
	case err == nil, ctx.Err() != nil:
	case openai.Status(err) == http.StatusConflict:
		a.host.Observe(agent.Note("the answer came after Hermes had stopped waiting for it; see approvals.timeout in its config.yaml"))
	default:
		a.host.Observe(agent.Note(fmt.Sprintf("Hermes was not given the answer, and will deny the command in time: %v", err)))
	}
}

// update opens and withdraws requests according to the polled status of a run.
func (a *approvals) update(ctx context.Context, run string, status runStatus) {
	if status.Status != "waiting_for_approval" {
		a.withdraw()
		return
	}
	request := cmp.Or(status.Approval, &approvalRequest{}) // Older releases do not name the command.
	if len(a.open) == 0 || request.ID != a.latest.request.ID || request.ID == "" && a.latest.isDone() {
		a.ask(ctx, run, *request)
	}
}

func (pending *pendingApproval) isDone() bool {
	select {
	case <-pending.done:
		return true
	default:
		return false
	}
}

// withdraw cancels the open requests, because Hermes has stopped waiting for them.
func (a *approvals) withdraw() {
	for _, pending := range a.open {
		pending.cancel(nil)
	}
	a.open = nil
}

// close cancels the open requests without answering them, and waits until no goroutine can call the host.
func (a *approvals) close() {
	a.withdraw()
	a.goroutines.Wait()
}
