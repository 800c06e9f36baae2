package budget

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"errand/internal/core/domain"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
	"errand/internal/core/run"
	"errand/internal/core/trace"
	"errand/internal/engine/access"
	"errand/internal/storage/store"
)

// A Guard checks work against the budgets. A nil Guard allows everything. It is safe for concurrent use.
type Guard struct {
	spending store.Spending
	inbox    store.Inbox
	access   *access.Directory

	mu sync.Mutex
	// running holds the turns of each account, and waiting what to call when one of them ends.
	running map[string][]*Turn
	waiting map[string]map[string]func()
	// costliest holds what to expect of each agent's turns, if any has ended. It is nil until the first Begin.
	costliest map[string]domain.Amount
}

// New returns a Guard. The budgets come from the directory.
func New(spending store.Spending, inbox store.Inbox, directory *access.Directory) *Guard {
	return &Guard{
		spending: spending, inbox: inbox, access: directory,
		running: map[string][]*Turn{}, waiting: map[string]map[string]func(){},
	}
}

func (g *Guard) now() time.Time { return time.Now().In(g.access.Config().Location()) }

// Limits returns an account's limits as they stand.
func (g *Guard) Limits(a Account) ([]Limit, error) {
	now := g.now()
	day := now.Format(time.DateOnly)
	var spent domain.Totals
	raised, err := g.spending.Raised(a.String(), day)
	if a.IsAgent && err == nil {
		spent, err = g.spending.OfAgent(a.Name, day)
	}
	for _, id := range a.ids {
		part, failed := g.spending.OfPerson(id, day)
		spent, err = spent.Plus(part), errors.Join(err, failed)
	}
	if err != nil {
		return nil, fmt.Errorf("read what %s has spent: %w", a, err)
	}
	return a.limits(spent, raised, now), nil
}

func (g *Guard) allLimits(accounts []Account) (all []Limit, err error) {
	for _, a := range accounts {
		limits, err := g.Limits(a)
		if err != nil {
			return nil, err
		}
		all = append(all, limits...)
	}
	return all, nil
}

// Check returns an *ExceededError if a person may start no new work, with an agent or, if that is empty, a flow.
func (g *Guard) Check(person identity.Person, agent string) error {
	if g == nil {
		return nil
	}
	limits, err := g.allLimits(g.accounts(person, agent))
	return cmp.Or(err, exceeded(limits))
}

func exceeded(limits []Limit) error {
	if i := slices.IndexFunc(limits, func(l Limit) bool { return l.isReached(0) }); i >= 0 {
		return &ExceededError{limits[i]}
	}
	return nil
}

// Raise adds to an account's limits for today and this month. ops are committed with that.
func (g *Guard) Raise(by identity.Principal, a Account, amount domain.Amount, ops ...store.TxOp) error {
	if err := by.Check(identity.Administer); err != nil {
		return err
	}
	limits := a.limits(domain.Totals{}, domain.Totals{}, g.now())
	if !slices.ContainsFunc(limits, func(l Limit) bool { return l.of(amount) > 0 }) {
		return errs.Refuse(errs.ErrInvalid, "%s has no budget in that unit; write +5 for a budget in USD, or +500000 tokens for one in tokens", a)
	}
	err := g.spending.Raise(a.String(), g.now().Format(time.DateOnly), amount, ops...)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.wake(a.String())
	return err
}

// Charges returns the writes that add the usage among a change's events to the totals.
func (g *Guard) Charges(change run.Change) (ops []store.TxOp) {
	for _, e := range change.Events {
		if g != nil && e.Usage != nil {
			day := e.At.In(g.access.Config().Location()).Format(time.DateOnly)
			ops = append(ops, store.Spend{Person: change.Run.Origin.Person(), Day: day, Agent: e.Agent, Amount: amountOf(*e.Usage)})
		}
	}
	return ops
}

func amountOf(u trace.Usage) domain.Amount { return domain.Amount{USD: u.CostUSD, Tokens: u.Tokens()} }

// wake calls those who wait for an account. The caller holds g.mu.
func (g *Guard) wake(account string) {
	for _, wake := range g.waiting[account] {
		go wake()
	}
	delete(g.waiting, account)
}
