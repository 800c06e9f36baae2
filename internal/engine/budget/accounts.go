package budget

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"errand/internal/config"
	"errand/internal/core/errs"
	"errand/internal/core/identity"
)

// Find returns the account of a person's name, of CHANNEL/SENDER or of an agent. If a person has the name of an
// agent, the agent is "agent NAME".
func (g *Guard) Find(name string) (Account, error) {
	c, who := g.access.Config(), identity.ParsePerson(name)
	if _, isNamed := g.access.Find(who); isNamed || who.Sender != "" && c.Channels[who.Channel] != nil {
		return g.PersonAccount(who), nil
	}
	if agent := strings.TrimPrefix(name, "agent "); c.Agents[agent] != nil {
		return g.AgentAccount(agent), nil
	}
	return Account{}, errs.Refuse(errs.ErrNotFound, "%.80q is not a person's name, an agent's name or CHANNEL/SENDER", name)
}

// Visible returns a principal's own limits. For an owner it returns those of all people and agents, and of the
// senders with no name who have spent something this month.
func (g *Guard) Visible(by identity.Principal) ([]Limit, error) {
	if !by.Can(identity.Administer) {
		return g.allLimits(g.accounts(by.Person, ""))
	}
	spenders, err := g.spending.People(g.now().Format(time.DateOnly))
	if err != nil {
		return nil, err
	}
	var accounts []Account
	for _, p := range g.access.People() {
		accounts = append(accounts, g.PersonAccount(identity.Person{Name: p.Name}))
	}
	for _, who := range spenders {
		if _, isNamed := g.access.Find(who); !isNamed {
			accounts = append(accounts, g.PersonAccount(who))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.access.Config().Agents)) {
		accounts = append(accounts, g.AgentAccount(name))
	}
	return g.allLimits(withBudget(accounts...))
}

// accounts returns the accounts with a budget that work counts against. agent may be empty.
func (g *Guard) accounts(person identity.Person, agent string) []Account {
	return withBudget(g.PersonAccount(person), g.AgentAccount(agent))
}

func withBudget(accounts ...Account) []Account {
	return slices.DeleteFunc(accounts, func(a Account) bool { return a.budget == config.Budget{} })
}

// AgentAccount returns an agent's account, which may have no budget.
func (g *Guard) AgentAccount(name string) Account {
	return Account{Name: name, IsAgent: true, budget: cmp.Or(g.access.Config().Agents[name], &config.Agent{}).Budget}
}

// PersonAccount returns the account of a name or a sender, which may have no budget. Someone who has none of their
// own has that of the channel that they write on. Outside chat it is that of the first of their channels with one.
func (g *Guard) PersonAccount(who identity.Person) Account {
	a := Account{Name: who.String(), ids: []identity.Person{who}}
	p, isNamed := g.access.Find(who)
	if isNamed {
		a.Name, a.budget, a.ids = p.Name, p.Budget, []identity.Person{{Name: p.Name}}
		for _, id := range p.IDs {
			a.ids = append(a.ids, identity.ParsePerson(id))
		}
	}
	for _, id := range a.ids {
		rules := g.access.Config().Channels[id.Channel]
		if rules != nil && a.budget == (config.Budget{}) && p.Role != "owner" && (who.Sender == "" || id == who) {
			a.budget = rules.Budget
		}
	}
	return a
}
