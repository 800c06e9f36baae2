package hermes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"errand/internal/agent"
	"errand/internal/agent/openai"
)

const (
	// stopRequestTimeout limits the request that stops a run. Client.Post adds its own grace period.
	stopRequestTimeout = time.Second
	// A run that cannot be streamed is polled. The interval grows from the first value to the second.
	minPollInterval, maxPollInterval = 50 * time.Millisecond, 2 * time.Second
	// pollTimeout is how long polling may fail before the turn fails.
	pollTimeout = 30 * time.Second
)

// A run is a turn on /v1/runs. It continues in Hermes even if no client is connected. After followUp, it
// stands for the turn's next run.
type run struct {
	api       *openai.Client
	local     bool
	request   openai.Request
	session   string
	id        string
	progress  progress
	approvals *approvals
	host      agent.Host

	steering steering
	// confirmedMessages counts the accepted messages that the stream has shown. timelyMessages counts those that came
	// before the model's last output. Hermes may have dropped the others.
	confirmedMessages, timelyMessages int
}

type runRequest struct {
	Input        string `json:"input"`
	Model        string `json:"model,omitempty"`
	Session      string `json:"session_id"`
	Instructions string `json:"instructions,omitempty"`
	// History is required by releases that do not load a session's history. The other releases accept it too.
	History []openai.Message `json:"conversation_history,omitempty"`
	Options modelOptions     `json:"model_options,omitzero"`
}

type modelOptions struct {
	Effort string `json:"reasoning_effort"`
}

// A runStatus is the current state of a run. The last event of a run's stream has the same fields.
type runStatus struct {
	Status   string           `json:"status"`
	Output   string           `json:"output"`
	Usage    agent.Usage      `json:"usage"`
	Error    any              `json:"error"` // a string in a status, but a boolean in a tool's event
	Approval *approvalRequest `json:"approval"`
	// PendingSteer holds the messages that the model of a completed run has not read, joined by newlines.
	PendingSteer string `json:"pending_steer"`
}

func (s runStatus) ended() bool {
	return s.Status == "completed" || s.Status == "failed" || s.Status == "cancelled" || s.Status == "interrupted"
}

func newRun(api *openai.Client, conn *connection, req openai.Request, session string, host agent.Host) *run {
	return &run{
		api: api, local: conn.local, request: req, session: session, steering: steering{available: conn.features.has("run_steer")},
		host: host, progress: progress{host: host}, approvals: newApprovals(api, conn, host),
	}
}

func runRoute(id, action string) string { return "/runs/" + url.PathEscape(id) + action }

// start sends the request, and reports the new run to the host.
func (r *run) start(ctx context.Context) error {
	var accepted struct {
		ID string `json:"run_id"`
	}
	req := r.request
	request := runRequest{req.Prompt, req.Model, r.session, req.System, openai.Messages(req.History), modelOptions{req.Effort}}
	if err := r.api.Post(ctx, "/runs", request, &accepted, r.host); err != nil {
		return err
	}
	if r.id = accepted.ID; r.id == "" {
		return agent.Mark(errors.New("start a run: Hermes gave it no id; set this agent's api to responses"), agent.ErrCutOff)
	}
	if err := r.host.TurnAccepted(r.id); err != nil {
		r.stop(ctx)
		return err
	}
	return nil
}

// follow waits until a run that was just started ends.
func (r *run) follow(ctx context.Context) (runStatus, error) {
	defer r.approvals.close()
	status, err := r.stream(ctx)
	if err != nil && ctx.Err() == nil {
		r.progress.missedEvents = true
		if len(r.progress.open) > 0 { // The model's answer is still to come.
			r.timelyMessages = r.confirmedMessages
		}
		r.steering.disable()
		r.host.Observe(agent.Note("the run's stream broke off; asking Hermes for its status instead"))
		status, err = r.poll(ctx)
	}
	return status, r.finish(ctx, status, err)
}

// attach waits until an earlier run ends. It polls instead of streaming, because Hermes delivers each event
// to only one reader, which may be the old connection.
func (r *run) attach(ctx context.Context) (runStatus, error) {
	defer r.approvals.close()
	var status runStatus
	err := r.api.Get(ctx, runRoute(r.id, ""), &status)
	switch {
	case openai.Status(err) == http.StatusNotFound, status.Status == "interrupted":
		return status, agent.ErrTurnLost
	case isStale(err) && ctx.Err() == nil:
		return status, err
	case !status.ended():
		status, err = r.poll(ctx)
	}
	return status, r.finish(ctx, status, err)
}

// poll requests the status until the run has ended.
func (r *run) poll(ctx context.Context) (runStatus, error) {
	lastSuccess := time.Now()
	for pause := minPollInterval; ; pause = min(2*pause, maxPollInterval) {
		var status runStatus
		requestCtx, cancel := context.WithTimeout(ctx, pollTimeout)
		err := r.api.Get(requestCtx, runRoute(r.id, ""), &status)
		cancel()
		switch {
		case err == nil && status.ended():
			return status, nil
		case err == nil:
			lastSuccess = time.Now()
			r.approvals.update(ctx, r.id, status)
		case openai.Status(err) == http.StatusNotFound, r.local && errors.Is(err, openai.ErrUnreachable):
			return status, agent.Mark(errors.New("follow the run: Hermes has stopped or restarted, and lost it; check what was done, and ask again"), agent.ErrCutOff)
		case time.Since(lastSuccess) >= pollTimeout:
			return status, agent.Mark(errors.New("follow the run: "+err.Error()), agent.ErrCutOff)
		}
		if err := agent.Sleep(ctx, pause); err != nil {
			return status, err
		}
	}
}

// finish converts the final status into the result of the turn. If the run's end was not seen, finish stops
// the run, unless Errand is shutting down and will attach to it later.
func (r *run) finish(ctx context.Context, status runStatus, err error) error {
	if err != nil {
		if !errors.Is(context.Cause(ctx), agent.ErrShuttingDown) {
			r.stop(ctx)
		}
		return err
	}
	if status.Status == "completed" {
		r.progress.emitOutput(status.Output)
	}
	if status.Usage != (agent.Usage{}) {
		r.host.Observe(status.Usage)
	}
	reason, _ := status.Error.(string)
	switch status.Status {
	case "failed":
		return providerError(cmp.Or(reason, "the run failed"))
	case "cancelled":
		return errors.New("ask Hermes: the run was stopped there, by another client or by its shutdown; ask again")
	case "interrupted":
		return agent.Mark(errors.New("ask Hermes: its gateway restarted during the run; check what was done, and ask again"), agent.ErrCutOff)
	}
	return nil
}

func (r *run) stop(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopRequestTimeout)
	defer cancel()
	err := r.api.Post(ctx, runRoute(r.id, "/stop"), struct{}{}, new(struct{}), nil)
	if err != nil && openai.Status(err) != http.StatusNotFound {
		r.host.Observe(agent.Note(fmt.Sprintf("Hermes was not told to stop %s, which may go on: %v", r.id, err)))
	}
}
