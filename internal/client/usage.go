package client

import (
	"context"
	"iter"
	"net/url"
	"strconv"
	"time"

	"errand/internal/core/trace"
)

// A Usage counts one person's runs, tokens and cost with one agent.
type Usage struct {
	Person       string `json:"person" doc:"A name, CHANNEL/SENDER, or owner."`
	Agent        string `json:"agent"`
	Project      string `json:"project,omitempty"`
	Day          string `json:"day,omitempty" doc:"As 2026-12-31, in the config's zone."`
	Runs         int    `json:"runs"`
	UnpricedRuns int    `json:"unpriced_runs,omitempty" doc:"How many of the runs have a cost that is unknown, or known only in part."`
	trace.Usage
}

// A BudgetLimit is one limit of a budget, with what has been used of it.
type BudgetLimit struct {
	Account string    `json:"account" doc:"A person's name, CHANNEL/SENDER, or an agent's name."`
	Kind    string    `json:"kind" enum:"person,agent"`
	Period  string    `json:"period" enum:"day,month"`
	Unit    string    `json:"unit" enum:"usd,tokens"`
	Used    float64   `json:"used"`
	Limit   float64   `json:"limit" doc:"With what an owner has added."`
	Resets  time.Time `json:"resets"`
}

// Usage yields the totals since the given time, by person and agent, and optionally by day.
func (c *Client) Usage(ctx context.Context, since time.Time, byDay bool) iter.Seq2[Usage, error] {
	query := url.Values{"since": {since.Format(time.RFC3339)}, "by_day": {strconv.FormatBool(byDay)}}
	return listAll[Usage](ctx, c, "/api/usage?"+query.Encode())
}
