package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"errand/internal/client"
	"errand/internal/core/domain"
	"errand/internal/storage/store"
)

// UsageTotal renames client.Usage in the OpenAPI document, where Usage is already the schema of an agent's
// token counts.
type UsageTotal client.Usage

func registerUsage(api huma.API, runs store.Runs) {
	list := func(ctx context.Context, in *struct {
		PageParams
		Since time.Time `query:"since" doc:"Only runs received from this time on. By default, all."`
	},
	) (*pageResponse[UsageTotal], error) {
		all, err := runs.Usage(ctx, in.Since)
		return slicePage(all, err, in.PageParams, func(u domain.Usage) UsageTotal { return UsageTotal(u) })
	}
	route(api, "listUsage", http.MethodGet, "/api/usage", "Add up runs and tokens by person and agent", list)
}
