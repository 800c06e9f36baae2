package runner

import (
	"errors"
	"strings"
	"time"

	"errand/internal/agent"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/budget"
)

// budgetGrace is how long a turn may go on after a report that uses up a budget. Most agents report only as a
// turn ends, and its answer has then been paid for.
const budgetGrace = time.Second

// claimBudget returns the zero claim if a turn must wait for its budget. If the budget is used up, the claim has that
// refusal, and the turn fails with it.
func (j *job) claimBudget(agentName string) budgetClaim {
	c := budgetClaim{isMade: true}
	if agentName == "" {
		return c
	}
	c.turn, c.refusal = j.deps.Budgets.Begin(&j.state.Run, agentName, j.wake)
	_, isExceeded := errors.AsType[*budget.ExceededError](c.refusal)
	switch {
	case c.refusal == nil || isExceeded:
		return c
	case errors.Is(c.refusal, budget.ErrWait):
		j.noteWait("a budget", c.refusal.Error())
	default:
		j.recheckAt = time.Now().Add(storeRetryDelay)
	}
	return budgetClaim{}
}

type budgetClaim struct {
	isMade  bool
	turn    *budget.Turn
	refusal error
	// answered is set if the agent has answered.
	answered bool
}

// recordUsage puts a cost on an agent's usage, and stops the turn if that uses up a budget. A turn costs what its
// agent reports, or else what its tokens do at the agent's price.
func (h *turnHost) recordUsage(reported agent.Usage) {
	h.reported = h.reported.Plus(trace.Usage(reported))
	total := h.reported
	if price := h.adapter.Config.Price; total.CostUSD > 0 {
		total.PricedTokens = total.Tokens()
	} else if price != nil {
		total.CostUSD = (float64(total.InputTokens)*price.Input + float64(total.OutputTokens)*price.Output) / 1e6
		total.PricedTokens = total.Tokens()
	}
	usage := trace.Usage(reported)
	usage.CostUSD, usage.PricedTokens = total.CostUSD-h.charged.CostUSD, total.PricedTokens-h.charged.PricedTokens
	h.charged = total
	if !h.record(trace.TokensUsed, trace.Detail{Agent: h.task.Turn.Agent, Usage: &usage}) || h.budget.turn.Spend(usage) == nil {
		return
	}
	if h.overBudget.CompareAndSwap(false, true) {
		time.AfterFunc(budgetGrace, func() {
			defer h.overBudget.Store(false)
			if err := h.budget.turn.Confirm(&h.run); err != nil {
				h.stop(err) // this does nothing if the turn has ended
			}
		})
	}
}

// budgetNotice returns what to tell the run's chat about budgets that are nearly used up, or "".
func (h *turnHost) budgetNotice() (notice string) {
	phrases := h.job.runner.settings.Load().env.Phrases
	for _, l := range h.budget.turn.Notices() {
		h.note("%s", l)
		h.deps.Log.Warn("a budget is nearly used up", "limit", l.String())
		notice += "\n\n" + budget.Describe(l, phrases)
	}
	return notice
}

// addBudgetNotice ends a turn's reply with the notice. A flow sends it as a message.
func (h *turnHost) addBudgetNotice(finish *run.Finish) {
	notice := h.budgetNotice()
	switch {
	case notice == "" || h.run.Origin.ReplyTo == nil || h.isPublic():
	case h.isTurn && finish.Error == "" && h.run.Origin.Schedule == nil:
		if finish.Reply == nil {
			finish.Reply = &run.Reply{Text: h.output(false)}
		}
		finish.Reply.Text = strings.TrimSpace(finish.Reply.Text + notice)
	default:
		_ = h.job.apply(run.SendMessage{Attempt: h.task.Attempt, Reply: run.Reply{Text: strings.TrimSpace(notice)}}) // the step may be stopping
	}
}
