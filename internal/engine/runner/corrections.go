package runner

import (
	"cmp"
	"context"
	"fmt"

	"errand/internal/agent"
	"errand/internal/core/errs"
	"errand/internal/core/flow"
	"errand/internal/storage/store"
)

// maxPrompts is how often an agent is prompted for a valid answer.
const maxPrompts = 3

const correctionPrompt = "Your answer could not be used: %v\n\nDo no more work. Answer again, with only the corrected JSON."

// promptUntilValid runs the turn. If the answer must fit a schema or pass a review and does not, it asks the
// agent to correct it. After an error, output may hold the agent's partial answer.
func (a *attempt) promptUntilValid(ctx context.Context, adapter *Agent, h *turnHost) (output []byte, err error) {
	turn, traits := h.turn, adapter.Traits()
	request, checked := turn.Prompt, a.task.Schema != nil || a.run.Origin.Internal
	for prompts := 1; ; prompts++ {
		turn.Job = keeperJob(a.job.id, a.task.Attempt, prompts)
		if a.task.Kept && (prompts == 1 || a.deps.Procs.HasJob(turn.Job)) {
			turn.Attach = turn.Job
		}
		err := h.prompt(ctx, turn)
		answer := h.output(checked)
		if err = cmp.Or(err, h.overflow); err != nil {
			if answer == "" || h.overflow != nil || checked {
				return nil, err
			}
			return jsonString(answer), err
		}
		exchange := agent.Exchange{Prompt: turn.Prompt, Answer: answer}
		if traits.NeedsHistory && a.task.Turn.Continuable {
			a.historyOps = append(a.historyOps, store.AppendHistory{Session: a.task.Turn.Session, Exchange: exchange})
		}
		if !checked {
			return jsonString(answer), nil
		}

		data, mismatch := a.checkAnswer(ctx, answer)
		switch {
		case mismatch == nil:
			return flow.Encode(data)
		case !errs.IsRefusal(mismatch):
			return nil, mismatch
		case prompts == maxPrompts:
			return nil, fmt.Errorf("asked %d times, and still %w", maxPrompts, mismatch)
		}
		a.note("asking again, since %v", mismatch)
		h.answer.reset()
		h.tools = nil
		turn.Prompt, turn.Attach, turn.MustRestore = fmt.Sprintf(correctionPrompt, mismatch), "", false
		if traits.NeedsHistory {
			turn.History = append(turn.History, exchange)
		} else if !traits.OpensSessions {
			turn.Prompt = request + "\n\nYou answered:\n" + answer + "\n\n" + turn.Prompt
		}
	}
}

// checkAnswer extracts the data from an answer, or returns a refusal that says why the answer is invalid.
func (a *attempt) checkAnswer(ctx context.Context, answer string) (any, error) {
	if a.run.Origin.Internal {
		return a.deps.Review(ctx, a.run, answer)
	}
	data, mismatch := a.task.Schema.Find(answer)
	if mismatch != nil {
		return nil, errs.Refuse(errs.ErrInvalid, "the answer does not fit the schema: %v", mismatch)
	}
	return data, nil
}
