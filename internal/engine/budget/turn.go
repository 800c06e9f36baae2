package budget

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/run"
	"errand/internal/core/trace"
)

// recentRuns is how many stored runs show what to expect of a turn after a start.
const recentRuns = 200

// ErrWait means that the budget does not cover another turn beside those that are running.
var ErrWait = errors.New("waiting for other turns to end, because together they could pass a budget")

// A Turn is a running turn's claim on its budgets. Its methods do nothing if it is nil.
type Turn struct {
	guard    *Guard
	agent    string
	accounts []Account
	// These are guarded by guard.mu. limits are from the turn's start, plus all that was spent on this node since.
	limits []Limit
	spent  domain.Amount
}

// Begin claims a turn's share of its budgets. It returns an *ExceededError if one is used up, or ErrWait, after
// which wake is called when the turn should try again. The result is nil if no budget applies. A turn that is
// running already passes a nil wake, and is never refused.
func (g *Guard) Begin(r *run.Run, agent string, wake func()) (*Turn, error) {
	if g == nil {
		return nil, nil
	}
	t := &Turn{guard: g, agent: agent, accounts: g.accounts(r.Origin.Person(), agent)}
	if len(t.accounts) == 0 {
		return nil, nil
	}
	g.mu.Lock() // held during the read, so that a turn which ends meanwhile is counted in one way or the other
	defer g.mu.Unlock()
	if g.costliest == nil {
		costliest, err := g.spending.CostliestTurns(recentRuns)
		if err != nil {
			return nil, fmt.Errorf("read what the latest turns have cost: %w", err)
		}
		g.costliest = costliest
	}
	var err error
	if t.limits, err = g.allLimits(t.accounts); err != nil {
		return nil, err
	}
	if err := exceeded(t.limits); err != nil && wake != nil {
		return nil, err
	}
	for _, l := range t.limits {
		// A run that an agent has started cannot wait, because that agent's turn may be waiting for it.
		if key := l.Account.String(); wake != nil && len(r.Origin.Parents) == 0 && !g.covers(l) {
			if g.waiting[key] == nil {
				g.waiting[key] = map[string]func(){}
			}
			g.waiting[key][r.ID] = wake
			return nil, ErrWait
		}
	}
	for _, a := range t.accounts {
		g.running[a.String()] = append(g.running[a.String()], t)
	}
	return t, nil
}

// covers reports whether a limit leaves something after the turns that are running. The caller holds g.mu.
func (g *Guard) covers(l Limit) bool {
	var expected float64
	for _, other := range g.running[l.Account.String()] {
		costliest, known := g.costliest[other.agent]
		if !known {
			return false
		}
		expected += max(l.of(costliest), l.of(other.spent))
	}
	return !l.isReached(expected)
}

// Spend adds usage that the turn has reported. It returns an *ExceededError if that uses up a budget. It does no I/O.
func (t *Turn) Spend(usage trace.Usage) error {
	if t == nil {
		return nil
	}
	g, amount := t.guard, amountOf(usage)
	g.mu.Lock()
	defer g.mu.Unlock()
	t.spent = t.spent.Plus(amount)
	for _, a := range t.accounts {
		for _, other := range g.running[a.String()] {
			for i, l := range other.limits {
				if l.Account.String() == a.String() {
					other.limits[i].Used += l.of(amount)
				}
			}
		}
	}
	return exceeded(t.limits)
}

// Confirm checks an error from Spend against the store, because the budget may have been raised, changed or
// reset since the turn began. It returns nil if the turn may go on.
func (t *Turn) Confirm(r *run.Run) error {
	g := t.guard
	stored, err := g.allLimits(g.accounts(r.Origin.Person(), t.agent))
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := 0; err == nil && i < len(stored); i++ {
		for _, l := range t.limits { // the store may not have the latest usage yet
			if s := &stored[i]; l.Account.String() == s.Account.String() && l.Monthly == s.Monthly && l.InTokens == s.InTokens && l.Resets.Equal(s.Resets) {
				s.Used = max(s.Used, l.Used)
			}
		}
	}
	if err == nil {
		t.limits = stored
	}
	return exceeded(t.limits)
}

// Notices returns the limits of which four fifths are used. It returns each only once in its period.
func (t *Turn) Notices() (due []Limit) {
	if t == nil {
		return nil
	}
	t.guard.mu.Lock()
	limits := slices.Clone(t.limits)
	t.guard.mu.Unlock()
	for _, l := range limits {
		if l.Used < l.Max*noticeShare*(1-tolerance) {
			continue
		}
		key := run.Key("budget", l.Account.String(), l.Resets.Format(time.DateOnly), fmt.Sprint(l.Monthly, l.InTokens, l.Max))
		if isNew, _ := t.guard.inbox.UseOnce(key); isNew { // after an error, the next turn tries again
			due = append(due, l)
		}
	}
	return due
}

// End gives up the claim. Call it when the turn's usage is stored. ran is false if the agent gave no answer, so
// that the turn says nothing about what the next ones cost.
func (t *Turn) End(ran bool) {
	if t == nil {
		return
	}
	g := t.guard
	g.mu.Lock()
	defer g.mu.Unlock()
	if ran || t.spent != (domain.Amount{}) {
		const decay = 0.9 // so that one expensive turn is forgotten in time
		last := g.costliest[t.agent]
		g.costliest[t.agent] = domain.Amount{USD: max(t.spent.USD, last.USD*decay), Tokens: max(t.spent.Tokens, int64(float64(last.Tokens)*decay))}
	}
	for _, a := range t.accounts {
		key := a.String()
		if g.running[key] = slices.DeleteFunc(g.running[key], func(other *Turn) bool { return other == t }); len(g.running[key]) == 0 {
			delete(g.running, key)
		}
		g.wake(key)
	}
}
