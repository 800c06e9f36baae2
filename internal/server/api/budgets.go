package api

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/engine/budget"
	"errand/internal/server/auth"
)

type budgetHandler struct{ *Deps }

func (h budgetHandler) register(api huma.API) {
	route(api, "listBudgets", http.MethodGet, "/api/budgets", "List your limits and what is used of them, or everyone's for an owner", h.list)
}

func (h budgetHandler) list(ctx context.Context, in *PageParams) (*pageResponse[client.BudgetLimit], error) {
	limits, err := h.Budgets.Visible(auth.Principal(ctx))
	return slicePage(limits, err, *in, func(l budget.Limit) client.BudgetLimit {
		out := client.BudgetLimit{Account: l.Account.Name, Kind: "person", Period: "day", Unit: "usd", Used: l.Used, Limit: l.Max, Resets: l.Resets}
		if l.Account.IsAgent {
			out.Kind = "agent"
		}
		if l.Monthly {
			out.Period = "month"
		}
		if l.InTokens {
			out.Unit = "tokens"
		}
		return out
	})
}
