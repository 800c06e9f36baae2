package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/errs"
	"errand/internal/core/run"
)

const (
	// firstSteeredPrompt numbers the keeper job of the first prompt that goes on after a message.
	firstSteeredPrompt = 1000

	steeredPrompt = "While you worked on the request below, a new message came. Check what is already done, do not do it twice, " +
		"and go on as the new message says.\n\nThe request:\n%s\n\nThe new message:\n%s"
)

var errSteered = errors.New("the turn was stopped for a new message")

// steering holds the messages for a run's turn that its agent does not have yet. The job's lock guards it.
type steering struct {
	pending []string
	// closed means that the turn takes no more messages.
	closed bool
	// wake, if set, gets a signal for each new message.
	wake chan<- struct{}
}

// Steer adds the text of a message to a turn that has not ended. key is the message's key.
func (r *Runner) Steer(id, text, by, key string) error {
	return r.send(Command{Run: id, Key: key, Steer: &run.Steer{Text: r.deps.Redactor.String(text), By: by}})
}

// steer applies a message for the turn, without committing.
func (j *job) steer(input run.Steer) error {
	if j.steering.closed || len(j.state.Run.Prompt+"\n\n"+input.Text) > MaxPrompt {
		return errs.Refuse(errs.ErrConflict, "run %s takes no more messages", j.id)
	}
	if refusal := j.applyInput(&input); refusal != nil {
		return refusal
	}
	if input.InFlight {
		j.steering.pending = append(j.steering.pending, escapeSpeakerLines(j.state.Run.Origin.Speaker, input.Text))
		select {
		case j.steering.wake <- struct{}{}:
		default:
		}
	}
	return nil
}

// prompt sends a prompt to the agent. If a message comes that the agent cannot take during the turn, or the
// reason for a denial, prompt stops the turn and goes on with that text in the same session.
func (h *turnHost) prompt(ctx context.Context, turn *agent.Turn) error {
	request, lateOutput := turn.Prompt, h.run.Origin.LateOutput
	for added := ""; ; lateOutput = "" {
		reason, err := h.reasons.during(ctx, func(ctx context.Context) error {
			switch {
			case lateOutput != "":
				return h.followLateOutput(ctx, lateOutput)
			case !h.task.Turn.Shared:
				return h.adapter.Run(ctx, *turn, h)
			}
			return h.runSteerable(ctx, *turn)
		})
		if len(h.passed) > 0 && h.adapter.Traits().NeedsHistory { // The history and the next prompt need them.
			passed := "\n\n" + strings.Join(h.passed, "\n\n")
			turn.Prompt, added = turn.Prompt+passed, added+passed
		}
		h.passed = nil
		next := keeperJob(h.job.id, h.task.Attempt, firstSteeredPrompt+h.steeredJobs)
		if h.task.Kept && turn.Attach != "" && ctx.Err() == nil && h.deps.Procs.HasJob(next) { // An earlier Errand has gone on.
			turn.Job, turn.Attach = next, next
			h.steeredJobs++
			h.Observe(agent.MessageStarted{})
			continue
		}
		text := reason
		if h.task.Turn.Shared && lateOutput == "" {
			text = strings.TrimSpace(reason + "\n\n" + h.job.takeSteering())
		}
		if text == "" || ctx.Err() != nil || err != nil && !errors.Is(err, errSteered) {
			return err
		}
		if added += "\n\n" + text; h.deps.Procs.HasJob(turn.Job) {
			turn.Job = next
			h.steeredJobs++
		}
		turn.Prompt, turn.Attach, turn.AllowCommand = request+added, "", false
		if !h.adapter.Traits().Repeatable {
			turn.Prompt = fmt.Sprintf(steeredPrompt, request, strings.TrimSpace(added))
		}
		if reason == "" {
			h.note("the agent could not take the message during its turn, so it is prompted again")
		}
		h.Observe(agent.MessageStarted{})
		h.tools = nil
	}
}

// runSteerable runs a turn, and passes it the messages that come meanwhile. It returns errSteered if it had to
// stop the turn for one.
func (h *turnHost) runSteerable(ctx context.Context, turn agent.Turn) error {
	turnCtx, stop := context.WithCancelCause(ctx)
	wake, done := make(chan struct{}, 1), make(chan struct{})
	go func() {
		defer close(done)
		for h.passMessages(ctx, turn.Key, wake) {
			select {
			case <-wake:
			case <-turnCtx.Done():
				return
			}
		}
		stop(errSteered)
	}()
	err := h.adapter.Run(turnCtx, turn, h)
	stop(nil)
	<-done // Only then is it known whether the agent has taken the last message.
	return err
}

// passMessages gives the pending messages to the agent, and reports whether it took them all.
func (h *turnHost) passMessages(ctx context.Context, key string, wake chan<- struct{}) bool {
	j := h.job
	j.mu.Lock()
	j.steering.wake, j.steering.closed = wake, false
	// An agent that waits for an answer would not read the message before it has one.
	pending, isAsking := slices.Clone(j.steering.pending), len(j.questionWaiters) > 0
	j.mu.Unlock()
	if len(pending) == 0 {
		return true
	}
	steerer, canSteer := h.adapter.Agent.(agent.Steerer)
	if !canSteer || isAsking || agent.CatchPanic(func() error { return steerer.Steer(ctx, key, strings.Join(pending, "\n\n")) }) != nil {
		return false
	}
	h.passed = append(h.passed, pending...)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.steering.pending = j.steering.pending[len(pending):]
	return true
}

// takeSteering returns the pending messages as one text. If there is none, the turn takes no more.
func (j *job) takeSteering() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	text := strings.Join(j.steering.pending, "\n\n")
	j.steering = steering{closed: text == ""}
	return text
}
