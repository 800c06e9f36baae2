package runner

import (
	"context"
	"fmt"
	"strings"

	"errand/internal/agent"
	"errand/internal/core/flow"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// Ask puts an agent's question to the person that the run is for.
func (h *turnHost) Ask(ctx context.Context, question agent.Question) (agent.Answer, error) {
	answer, reason, err := h.ask(ctx, question)
	if reason != "" {
		h.stopForReason(ctx, fmt.Sprintf(declinedPrompt, reason))
	}
	return answer, err
}

// ask also returns the reason of a person who has declined to answer.
func (h *turnHost) ask(ctx context.Context, question agent.Question) (answer agent.Answer, reason string, err error) {
	if len(question.Choices) > run.MaxChoices {
		return answer, "", fmt.Errorf("a question can have at most %d choices", run.MaxChoices)
	}
	if h.run.Origin.Internal { // nobody waits for its questions
		return agent.Answer{Declined: true}, "", nil
	}
	input := &run.AskPerson{
		Attempt: h.task.Attempt, Request: question.ID, Timeout: h.adapter.Config.PermissionTimeout,
		Text: h.sanitize(question.Text), Multiple: question.Multiple, FreeText: question.FreeText || len(question.Choices) == 0,
	}
	for _, choice := range question.Choices {
		input.Choices = append(input.Choices, trace.Choice{
			Label: agent.Truncate(h.mask(choice.Label)), Description: agent.Truncate(h.mask(choice.Description)),
		})
	}
	closed, err := h.askAndWait(ctx, input.Request, input, &input.ID, &input.Said)
	switch {
	case err != nil || closed.Status != run.Answered:
		return agent.Answer{Declined: true}, closed.Reason, err
	case closed.Picked != nil:
		return agent.Answer{Choices: closed.Picked}, "", nil
	}
	text, err := flow.Decode(closed.Answer)
	return agent.Answer{Text: flow.Text(text)}, "", err
}

// askAndWait applies an input that may open a question and set *id. It waits until that question is closed,
// and returns it. The attempt's timeouts are paused during the wait.
func (h *turnHost) askAndWait(ctx context.Context, request string, input run.Input, id *string, said *run.Reply) (run.Question, error) {
	if ctx.Err() != nil {
		return run.Question{}, context.Cause(ctx)
	}
	defer h.timeout.pause()()
	defer h.idleTimeout.pause()()
	closed := make(chan run.Question, 1)
	if err := h.openQuestion(request, input, id, said, closed); err != nil || *id == "" {
		return run.Question{}, err
	}
	select {
	case q := <-closed:
		return q, nil
	case <-ctx.Done():
		if !h.isHandedOver() {
			_ = h.job.apply(run.Withdraw{Question: *id})
		}
		return run.Question{}, context.Cause(ctx)
	}
}

// openQuestion applies the input, and has its question sent to closed once it is closed. If the request had
// opened a question before a restart, that question takes the place of a new one.
//
// A question takes the place of the chat's live message. So *said, a field of the input, is set to the agent's
// words that the chat would lose.
func (h *turnHost) openQuestion(request string, input run.Input, id *string, said *run.Reply, closed chan<- run.Question) error {
	h.askMu.Lock()
	defer h.askMu.Unlock()
	words, markSent := h.answer.unsent()
	if ask, ok := input.(*run.AskPermission); ok && ask.Format == trace.MarkdownFormat { // An agent may also say its plan.
		words = strings.TrimSpace(strings.Replace(words, strings.TrimSpace(ask.Detail), "", 1))
	}
	if h.isTurn && h.run.Origin.ReplyTo != nil {
		*said = h.replyOf(words)
	}
	j := h.job
	j.mu.Lock()
	defer j.mu.Unlock()
	var refusal error
	if *id = h.replay.takeQuestion(request); *id == "" {
		refusal = j.applyInput(input)
	} else if q, err := h.deps.Runs.Question(*id); err != nil || q.Status != run.Open {
		closed <- q
		return err
	}
	if *id != "" {
		markSent()
		if j.questionWaiters == nil {
			j.questionWaiters = map[string]chan<- run.Question{}
		}
		j.questionWaiters[*id] = closed
	}
	_ = j.commit() // if the commit fails, the question is sent after the retry
	return refusal
}
