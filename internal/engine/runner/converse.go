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

// maxAsks is how often an agent is asked for an answer that can be used.
const maxAsks = 3

const mismatchNote = "Your answer could not be used: %v\n\nDo no more work. Answer again, with only the corrected JSON."

// converse plays the turn and, where the answer must fit a schema or pass a review, a bounded number of
// corrections. After an error the output is what the agent had said.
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

// check returns the data that an answer stands for, or a refusal that says why it stands for none.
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
