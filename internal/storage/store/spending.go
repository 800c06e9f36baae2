package store

import (
	"math"

	"errand/internal/core/domain"
	"errand/internal/core/identity"
	"errand/internal/core/run"
)

// nano converts USD to the unit that is stored, in which sums are exact.
const nano = 1e9

func toNano(usd float64) int64 { return int64(math.Round(usd * nano)) }

// Spend is a TxOp that adds to the total of a person and an agent. Day is as 2026-12-31.
type Spend struct {
	Person     identity.Person
	Day, Agent string
	domain.Amount
}

func (s Spend) apply(t *tx, _ string) error {
	t.exec(`INSERT INTO spending (person, day, agent, cost, tokens) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (person, day, agent)
		DO UPDATE SET cost = spending.cost + excluded.cost, tokens = spending.tokens + excluded.tokens`,
		s.Person.String(), s.Day, s.Agent, toNano(s.USD), s.Tokens)
	t.exec(`INSERT INTO agent_spending AS s (agent, day, node, cost, tokens) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (agent, day, node)
		DO UPDATE SET cost = s.cost + excluded.cost, tokens = s.tokens + excluded.tokens`, s.Agent, s.Day, t.node, toNano(s.USD), s.Tokens)
	return nil
}

// OfPerson returns what was spent under one of a person's ids.
func (s Spending) OfPerson(p identity.Person, day string) (domain.Totals, error) {
	return s.totals(`spending WHERE person = $1`, p.String(), day)
}

// OfAgent returns what everyone has spent with an agent.
func (s Spending) OfAgent(agent, day string) (domain.Totals, error) {
	return s.totals(`agent_spending WHERE agent = $1`, agent, day)
}

// Raised returns what has been added to an account's budget.
func (s Spending) Raised(account, day string) (domain.Totals, error) {
	return s.totals(`raises WHERE account = $1`, account, day)
}

func (s Spending) totals(rows, key, day string) (totals domain.Totals, err error) {
	sum := func(column string) string { return `CAST(coalesce(sum(` + column + `), 0) AS BIGINT)` }
	var dayCost, monthCost int64
	err = queryRow(s.db, `SELECT `+sum(`cost`)+`, `+sum(`tokens`)+`, `+sum(`CASE WHEN day = $3 THEN cost END`)+`, `+sum(`CASE WHEN day = $3 THEN tokens END`)+`
		FROM `+rows+` AND day >= $2 AND day <= $3`, key, day[:len("2006-01")], day).Scan(&monthCost, &totals.Month.Tokens, &dayCost, &totals.Day.Tokens)
	totals.Day.USD, totals.Month.USD = float64(dayCost)/nano, float64(monthCost)/nano
	return totals, err
}

// People lists the ids under which something was spent in a day's month.
func (s Spending) People(day string) ([]identity.Person, error) {
	return list(s.db, func(from scanner) (identity.Person, error) {
		text, err := scanValue[string](from)
		return identity.ParsePerson(text), err
	}, `SELECT DISTINCT person FROM spending WHERE day >= $1 ORDER BY person`, day[:len("2006-01")])
}

// Raise adds to an account's budget for a day and its month. ops are committed with it.
func (s Spending) Raise(account, day string, by domain.Amount, ops ...TxOp) error {
	return s.write(func(t *tx) (err error) {
		t.exec(`INSERT INTO raises (account, day, cost, tokens) VALUES ($1, $2, $3, $4) ON CONFLICT (account, day)
			DO UPDATE SET cost = raises.cost + excluded.cost, tokens = raises.tokens + excluded.tokens`, account, day, toNano(by.USD), by.Tokens)
		for i := 0; err == nil && i < len(ops); i++ {
			err = ops[i].apply(t, "")
		}
		return err
	})
}

// CostliestTurns returns, by agent, the most that a turn has cost among the latest runs.
func (s Spending) CostliestTurns(runs int) (map[string]domain.Amount, error) {
	recent, err := list(s.db, scanJSON[run.Metadata], `SELECT books FROM (SELECT books, flow, status FROM runs ORDER BY id DESC LIMIT $1) latest
		WHERE flow = '' AND status = 'succeeded'`, runs)
	costliest := map[string]domain.Amount{}
	for _, meta := range recent {
		for agent, usage := range meta.Usage {
			costliest[agent] = domain.Amount{USD: max(costliest[agent].USD, usage.CostUSD), Tokens: max(costliest[agent].Tokens, usage.Tokens())}
		}
	}
	return costliest, err
}
