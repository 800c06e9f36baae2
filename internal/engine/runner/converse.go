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
const maxAsks = 3

const mismatchNote = "Your answer could not be used: %v\n\nDo no more work. Answer again, with only the corrected JSON."

// promptUntilValid runs the turn. If the answer must fit a schema or pass a review and does not, it asks the
// agent to correct it. After an error, output may hold the agent's partial answer.
func (a *attempt) converse(ctx context.Context, worker *Agent, h *host) (output []byte, err error) {
	turn, traits := h.turn, worker.Traits()
	request, checked := turn.Prompt, a.task.Schema != nil || a.run.Origin.Internal
	for asks := 1; ; asks++ {
		err := worker.Run(ctx, *turn, h)
		answer := h.takeAnswer()
		if err = cmp.Or(err, h.overflow); err != nil {
			if answer == "" || h.overflow != nil || checked {
				return nil, err
			}
			return jsonText(answer), err
		}
		exchange := agent.Exchange{Prompt: turn.Prompt, Answer: answer}
		if traits.NeedsHistory && a.task.Turn.Continuable {
			a.exchanges = append(a.exchanges, store.AppendHistory{Session: a.task.Turn.Session, Exchange: exchange})
		}
		if !checked {
			return jsonText(answer), nil
		}

		data, mismatch := a.check(ctx, answer)
		switch {
		case mismatch == nil:
			return flow.Encode(data)
		case !errs.IsRefusal(mismatch):
			return nil, mismatch
		case asks == maxAsks:
			return nil, fmt.Errorf("asked %d times, and still %w", maxAsks, mismatch)
		}
		a.note("asking again, since %v", mismatch)
		turn.Prompt, turn.Attach, turn.MustRestore = fmt.Sprintf(mismatchNote, mismatch), "", false
		if traits.NeedsHistory {
			turn.History = append(turn.History, exchange)
		} else if !traits.OpensSessions {
			turn.Prompt = request + "\n\nYou answered:\n" + answer + "\n\n" + turn.Prompt
		}
	}
}

// checkAnswer extracts the data from an answer, or returns a refusal that says why the answer is invalid.
func (a *attempt) check(ctx context.Context, answer string) (any, error) {
	if a.run.Origin.Internal {
		return a.parts.Review(ctx, a.run, answer)
	}
	data, mismatch := a.task.Schema.Find(answer)
	if mismatch != nil {
		return nil, errs.Refuse(errs.ErrInvalid, "the answer does not fit the schema: %v", mismatch)
	}
	return data, nil
}
