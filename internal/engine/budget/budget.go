// Package budget limits what people and agents spend.
//
// What a turn costs is known only afterwards. So a turn starts only if the budget also covers the turns that are
// running, each counted as the agent's costliest recent turn. Near a limit, turns therefore run one at a time, and
// the limit is passed by about one turn on each node.
package budget

import (
	"fmt"
	"time"

	"errand/internal/config"
	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/text/i18n"
	"errand/internal/text/markdown"
)

// noticeShare is how much of a limit is used when its notice comes.
const noticeShare = 0.8

// tolerance allows for the rounding of sums of money.
const tolerance = 1e-9

// An Account is what one budget applies to: a person, or an agent.
type Account struct {
	// Name is that of the person or of the agent.
	Name    string
	IsAgent bool
	budget  config.Budget
	ids     []identity.Person
}

func (a Account) String() string {
	if a.IsAgent {
		return "agent " + a.Name
	}
	return a.Name
}

// A Limit is one field of a budget, with what has been used of it.
type Limit struct {
	Account Account
	// Monthly is false for a daily limit. InTokens is false for one in USD.
	Monthly, InTokens bool
	// Max includes what an owner has added.
	Used, Max float64
	Resets    time.Time
}

// limits returns the limits that an account has at a time.
func (a Account) limits(spent, raised domain.Totals, now time.Time) (limits []Limit) {
	year, month, day := now.Date()
	add := func(monthly bool, usd float64, tokens int, spent, raised domain.Amount, resets time.Time) {
		if usd > 0 {
			limits = append(limits, Limit{a, monthly, false, spent.USD, usd + raised.USD, resets})
		}
		if tokens > 0 {
			limits = append(limits, Limit{a, monthly, true, float64(spent.Tokens), float64(int64(tokens) + raised.Tokens), resets})
		}
	}
	// The month comes first. If both limits are reached, its reset is the one that matters.
	add(true, a.budget.MonthlyUSD, a.budget.MonthlyTokens, spent.Month, raised.Month, time.Date(year, month+1, 1, 0, 0, 0, 0, now.Location()))
	add(false, a.budget.DailyUSD, a.budget.DailyTokens, spent.Day, raised.Day, time.Date(year, month, day+1, 0, 0, 0, 0, now.Location()))
	return limits
}

// of returns the part of an amount that the limit counts.
func (l Limit) of(amount domain.Amount) float64 {
	if l.InTokens {
		return float64(amount.Tokens)
	}
	return amount.USD
}

func (l Limit) isReached(more float64) bool { return l.Used+more >= l.Max*(1-tolerance) }

// Format writes a number in the limit's unit.
func (l Limit) Format(n float64) string {
	if l.InTokens {
		return fmt.Sprintf("%.0f tokens", n)
	}
	return i18n.USD(n)
}

// ResetLayout is the layout in which Limit.Resets is shown.
const ResetLayout = "2006-01-02 15:04 MST"

func (l Limit) String() string {
	period := "daily"
	if l.Monthly {
		period = "monthly"
	}
	return fmt.Sprintf("%s has used %s of a %s budget of %s, which resets at %s", l.Account, l.Format(l.Used), period, l.Format(l.Max), l.Resets.Format(ResetLayout))
}

// An ExceededError refuses work because a limit is reached. It is of the kind errs.ErrBusy.
type ExceededError struct{ Limit }

func (e *ExceededError) Error() string { return e.String() + "; an owner can raise it with /budget" }

func (*ExceededError) Unwrap() error { return errBudget }

var errBudget = errs.Refuse(errs.ErrBusy, "a budget is used up")

// Describe returns what a chat is told about a limit.
func Describe(l Limit, phrases *i18n.Phrases) string {
	format := phrases.DailyBudget
	if l.Monthly {
		format = phrases.MonthlyBudget
	}
	used, limit := phrases.Translate(l.Format(l.Used)), phrases.Translate(l.Format(l.Max))
	return fmt.Sprintf(format, markdown.InlineCode(l.Account.Name), used, limit, l.Resets.Format(ResetLayout))
}
